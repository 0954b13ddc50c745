"""Sends and updates the cards on which a person answers a request, a question or a plan."""

import os

from adapters.app.core.change import Change, delivery_id, reacts_to
from adapters.app.queries.formatting import request_text
from adapters.app.usecases import gate
from domain.action import Action
from domain.approval import Approval, ApprovalDecided, ApprovalProgressed, ApprovalRequested, ApprovalWithdrawn
from domain.delivery import Delivery, DeliveryCompleted
from domain.event import Event, State
from domain.message import Block, File, Message, bold, button, code, markdown, message
from domain.session import Session, approvals, terminal
from domain.text import headline, visible

ON_CARD = 2_500  # characters; more goes in a file
UNHEARD = "Tapeline was down meanwhile. If you already answered in the terminal, that answer counts."
OUTCOMES = {
    "rule": "✅ Allowed",
    "once": "✅ Allowed",
    "turn": "✅ Allowed, with the rest of this turn",
    "always": "✅ Allowed from now on",
    "answered": "✅ Answered",
    "rejected": "🚫 Rejected",
    "barred": "🚫 Rejected",
    "expired": "⌛ Rejected",
}


@reacts_to(ApprovalRequested, ApprovalProgressed, ApprovalDecided, ApprovalWithdrawn, DeliveryCompleted)
def react(change: Change, event: Event, before: State) -> None:
    match event, before:
        case ApprovalRequested(terminal=False), Session():
            session = change.load(Session, before.id)
            turn = session.turn(event.turn)
            if (asked := session.approval(event.approval)) and (chat := turn.chat if turn else session.chat):
                change.say(chat, card(change, session, asked), key=delivery_id(asked.id), approval=asked.id)
        case ApprovalProgressed(), Session():
            session = change.load(Session, before.id)
            change.revise(
                delivery_id(event.approval), card(change, session, approvals.pending(session, event.approval))
            )
        case ApprovalDecided() | ApprovalWithdrawn(), Session():
            _retire(change, before, approvals.pending(before, event.approval), event)
        case DeliveryCompleted(), Delivery(queued=queued) if queued and queued.approval and queued.session:
            change.do(approvals.mark_shown, Session(queued.session), queued.approval)


def _shown(action: Action, place: str) -> tuple[list[Block | str], tuple[File, ...]]:
    if action.kind == "plan":
        return [bold("Plan"), markdown(action.detail)], ()
    if action.kind == "question":
        return [bold(question.text) for question in action.questions], ()
    title, whole = request_text(action, place)
    language, name = ("sh", "command.sh") if action.kind == "shell" else ("diff", "change.diff")
    if not action.diff and action.kind != "shell":
        language, name = "", "request.txt"
    if len(whole) <= ON_CARD:
        return [bold(title), code(whole or action.tool, language)], ()
    blocks: list[Block | str] = [
        bold(title),
        code(whole[:800], language),
        f"This is only the start. See {name} for all.",
    ]
    return blocks, (File.of_text(name, whole),)


def tap_to_allow(asked: Approval) -> str:
    """Returns the reply to a typed "yes", which explains that only the buttons can allow a request."""
    label, what = ("Accept", "plan") if asked.action.kind == "plan" else ("Once", f"request ({_named(asked.action)})")
    return f"The {what} still waits. Only its buttons can allow it: tap {label}."


def _named(action: Action) -> str:
    return headline(visible(action.subject or action.label), 60)


def header(session: Session) -> Block:
    """Builds a line that names the session, for messages that may not be from the chat's current one."""
    return bold(f"🖥 {session.engine} · {os.path.basename(session.folder)} · {headline(session.title, 40)}")


def card(change: Change, session: Session, asked: Approval) -> Message:
    made = _card(change, session, asked)
    return made.replace(blocks=(header(session), *made.blocks)) if asked.terminal else made


def _card(change: Change, session: Session, asked: Approval) -> Message:
    decide = f"/decide {session.id} {asked.id}"
    if asked.action.kind == "question":
        return _question(session, asked)
    blocks, files = _shown(asked.action, session.place)
    if asked.action.kind == "plan":
        rows = [[button("Accept", f"{decide} once"), button("Send back", f"{decide} rejected")]]
        blocks.append("Reply to send it back with your remarks.")
    else:
        covers = "; ".join(rule.describe() for rule in gate.always_adds(change.app, session, asked))
        rows = [[button("Once", f"{decide} once")], [button("Reject", f"{decide} rejected")]]
        notes = ["Reply to reject with a reason."]
        if covers and not asked.terminal:
            rows[1].insert(0, button("Always", f"{decide} always"))
            reach = "in this folder" if gate.rule_set_of(session).id == session.place else "for this job"
            notes.insert(0, f"Always, {reach}: {headline(visible(covers), 400)}")
        if approvals.may_trust_turn(session, asked):
            rows[0].append(button("This turn", f"{decide} turn"))
            notes.insert(0, "This turn: allows every tool until the agent answers.")
        blocks.append(Block(text="\n".join(notes), style="italic"))
    return message(*blocks, buttons=rows, on_reply=f"{decide} rejected", files=files)


def _question(session: Session, asked: Approval) -> Message:
    number, count = len(asked.answers), len(asked.action.questions)
    question, place = asked.action.questions[number], f"{session.id} {asked.id} {number}"
    verb = "tick" if question.multiple else "answer"
    rows = [
        [button(("☑ " if option.label in asked.ticked else "") + option.label, f"/{verb} {place} {option.label}")]
        for option in question.options
    ]
    done = [button("Done", f"/answer {place}")] if question.multiple else []
    # A message that is not a reply goes to the chat's current session.
    how = "reply to this with" if asked.terminal or session.shelf == "apart" else "type"
    invitation = f"Or {how} your own answer." if question.options else f"{how.capitalize()} your answer."
    return message(
        bold(question.text if count == 1 else f"{question.text} ({number + 1} of {count})"),
        "\n".join(f"• {option.label}: {option.description}" for option in question.options if option.description),
        Block(text=invitation, style="italic"),
        buttons=[*rows, [*done, button("Skip", f"/decide {session.id} {asked.id} rejected")]],
        on_reply=f"/answer {place}",
    )


def _retire(change: Change, session: Session, asked: Approval, event: ApprovalDecided | ApprovalWithdrawn) -> None:
    if not change.load(Delivery, key := delivery_id(asked.id)).queued:
        return
    outcome, expired = (
        "🖥 Answered in the terminal" if event.actor == terminal.ACTOR else "↩️ No longer needs an answer",
        False,
    )
    if isinstance(event, ApprovalDecided):
        detail = "; ".join(", ".join(answer) for answer in event.answers) or event.reason
        outcome = OUTCOMES[event.decision] + (f": {headline(detail, 400)}" if detail else "")
        if (
            asked.terminal
            and change.app.is_service
            and change.app.is_local(session.place)
            and asked.id not in change.app.terminals.asking
        ):
            outcome += "\n" + UNHEARD
        expired = event.decision == "expired"
    change.revise(key, message(*_shown(asked.action, session.place)[0], outcome), unseen=expired)
