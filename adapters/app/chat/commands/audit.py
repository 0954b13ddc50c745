"""Commands that read the log: /recall, /usage, /audit, /verify and /share, with /lift and /unshare.

A reply names each session that it quotes, which is how `tapeline forget` finds it.
"""

import asyncio
import threading

from adapters.app.chat.dispatch import Request, command
from adapters.app.core import zone
from adapters.app.core.change import delivery_id
from adapters.app.queries import budget, formatting, search, timeline
from adapters.app.usecases import budget as budget_usecases
from adapters.app.usecases.attachments import UPLOAD_BYTES
from domain.delivery import Delivery
from domain.event import stream_of
from domain.message import Block, File, Message, bold, code, message
from domain.session import Session
from domain.text import visible
from domain.values import Refused
from projections import sessions, usage

HITS, CALLS, DAYS, ROWS = 8, 30, 30, 7
VERIFIED_AT_ONCE, SHARED_AT_ONCE = 3_000, 300  # events


def _session(request: Request) -> sessions.SessionRow:
    if not (key := request.args or request.session_id):
        raise Refused("This chat has no session yet. Send a message to start one.")
    return sessions.find(request.app.views, key, request.scope if request.args else None)


@command(
    "recall",
    "Audit",
    "Search past sessions",
    usage="WORDS",
    example="/recall login timeout",
    asks="What should I search for?",
)
def recall(request: Request) -> Message:
    blocks: list[Block | str] = []
    for hit in search.find(request.app.journal.store, request.args, HITS, request.scope):
        facts = f"{hit.session.id} · {formatting.when(hit.event.at)} · {hit.kind}"
        blocks += [bold(hit.session.title or "Untitled"), f"{facts}\n{hit.snippet}"]
    return message(*blocks or ["Nothing matches all of those words."])


@command("usage", "Audit", "Show tokens and cost")
def usage_(request: Request) -> Message:
    since = zone.start_of(zone.day_of(request.change.now - (DAYS - 1) * 86400))
    blocks: list[Block | str] = []
    for by in usage.DIMENSIONS:
        rows = usage.totals(request.app.views, [by], since, request.scope).items()
        first = sorted(rows, key=lambda row: row[0] if by == "day" else row[1].tokens, reverse=True)[:ROWS]
        if lines := [f"{key or 'unknown'}: {formatting.spent(used)}" for (key,), used in first]:
            blocks += [bold("By day" if by == "day" else f"By {by}, over {DAYS} days"), "\n".join(lines)]
    held = f"⏸ {budget.HELD} with /lift." if budget.holds(request.app) else ""
    return message(*blocks or [f"Nothing was used in the last {DAYS} days."], held)


@command("lift", "Audit", "Lift the daily budget for the rest of today", risky=True)
def lift(request: Request) -> str:
    request.owner_only("lift the budget")
    return budget_usecases.lift(request.change)


@command(
    "audit",
    "Audit",
    "List commands and changed files, and who allowed each",
    usage="[ID]",
    example="/audit 3f2a",
    details="Without a session's id, it is about the current session.",
)
def audit(request: Request) -> Message:
    session = _session(request)
    store, calls, window = request.app.journal.store, list[timeline.Entry](), 8 * CALLS
    after = end = store.log.version(stream_of(Session, session.id))
    while after and len(calls) <= CALLS:  # only the end of a long session is read
        after, window = max(0, end - window), window * 3
        entries = timeline.read(store, session, after).entries
        calls = [each for each in entries if each.action.kind in ("shell", "edit", "mcp", "web")]
    blocks: list[Block | str] = [bold(f"{session.title or 'Untitled'} ({session.id})")]
    if len(calls) > CALLS:
        blocks.append(f"These are the last {CALLS}. /share has them all.")
    for call in calls[-CALLS:]:
        verdict = "waits for an answer" if call.waiting else formatting.line(formatting.verdict(call.decided))
        failed = " · failed" if call.finished and call.finished.failed else ""
        blocks += [f"#{call.event.position} {call.action.label} · {verdict}{failed}"]
        subject = call.action.subject
        blocks += [code(visible(f"{subject[:300]}…" if len(subject) > 300 else subject) or "…")]
    return message(*blocks, "" if calls else "It ran no command and changed no file.")


@command("verify", "Audit", "Check that the log is unaltered, and post its fingerprint")
async def verify(request: Request) -> Message:
    if (count := request.app.journal.log.head().position) > VERIFIED_AT_ONCE:
        request.run_in_background(f"Checking {count:,} events…")
    stopped = threading.Event()

    def check(position: int) -> None:
        if stopped.is_set():
            raise Refused("⏹ Stopped.")

    try:
        result = await asyncio.to_thread(request.app.journal.log.verify, check)
    finally:
        stopped.set()  # a thread cannot be cancelled
    if result.bad_position:
        return message(f"⚠️ {formatting.verified(result)}")
    said = f"✅ {result.head.position} events verified. Keep this fingerprint, to check later that they are unaltered:"
    return message(said, code(f"tapeline verify --expect {result.head}"))


def _exists(request: Request, delivery: str) -> bool:
    """Whether the delivery was ever queued. This does not read its file."""
    return bool(request.app.journal.log.version(stream_of(Delivery, delivery)))


def _shares(request: Request, session: str) -> list[str]:
    """Returns the keys of the deliveries that sent the session's page to this chat, then the next unused key."""
    keys = [delivery_id("share", request.chat, session, "0")]
    while _exists(request, keys[-1]):
        keys.append(delivery_id("share", request.chat, session, str(len(keys))))
    return keys


@command(
    "share",
    "Audit",
    "Send the session as a web page",
    usage="[ID]",
    example="/share 3f2a",
    details="Without a session's id, it sends the current session.",
    risky=True,
)
async def share(request: Request) -> None:
    session, store = _session(request), request.app.journal.store
    if store.log.version(stream_of(Session, session.id)) > SHARED_AT_ONCE:
        request.run_in_background("Making the page…")
    page = (await asyncio.to_thread(request.app.render_page, await timeline.read_in_batches(store, session))).encode()
    if len(page) > UPLOAD_BYTES:
        raise Refused(f"The page is over Telegram's 50 MB. Use `tapeline export {session.id}`.")
    file = File(name=f"tapeline-{session.id}.html", data=page, mime="text/html", is_text=True)
    request.change.say(request.chat, Message(files=(file,)), key=_shares(request, session.id)[-1])


@command("unshare", "Audit", "Delete the shared page from the chat", usage="[ID]", example="/unshare 3f2a", risky=True)
def unshare(request: Request) -> str:
    if not (sent := _shares(request, _session(request).id)[:-1]):
        raise Refused("That session was not shared here. For a different session, use /unshare ID.")
    for key in sent:
        if not _exists(request, removal := delivery_id("unshare", key)):
            request.change.revise(key, Message(), name=removal)
    return "The page is deleted. Forwarded and saved copies stay, and so does a page that was sent over 48 hours ago."
