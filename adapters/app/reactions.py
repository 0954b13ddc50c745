"""What follows from an event within its own transaction, in this order."""

from adapters.app import following, gate, machines, projects, rewinding
from adapters.app.audit import budget
from adapters.app.automation import reporting
from adapters.app.change import Reaction
from adapters.app.desk import notices as terminals
from adapters.app.mcp import permits
from adapters.app.notices import answers, cards, masking, queue, rewinds, troubles, urgent

REACTIONS: tuple[Reaction, ...] = (
    gate.judge_request,
    permits.react,
    rewinding.guard_first_change,
    cards.react,
    terminals.react,
    queue.react,
    masking.react,
    machines.react,
    troubles.react,
    urgent.react,
    answers.react,
    budget.react,
    rewinds.react,
    following.react,
    projects.react,
    reporting.react,
)
