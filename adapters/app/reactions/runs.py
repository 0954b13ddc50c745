"""Finishes the runs of jobs and watches, and tells the chat about runs and checks."""

from adapters.app.core import zone
from adapters.app.core.change import Change, delivery_id, reacts_to
from adapters.app.queries.routine_history import changes_of
from domain import routine
from domain.event import Event, State
from domain.message import Message, bold, button, markdown, message, output
from domain.routine import MOST_COUNTED, Phase, Routine, RunFinished, RunMissed, WatchChecked
from domain.session import Session, turns
from domain.text import clipped, headline
from domain.turn import Run, TurnDropped, TurnFinished, TurnStarted


@reacts_to(RunMissed, RunFinished, WatchChecked, TurnStarted, TurnFinished, TurnDropped)
def react(change: Change, event: Event, before: State) -> None:
    if isinstance(before, Routine) and before.definition and before.definition.chat:
        if text := _notice(event, before):
            change.say(before.definition.chat, message(text))
    elif isinstance(before, Session) and isinstance(event, TurnStarted | TurnFinished | TurnDropped) and before.routine:
        if not (turn := before.turn(event.turn)) or not (run := turn.run):
            return
        key = delivery_id("run", turn.id, before.launch or "")
        if isinstance(event, TurnStarted):
            if turn.chat and not run.hushed:
                stop = button("Stop", f"/stop_turn {before.id} {turn.id}")
                running = message(f"{run.heading} is running…", buttons=[[stop]], silent=True)
                change.say(turn.chat, running, key=key)
            return
        change.revise(key, Message())
        _finish(
            change,
            before,
            run,
            turn.deadline,
            event if isinstance(event, TurnFinished) else TurnFinished(turn="", outcome="stopped"),
        )


def _notice(event: Event, before: Routine) -> str:
    """Returns the message for a run's or check's event, if any. A lasting fault is reported only once."""
    name = before.defined.name
    match event:
        case RunMissed(overlapped=True):
            return "" if before.overlapping else f"⏰ {name} is still running, so its next runs are skipped."
        case RunMissed():
            runs = "run" if event.count == 1 else "runs"
            count = f"{event.count} or more {runs}" if event.count >= MOST_COUNTED else f"{event.count} {runs}"
            return f"⏰ {name} missed {count} from {zone.shown(event.due)} on, while Tapeline was down or asleep."
        case RunFinished(outcome="failed", session=None) if not before.failing:
            return f"⏰ {name} could not start, and further failures are not reported. {event.error}"
        case WatchChecked(error=error) if error and (before.requested or not before.unreachable):
            return f"👁 {name} cannot be checked: {error}. You will get a message when it is back."
        case WatchChecked(error="") if before.unreachable:
            return f"👁 {name} is back."
    return ""


def _finish(change: Change, session: Session, run: Run, deadline: float, end: TurnFinished) -> None:
    state = change.load(Routine, session.routine or "")
    if state.phase is not Phase.RUNNING:
        return
    finished = routine.outcome_of(end, deadline, change.now)
    if session.purpose == "watch":
        finished = _judged(change, state, run, end.answer, finished)
    change.add(state, finished)
    if session.launch and end.outcome in ("completed", "failed") and end.offset:  # the engine itself ended the turn
        change.do(turns.end_engine, session, session.launch, "Its run is over.")  # and its background work with it


def _judged(change: Change, watch: Routine, run: Run, answer: str, finished: RunFinished) -> RunFinished:
    judged = finished.outcome == "completed" and answer.strip()
    if judged and routine.is_irrelevant(answer) and not run.partial:
        return RunFinished(outcome="irrelevant")
    if watch.definition and (chat := watch.definition.chat):
        if judged and not run.partial:
            change.say(chat, message(bold(run.heading), markdown(clipped(answer, 12_000)), watch.definition.url))
        else:
            why = (
                f"too much for the agent to read in full. {answer}"
                if judged
                else f"and the analysis failed. {finished.error}"
            )
            title = f"{run.heading}: {watch.definition.url} has changed, {headline(why, 1_000)}"
            change.say(chat, output(changes_of(change.app, watch, watch.judging), "difference.diff", "diff", title))
    return RunFinished(outcome="relevant") if judged else finished
