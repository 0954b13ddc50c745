"""Limits the tools of watch and research sessions, which read untrusted pages, whatever the mode and the rules."""

from domain.action import Action

OWN = "mcp__tapeline__"
OWN_FETCH = OWN + "fetch"
OWN_UNASKED = frozenset(OWN + name for name in ("list_routines", "search_sessions", "health", "notify", "send_file"))


def bars(purpose: str | None, action: Action) -> str | None:
    """The reason to reject the call in a session of that purpose, or None.

    Watch and research sessions never show a card: every call that is not rejected here passes.
    """
    if purpose == "watch":
        return "A watch uses no tools. Answer from the difference alone."
    if purpose == "research" and action.kind not in ("web", "internal") and action.tool != OWN_FETCH:
        return "Research may only search and fetch public web pages."
    return None
