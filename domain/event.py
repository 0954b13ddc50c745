"""What all events and all streams have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from domain.values import IllegalTransition, Value

T = TypeVar("T")
Phase = TypeVar("Phase", bound=Enum)

BODY = "body"
Body = Annotated[T, BODY]
"""A field that is stored beside the event and can be erased. Its default is what remains then."""

TYPES: dict[str, type["Event"]] = {}


class Event(Value):
    TYPE: ClassVar[str]
    SCHEMA: ClassVar[int] = 1  # raise it together with a step in `upcast`

    at: float = 0
    actor: str = ""
    cause: str | None = None  # the `ref` of the event that led to this one
    session: str | None = None
    epoch: int | None = None  # among several machines, of the leader that wrote it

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
        """The fields of a row stored with `schema`, as the next schema has them."""
        return fields

    @property
    def ref(self) -> str:
        """Names the event even before it has a position."""
        return f"{self.stream}@{self.version}"

    @property
    def key(self) -> str:
        """The id of the state whose stream it is in."""
        return self.stream.partition(":")[2]


@dataclass(frozen=True)
class State:
    """The fold of one stream."""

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
