"""What the driver does next, and when."""

from dataclasses import replace

import pytest

from domain.approval import Approval
from domain.checkpoint import Checkpoints
from domain.session import Session
from domain.session.next_step import LONGEST_WAIT, Step, next_deadline, next_step
from domain.turn import Phase, Turn

NOW, PATIENCE = 10_000, 600
WARM = Session("s", engine="claude", launch="a")
QUEUED, RUNNING = Turn("t", Phase.QUEUED), Turn("t", Phase.RUNNING)


@pytest.mark.parametrize(
    ("changes", "held", "step"),
    [
        ({}, "older", Step.END_LAUNCH),
        ({}, None, Step.ATTACH),
        ({"launch": None}, None, Step.EXIT),
        ({}, "a", Step.WAIT),
        ({"turns": (QUEUED,)}, "a", Step.START_TURN),
        ({"turns": (replace(QUEUED, not_before=NOW + 1),), "launch": None}, None, Step.WAIT),
        ({"turns": (QUEUED,), "checkpoints": Checkpoints(pending=(("t", "after", ""),))}, "a", Step.CHECKPOINT),
        ({"turns": (replace(RUNNING, terminal=True),)}, "a", Step.FOLLOW_TERMINAL),
        ({"approvals": (Approval("r", since=NOW - PATIENCE),)}, "a", Step.ENFORCE_DEADLINES),
        ({"turns": (Turn("t", Phase.STOPPING, since=NOW - 4),)}, "a", Step.WAIT),
        ({"turns": (Turn("t", Phase.STOPPING, since=NOW - 5),)}, "a", Step.ENFORCE_DEADLINES),
        ({"turns": (Turn("t", Phase.STOPPING, since=NOW + 3600),)}, "a", Step.ENFORCE_DEADLINES),
        ({"turns": (replace(RUNNING, stalled_since=NOW - 600),)}, "a", Step.ENFORCE_DEADLINES),
    ],
)
def test_the_step(changes, held, step):
    assert next_step(replace(WARM, **changes), held, NOW, PATIENCE, may_start=True) is step


def test_a_turn_waits_while_the_budget_holds_it_back():
    assert next_step(replace(WARM, turns=(QUEUED,)), "a", NOW, PATIENCE, may_start=False) is Step.WAIT


def test_it_looks_again_at_the_soonest_deadline():
    assert next_deadline(WARM, NOW, PATIENCE) == NOW + LONGEST_WAIT
    waiting = replace(WARM, turns=(replace(QUEUED, not_before=NOW + 9),), approvals=(Approval("r", since=NOW - 593),))
    assert next_deadline(waiting, NOW, PATIENCE) == NOW + 7
