"""Whatever commands come in whatever order, the state machines keep their promises."""

from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain import approval, delivery, registry, turn
from domain.approval import ApprovalDecided, ApprovalRequested, ApprovalWithdrawn
from domain.delivery import Delivery
from domain.engine import ContextLost, EngineEnded, EngineIdentified, TasksCounted, TextWritten, UsageReported
from domain.session import Session, SessionOpened, approvals, turns
from domain.session.engine_events import record_output
from domain.session.state import MOST_LEFT, ContextDropped
from domain.transcript import TranscriptRead
from domain.turn import Prompt, TurnFinished, TurnJoined, TurnVolunteered
from domain.values import IllegalTransition, Refused

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
OPENED = Session("s").evolve(SessionOpened(engine="claude", folder="/p"))
ENDINGS = (TurnFinished, TurnJoined, turn.TurnDropped)


def commands(session, fresh, pick):
    """Every command, aimed at something that is open, or was, or never was."""
    a_turn = pick([each.id for each in session.turns] + ["gone"])
    asked = pick([each.id for each in session.approvals] + ["old/gone"])
    launch = pick([session.launch or fresh] * 4 + ["old"])
    reports = [
        TurnFinished(turn=a_turn, outcome=pick(["completed", "failed"])),
        TurnJoined(turn=a_turn),
        TurnVolunteered(turn=fresh),
        ApprovalRequested(approval=fresh),
        ApprovalWithdrawn(approval=asked.partition("/")[2]),
        TextWritten(text="words"),
        TasksCounted(tasks=pick([0, 1])),
        EngineIdentified(native="n"),
        pick([ContextLost(), EngineEnded()]),
    ]
    return [
        *[turns.queue(session, fresh, Prompt(text="Go"), "1")] * 3,
        *[turns.start(session, session.launch or fresh, 0)] * 3,
        turns.fail_to_start(session, "no engine", 0),
        turns.reword(session, a_turn, Prompt(text="Rather")),
        turns.drop(session, a_turn),
        turns.steer(session, a_turn),
        turns.preview(session, a_turn),
        turns.stop(session),
        turns.retire(session, launch, "idle"),
        turns.resume(session, session.unfinished.id if session.unfinished else "gone", fresh, "1", None),
        approvals.decide(session, asked, pick(["once", "turn", "rejected"])),
        approvals.mark_shown(session, asked),
        approvals.expire(session, 0, 0),
        *(record_output(session, launch, report) for report in reports),
    ]


@seeded
@given(st.randoms(use_true_random=True))
def test_every_turn_and_every_request_ends_exactly_once(random):
    session, log, ids = OPENED, [], map(str, count())

    def run(decided):
        nonlocal session
        with suppress(Refused):
            for event in list(decided):
                session = session.evolve(event)
                log.append(event)

    for _ in range(80):
        run(random.choice(commands(session, next(ids), random.choice)))
        assert sum(each.active for each in session.turns if each.prompt) <= 1
        assert session.launch or session.idle
        assert session.running or all(each.phase is turn.Phase.QUEUED for each in session.turns)
    run(turns.end_engine(session, session.launch, "the end"))
    while session.turns:
        run(turns.fail_to_start(session, "the end", 0))

    def tally(kinds, key):
        return Counter(getattr(event, key) for event in log if isinstance(event, kinds))

    assert tally(ENDINGS, "turn") == tally((turn.TurnQueued, TurnVolunteered), "turn")
    assert tally((ApprovalDecided, ApprovalWithdrawn), "approval") == tally(ApprovalRequested, "approval")
    assert tally(turn.TurnStarted, "turn") <= tally((turn.TurnQueued, turn.TurnRequeued), "turn")
    steered = tally(turn.TurnSteered, "turn")
    queued = [event.turn for event in log if isinstance(event, turn.TurnQueued)]
    started = [each for each in tally(turn.TurnStarted, "turn") if each not in steered]
    assert started == sorted(started, key=queued.index)


@seeded
@given(st.lists(st.sampled_from(["crash", "refused", "part", "cancel"]), max_size=30))
def test_a_delivery_repeats_only_so_often_and_is_never_cancelled_once_seen(happenings):
    state, unconfirmed = Delivery("d").evolve(delivery.DeliveryQueued(chat="1")), 0
    outcomes = {"refused": delivery.DeliveryDeferred(until=0, reason=""), "part": delivery.PartDelivered(message_id=1)}
    for happening in happenings:
        if happening == "cancel":
            assert not list(delivery.cancel(state)) or not (unconfirmed or state.parts)
        elif claims := list(delivery.attempt(state)):
            state = state.evolve(*claims)
            assert not list(delivery.attempt(state))
            assert bool(state.doubts) == bool(unconfirmed)  # a call that may repeat one is always marked
            state = state.evolve(outcomes.get(happening) or next(delivery.doubt(state)))
            unconfirmed = {"crash": unconfirmed + 1, "part": 0}.get(happening, unconfirmed)
        assert unconfirmed <= delivery.MOST_REPEATS + 1
        assert state.pending == (unconfirmed <= delivery.MOST_REPEATS)


@pytest.mark.parametrize("module", [turn, approval, delivery])
def test_a_step_outside_the_table_is_a_named_error(module):
    table = module.TRANSITIONS.table
    missing = [(phase, kind) for phase in module.Phase for _, kind in table if (phase, kind) not in table]
    assert missing
    for phase, kind in missing:
        with pytest.raises(IllegalTransition, match=kind.TYPE):
            module.TRANSITIONS.step(phase, kind.model_construct())


def test_a_running_total_becomes_each_turns_own_cost():
    session, costs = OPENED.evolve(turns.EngineLaunched(launch="l")), []
    for total in (0.25, 0.75, 0.1):  # the last after a resume that lost the total
        (event,) = record_output(session, "l", UsageReported(running_cost=total))
        session = session.evolve(event)
        costs.append(event.cost)
    assert costs == [0.25, 0.5, 0.1]


def test_a_field_that_may_be_none_defaults_to_it():
    """None is not stored, so any other default would read back as something else."""
    for kind in registry.every().values():
        for name, field in kind.model_fields.items():
            assert "None" not in str(field.annotation) or field.default is None, f"{kind.TYPE}.{name}"


def test_the_record_that_a_terminal_keeps_using_outlasts_those_left_after_it():
    session = OPENED
    for native in ("used", *(f"idle-{number}-" for number in range(2 * MOST_LEFT))):
        session = session.evolve(EngineIdentified(native=native)).evolve(
            ContextDropped(reason="", left_to_terminal=True)
        )
        session = session.evolve(TranscriptRead(source="used/used.jsonl", place=1))
    assert len(session.left) == MOST_LEFT and session.left[-1].native == "used"
