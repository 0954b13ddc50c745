"""Every reaction, in the order in which they run for an event."""

from adapters.app.reactions import (
    answers,
    budget,
    cards,
    checkpoints,
    engine_errors,
    machines,
    masked_secrets,
    next_turn,
    permits,
    policy,
    queue,
    runs,
    terminals,
    topics,
    undo,
    urgent_messages,
)

REACTIONS = (
    policy.react,
    permits.react,
    checkpoints.react,
    cards.react,
    terminals.react,
    queue.react,
    masked_secrets.react,
    machines.react,
    engine_errors.react,
    urgent_messages.react,
    answers.react,
    budget.react,
    undo.react,
    next_turn.react,
    topics.react,
    runs.react,
)
