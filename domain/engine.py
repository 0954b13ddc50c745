"""Defines the events that engines report. One run of an engine's program is called a launch."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from domain.action import Action, Question
from domain.event import Body, Event
from domain.message import File
from domain.values import Value

EngineErrorKind = Literal["login", "rate_limit", "usage_limit", "retry", "no_vision", "held", "overflow", "other"]
MOST_TOKENS = 1 << 40  # a damaged report must not overflow a row or a sum
Tokens = Annotated[int, AfterValidator(lambda count: min(max(count, 0), MOST_TOKENS))]


class ModelSettings(Value):
    """The model, effort and agent that a person chose. An empty field means the engine's default."""

    model: str = ""
    effort: str = ""
    agent: str = ""


class Todo(Value):
    text: str
    status: Literal["pending", "doing", "done"] = "pending"


class EngineEvent(Event):
    """An event that may come from an engine's output. `offset` records how far the spool file has been read."""

    turn: str | None = None
    offset: int | None = None


class EngineLaunched(Event, name="engine.launched"):
    launch: str


class EngineIdentified(EngineEvent, name="engine.identified"):
    native: str  # the engine's own id of the session, which resumes it
    model: str = ""


class EngineErrorReported(EngineEvent, name="engine.troubled"):
    """Something went wrong, and the turn goes on."""

    trouble: EngineErrorKind
    text: Body[str] = ""


class ContextLost(EngineEvent, name="engine.context_lost"):
    """The engine no longer has the session that it was asked to resume."""


class EngineEnded(EngineEvent, name="engine.ended"):
    reason: Body[str] = ""


class TasksCounted(EngineEvent, name="engine.tasks_counted"):
    tasks: int  # background tasks, which can outlive a turn


class WakeupSet(EngineEvent, name="engine.wakeup_set"):
    """The agent is to go on by itself later. This replaces an earlier one of the same name."""

    id: str  # a UUID, for the turn that it becomes if the engine ends first
    name: str
    due: float
    prompt: Body[str] = ""


class WakeupCleared(EngineEvent, name="engine.wakeup_cleared"):
    """It went off, or the agent cancelled it."""

    name: str


class TextWritten(EngineEvent, name="text.written"):
    text: Body[str] = ""
    parent: str | None = None  # the tool call of the subagent that wrote it
    urgent: bool = False  # shown to the person at once; the turn does not wait for a reply
    questions: Body[tuple[Question, ...]] = ()  # those that an urgent text asks


class ReasoningWritten(EngineEvent, name="reasoning.written"):
    text: Body[str] = ""
    parent: str | None = None


class ToolCalled(EngineEvent, name="tool.called"):
    call: str
    parent: str | None = None
    action: Body[Action] = Action()
    input: Body[str] = ""  # the engine's own arguments, as JSON


class ToolFinished(EngineEvent, name="tool.finished"):
    call: str
    failed: bool = False
    output: Body[str] = ""
    images: Body[tuple[File, ...]] = ()  # made for the person, such as a screenshot; not those the agent only read


class TodosListed(EngineEvent, name="todos.listed"):
    todos: Body[tuple[Todo, ...]] = ()


class UsageReported(EngineEvent, name="usage.reported"):
    model: str = ""
    input_tokens: Tokens = 0  # those that did not come from the cache
    cached_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cost: float | None = None  # US dollars, where the engine says
    running_cost: float | None = None  # from an engine that only gives the session's total
