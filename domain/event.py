"""Defines the base classes of events, stream states and state machines."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from domain.values import IllegalTransition, Value

T = TypeVar("T")
Phase = TypeVar("Phase", bound=Enum)

BODY = "body"
Body = Annotated[T, BODY]
"""Marks a field that is stored apart from its event, so that it can be erased. It then reads as its default."""

TYPES: dict[str, type["Event"]] = {}


class Event(Value):
    TYPE: ClassVar[str]
    SCHEMA: ClassVar[int] = 1  # raise it together with a step in `upcast`

    at: float = 0
    actor: str = ""
    cause: str | None = None  # the `ref` of the event that led to this one
    session: str | None = None
    epoch: int | None = None  # the fencing token of the leader that wrote it, when machines share the log

    # The log fills these in.
    stream: str = ""
    version: int = 0
    position: int = 0
    erased: bool = False

    def __init_subclass__(cls, name: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        if name:
            cls.TYPE = name
            if TYPES.setdefault(name, cls) is not cls:
                raise TypeError(f"two events are named {name}")

    @classmethod
    def upcast(cls, fields: dict[str, Any], schema: int) -> dict[str, Any]:
        """Converts the fields of an event that was stored with version `schema` to the next version."""
        return fields

    @property
    def ref(self) -> str:
        """Returns `STREAM@VERSION`, which identifies the event even before it has a position in the log."""
        return f"{self.stream}@{self.version}"

    @property
    def key(self) -> str:
        """Returns the id part of the stream's name."""
        return self.stream.partition(":")[2]


@dataclass(frozen=True)
class State:
    """The current state of one stream, built by passing each of its events to `evolve`."""

    KIND: ClassVar[str]

    id: str

    def evolve(self, event: Event) -> Self:
        raise NotImplementedError


def stream_of(kind: type[State], key: str) -> str:
    return f"{kind.KIND}:{key}"


@dataclass(frozen=True)
class StateMachine(Generic[Phase]):
    name: str
    table: Mapping[tuple[Phase, type[Event]], Phase]

    def step(self, phase: Phase, event: Event) -> Phase:
        if (phase, type(event)) not in self.table:
            raise IllegalTransition(f"{event.TYPE} cannot happen to a {self.name} that is {phase.name.lower()}")
        return self.table[phase, type(event)]
