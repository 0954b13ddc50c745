"""Tracks the wake-up timers that Claude Code sets inside its own process."""

from collections.abc import Iterator
from uuid import NAMESPACE_OID, uuid5

from adapters.app.system.json_type import Json
from domain.engine import WakeupCleared, WakeupSet

LOOP = "loop"  # the name of the one timer that ScheduleWakeup keeps
NO_REPEATING = (
    "A repeating task would end unnoticed with this process. Make it with the create_job tool of the tapeline MCP "
    "server, whose jobs outlast a restart. ScheduleWakeup and tasks that run once work as usual."
)


def repeats(tool: str, given: Json) -> bool:
    return tool == "CronCreate" and given.get("recurring") is not False


def changed_by(call: Json, result: object) -> Iterator[WakeupSet | WakeupCleared]:
    """Yields the wake-ups that a tool call set or cleared. `call` is its `tool_use` block."""
    turn = str(uuid5(NAMESPACE_OID, call.get("id", "")))  # the same each time that the line is read
    match call, result:
        case {"name": "ScheduleWakeup", "input": {"stop": True}}, dict():
            yield WakeupCleared(name=LOOP)
        case {"name": "ScheduleWakeup", "input": {"prompt": str(prompt)}}, {"scheduledFor": int(due) | float(due)} if (
            due
        ):
            yield WakeupSet(id=turn, name=LOOP, due=due / 1000, prompt=prompt)
        case {"name": "CronCreate", "input": {"prompt": str(prompt)}}, {
            "id": name,
            "nextFireAt": int(due) | float(due),
        }:
            yield WakeupSet(id=turn, name=name, due=due / 1000, prompt=prompt)
        case {"name": "CronDelete", "input": {"id": str(name)}}, dict():
            yield WakeupCleared(name=name)


def fired(source: str) -> WakeupCleared:
    return WakeupCleared(name=LOOP if source == "loop_wakeup" else "")
