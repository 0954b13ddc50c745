"""Holds the current session and the settings of a chat or forum topic. Its id is `CHAT` or `CHAT:TOPIC`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from domain.engine import ModelSettings
from domain.event import Event, State

ARGUMENT_SECONDS = 300  # how long a command waits for its missing argument
Verbosity = Literal["quiet", "normal", "full"]


class SessionSelected(Event, name="chat.session_selected"):
    pass


class SessionLeft(Event, name="chat.session_left"):
    pass


class ChatConfigured(Event, name="chat.configured"):
    folder: str | None = None
    engine: str | None = None
    verbosity: Verbosity | None = None
    speech: str | None = None


class ChatTuned(Event, name="chat.tuned"):
    engine: str
    tuning: ModelSettings


class ArgumentAwaited(Event, name="chat.argument_awaited"):
    """A command lacked its argument, and the next message is taken for it."""

    command: str | None = None  # none once that message has come


@dataclass(frozen=True)
class Chat(State):
    KIND = "chat"

    session: str | None = None
    folder: str | None = None
    engine: str | None = None
    tunings: Mapping[str, ModelSettings] = field(default_factory=dict)
    verbosity: Verbosity = "normal"
    speech: str | None = None
    awaited: ArgumentAwaited | None = None
    asked_at: float = 0  # when a command last asked for its argument

    def evolve(self, event: Event) -> Self:
        match event:
            case SessionSelected():
                return replace(self, session=event.session)
            case SessionLeft():
                return replace(self, session=None)
            case ChatConfigured():
                engine, verbosity = event.engine or self.engine, event.verbosity or self.verbosity
                folder, speech = event.folder or self.folder, event.speech or self.speech
                return replace(self, folder=folder, engine=engine, verbosity=verbosity, speech=speech)
            case ChatTuned():
                return replace(self, tunings={**self.tunings, event.engine: event.tuning})
            case ArgumentAwaited():
                return replace(self, awaited=event, asked_at=event.at) if event.command else replace(self, awaited=None)
        return self


def root_chat(chat: str | None) -> str:
    """Returns the chat's id without the forum topic."""
    return (chat or "").partition(":")[0]


def is_private(chat: str) -> bool:
    return not chat.startswith("-")
