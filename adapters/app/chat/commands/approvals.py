"""/mode and /permissions, and the commands behind the buttons of cards."""

from typing import cast, get_args

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import choices, on_page, one_of, paged
from adapters.app.queries import session_settings
from adapters.app.reactions import cards
from adapters.app.usecases import gate
from domain import policy, rule_set
from domain.approval import Decision
from domain.message import Message, button, message
from domain.rule_set import RuleSet
from domain.session import Session, SessionConfigured, approvals
from domain.text import headline
from domain.typed import is_bare_yes
from domain.values import Refused


@command("decide")
def decide(request: Request) -> None:
    """Allows or rejects the request on a card."""
    session, approval, decision, reason = request.words(4)
    if decision == "rejected" and is_bare_yes(reason):
        raise Refused(cards.tap_to_allow(approvals.pending(request.change.load(Session, session), approval)))
    if decision == "always":  # its rules depend on the disk
        request.run_at(request.change.load(Session, session).place)
    gate.settle(request.change, session, approval, cast(Decision, decision), reason)


@command("answer")
def answer(request: Request) -> None:
    """Answers one question on a card."""
    session, approval, number, words = request.words(4)
    request.change.do(approvals.answer, Session(session), approval, int(number), words)


@command("tick")
def tick(request: Request) -> None:
    """Ticks or unticks an option of a question that takes several."""
    session, approval, number, option = request.words(4)
    request.change.do(approvals.tick, Session(session), approval, int(number), option)


@command(
    "mode",
    "Approvals",
    "Choose what needs approval",
    usage="[ask|edits|auto]",
    example="/mode edits",
    details="ask allows only reading in the folder, edits also allows edits there, and auto allows everything.",
    in_menu=True,
)
def mode(request: Request) -> Message:
    modes, session = get_args(policy.Mode), request.local(needed=False)
    if request.args:
        chosen = cast(policy.Mode, one_of(request.args, modes, "mode"))
        session = request.change.add(request.session(), SessionConfigured(mode=chosen))
        gate.pass_by_rule(request.change, session.id)
    current = session_settings.mode_of(request.app, session)
    return message(
        f"This session's mode is {current}.",
        "Without asking you, the agent may:\nask: read in the folder\nedits: read and edit in the folder\n"
        "auto: do anything",
        buttons=choices("mode", modes, current),
    )


@command("permissions", "Approvals", "List and revoke this folder's Always rules")
def permissions(request: Request) -> Message | str:
    return _rules(request, request.local(needed=False).place, 1)


@command("rules_page")
def rules_page(request: Request) -> Message | str:
    """Shows another page of /permissions."""
    path, page = request.args.rsplit(maxsplit=1)
    return _rules(request, path, int(page))


@command("revoke")
def revoke(request: Request) -> Message | str:
    """Revokes an Always rule, and shows the remaining ones."""
    number, path = request.words(2)
    request.change.do(rule_set.revoke, RuleSet(path), int(number))
    return _rules(request, path, 1)


def _rules(request: Request, path: str, page: int) -> Message | str:
    engine, rules = request.peek().engine, request.change.load(RuleSet, path).rules
    entries = request.app.config.of(engine).allowed_tools if request.app.is_local(path) else ()
    configured = f"\n\nFrom [{engine}] allowed_tools in config.toml: {', '.join(entries)}" if entries else ""
    if not rules:
        return f"There are no Always rules in {path}.{configured}"
    described = {key: f"{number}. {rule.describe()}" for number, (key, rule) in enumerate(rules.items(), 1)}
    buttons = [button(f"Revoke {headline(text, 40)}", f"/revoke {key} {path}") for key, text in described.items()]
    shown = "\n".join(headline(text, 300) for text in on_page(list(described.values()), page))
    return paged(f"Always allowed in {path}:\n{shown}{configured}", buttons, page, f"/rules_page {path}")
