"""Starts the session of a forum topic once Telegram has opened it."""

from adapters.app.core.change import Change, reacts_to
from adapters.app.usecases.projects import start_session_in
from domain.chat import root_chat
from domain.delivery import Delivery, DeliveryCompleted, DeliveryFailed
from domain.event import Event, State
from domain.message import message
from domain.project import PROJECTS, ProjectHoused, Projects
from domain.values import Refused


@reacts_to(DeliveryCompleted, DeliveryFailed)
def react(change: Change, event: Event, before: State) -> None:
    """A topic is opened through the outbox, so its id comes back as the delivery's `message_id`."""
    if not isinstance(before, Delivery) or not before.queued or not (topic := before.queued.message.topic):
        return
    chat = before.queued.chat
    if isinstance(event, DeliveryCompleted):
        chat = f"{root_chat(chat)}:{event.message_id}"
        if topic.project:
            change.add(Projects(PROJECTS), ProjectHoused(name=topic.project, chat=chat))
    elif isinstance(event, DeliveryFailed):
        advice = "Make the bot an admin who may manage topics. Until then, the work goes on here."
        change.say(chat, message(f"⚠️ No topic could be opened: {event.reason}. {advice}"))
    else:
        return
    try:
        start_session_in(change, chat, topic.folder, topic.prompt)
    except Refused as refusal:
        change.say(chat, message(str(refusal)))
