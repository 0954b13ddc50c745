"""Reports an engine's errors to the chat, in plain words and with what to do."""

from adapters.app.core.app import App
from adapters.app.core.change import Change, reacts_to
from domain.delivery import Delivery, DeliveryFailed
from domain.engine import ContextLost, EngineErrorKind, EngineErrorReported
from domain.event import Event, State
from domain.message import button, message
from domain.session import Session
from domain.text import headline

ADVICE: dict[EngineErrorKind | None, str] = {
    "rate_limit": "The model's provider is limiting requests. Wait a little, or pick another model with /models.",
    "usage_limit": "The usage limit of your plan is reached. Wait for it to reset, or /handoff to another engine.",
    "retry": "The model's provider is not answering properly. If it lasts, check the network and its status page.",
    "overflow": "That did not fit the model's context window. Tap Try again, or just go on: the agent then gets a "
    "shortened copy of the conversation, and files by their paths. A very long message has to be sent as a file.",
    "no_vision": "This model cannot see images, so it only got their paths. /models marks those that can with 👁.",
}


def explained(app: App, engine: str, trouble: EngineErrorKind | None, detail: str) -> str:
    advice = ADVICE.get(trouble, "")
    if trouble == "login":
        advice = f"The key or login of {engine} was refused. {app.engines.how_to_log_in(engine)}"
    said = headline(detail, 1_500)
    return "⚠️ " + ("\n".join(filter(None, (advice, said))) or f"{engine} failed without saying why.")


@reacts_to(DeliveryFailed, EngineErrorReported, ContextLost)
def react(change: Change, event: Event, before: State) -> None:
    if isinstance(event, DeliveryFailed) and isinstance(before, Delivery) and (lost := before.queued):
        if lost.session and any(block.style == "markdown" for block in lost.message.blocks):
            text = f"⚠️ An answer may not have arrived: {event.reason}. `tapeline replay {lost.session}` has it."
            change.say(lost.chat, message(text, buttons=[[button("Send it again", f"/send_again {before.id}")]]))
        return
    if not isinstance(event, EngineErrorReported | ContextLost) or not isinstance(before, Session):
        return
    turn = before.turn(event.turn)
    if not (chat := turn.chat if turn else before.chat):
        return
    if isinstance(event, ContextLost):
        gone = f"⚠️ {before.engine} no longer has its session file, so its own context was lost."
        change.say(chat, message(f"{gone} It continues with the conversation as Tapeline's log has it."))
    elif turn and event.trouble not in turn.troubles and not turn.run:  # a run reports only its end
        text = explained(change.app, before.engine, event.trouble, event.text)
        if event.trouble in ("no_vision", "other"):
            change.say(chat, message(text))
        else:
            stop = button("Stop", f"/stop_turn {before.id} {turn.id}")
            change.say(chat, message(f"{text}\n{before.engine} is trying again.", buttons=[[stop]]))
