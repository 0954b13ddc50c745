"""Sends a turn's answer, images and outcome to the chat."""

from adapters.app.core import zone
from adapters.app.core.change import Change, delivery_id, reacts_to
from adapters.app.queries import session_settings
from adapters.app.reactions.engine_errors import explained
from adapters.app.usecases import attachments, gate
from domain import loop
from domain.chat import Chat
from domain.delivery import Delivery
from domain.engine import ToolFinished
from domain.event import Event, State
from domain.message import Block, Button, File, Message, bold, button, code, markdown, message
from domain.session import Session
from domain.turn import Turn, TurnFinished
from domain.values import Refused

ONE_MESSAGE = 3_800
LONGEST_IN_CHAT = 16_000  # about four messages
OPENING = 3_000


def preview_key(turn: str) -> str:
    return delivery_id("preview", turn)


@reacts_to(TurnFinished, ToolFinished)
def react(change: Change, event: Event, before: State) -> None:
    if not isinstance(event, TurnFinished | ToolFinished) or not isinstance(before, Session):
        return
    if not (turn := before.turn(event.turn)) or not turn.chat:
        return
    match event:
        case TurnFinished() if not (turn.run and turn.run.hushed and event.outcome != "completed"):
            _answer(change, before, turn, turn.chat, event)
        case ToolFinished() if event.images:
            change.say(turn.chat, Message(files=event.images, silent=True))


def _answer(change: Change, session: Session, turn: Turn, chat: str, event: TurnFinished) -> None:
    # Mask both texts before comparing them, since `turn.said` may come from the log, where it is masked.
    said, masked = change.app.secrets.mask(turn.said), change.app.secrets.mask(event.answer)
    notes = (turn if said.strip() in masked else turn.noting(said)).notes
    folded = Block(text=notes, style="folded") if notes and change.load(Chat, chat).verbosity != "quiet" else ""
    text, whole, cut = fitted(masked)
    attached, refusals = _attached(change, session, event.answer)
    files, remarks = [*whole, *attached], [cut, *refusals]
    if folded and len(notes) + len(text) > ONE_MESSAGE:
        last = notes if len(notes) <= ONE_MESSAGE else "…" + notes[-ONE_MESSAGE:]
        change.say(chat, Message(blocks=(Block(text=last, style="folded"),), silent=True))
        folded = ""
    ending, buttons = _ending(change, session, turn, event)
    if event.trouble in ("usage_limit", "rate_limit"):
        others = [each for each in change.app.engines.installed() if each != session.engine]
        buttons += [button(f"Hand off to {each}", f"/handoff_turn {session.id} {turn.id} {each}") for each in others]
    shown = (
        event.answer.strip() and change.app.shared_settings.resume_line and not (turn.prompt and turn.prompt.summary)
    )
    line = code(resume) if shown and (resume := session_settings.resume_line(change.app, session)) else ""
    body = markdown(text) if text.strip() else ""
    answer = message(
        bold(turn.run.heading) if turn.run else "",
        folded,
        body,
        *remarks,
        ending,
        line,
        buttons=[[each] for each in buttons],
    )
    notify = change.app.shared_settings.notify_on_finish
    answer = answer.replace(files=tuple(files), silent=not notify)
    if not notify and change.load(Delivery, preview_key(turn.id)).parts:
        change.revise(preview_key(turn.id), answer, unseen=True)
        return
    if answer.blocks:
        change.say(chat, answer)
    change.revise(preview_key(turn.id), Message())


def fitted(answer: str) -> tuple[str, tuple[File, ...], str]:
    """Returns the text to show, and for a very long answer also the whole as a file and a remark about that."""
    if len(answer) <= LONGEST_IN_CHAT:
        return answer, (), ""
    whole = File.of_text("answer.md", answer, "text/markdown")
    opening = answer[: max(answer.rfind("\n", 0, OPENING), OPENING // 2)]
    return opening, (whole,), "This is only the start. The whole answer is in answer.md."


def _ending(change: Change, session: Session, turn: Turn, event: TurnFinished) -> tuple[str, list[Button]]:
    resume = f"/continue {session.id} {turn.id}"
    match event.outcome:
        case "completed" if turn.prompt and turn.prompt.loop:
            return loop.progress_line(turn.prompt.loop, event.answer), []
        case "completed" if turn.prompt and turn.prompt.is_summarized_by(event.answer, call_failed=turn.call_failed):
            return "From here on, this summary replaces the conversation before it.", []
        case "completed" if turn.prompt and turn.prompt.summary:
            return "The agent wrote no summary, so the conversation stays as it is.", []
        case "completed":
            return (
                "" if event.answer.strip() or turn.asked or not turn.prompt else "Done. The agent wrote no answer.",
                [],
            )
        case "stopped" if turn.run and turn.deadline <= change.now:
            return "⌛ The run passed its deadline, and was stopped.", []
        case "stopped":
            return "⏹ Stopped.", []
        case "interrupted":
            text = f"⚠️ The turn was interrupted: {session.engine} is no longer running. {event.error}"
            return f"{text.strip()}\nNothing is repeated unless you say so.", [button("Continue", resume)]
    text = explained(change.app, session.engine, event.trouble, event.error)
    if event.resets_at and event.resets_at > change.now:
        when = zone.local(event.resets_at).strftime("%a %H:%M %Z")
        return f"{text}\nIt resets at {when}.", [button("Continue when it resets", f"{resume} {event.resets_at}")]
    fork = [button("Go on in a fork", f"/continue_in_fork {session.id} {turn.id}")] if event.trouble == "held" else []
    return text, [button("Try again", resume), *fork]


def _attached(change: Change, session: Session, answer: str) -> tuple[list[File], list[str]]:
    files, refusals = list[File](), list[str]()
    names = attachments.attached_paths(answer)
    for name in names[: attachments.MOST_FILES]:
        try:
            file = gate.file_to_send(change.app, session, name)
            if sum(each.size for each in (*files, file)) > 2 * attachments.UPLOAD_BYTES:
                raise Refused(f"{name} was not sent: one answer carries at most 100 MB.")
            files.append(file)
        except Refused as refusal:
            refusals.append(str(refusal))
    if len(names) > attachments.MOST_FILES:
        refusals.append(f"Only the first {attachments.MOST_FILES} files were sent. Ask for an archive of them all.")
    return files, refusals
