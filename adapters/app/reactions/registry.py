"""What follows from an event within its own transaction, in this order."""

from adapters.app.core.change import Reaction
from adapters.app.reactions import (
    answers,
    cards,
    engine_errors,
    masked_secrets,
    next_turn,
    policy,
    queue,
    runs,
    terminals,
    topics,
    undo,
    urgent_messages,
)
from adapters.app.reactions import budget as budget_reactions
from adapters.app.reactions import checkpoints as checkpoint_reactions
from adapters.app.reactions import machines as machine_reactions
from adapters.app.reactions import permits as permit_reactions

REACTIONS: tuple[Reaction, ...] = (
    policy.judge_request,
    permit_reactions.react,
    checkpoint_reactions.guard_first_change,
    cards.react,
    terminals.react,
    queue.react,
    masked_secrets.react,
    machine_reactions.react,
    engine_errors.react,
    urgent_messages.react,
    answers.react,
    budget_reactions.react,
    undo.react,
    next_turn.react,
    topics.react,
    runs.react,
)
