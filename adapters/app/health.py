"""Health is judged by progress: the last poll, the oldest debt, and the views' lag."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from adapters.app.app import App
from adapters.app.audit import budget
from adapters.app.home import service_runs
from adapters.app.machines import asleep
from domain.session import Session, turns
from projections import inbox, outbox, routines, sessions

CONFLICT = "sole use of the bot"
NOTE_SECONDS = 5
STUCK_SECONDS = 120


class Pulse(NamedTuple):
    """What only the service knows. It notes it in a file for other processes, and nothing rests on that file."""

    at: float = 0
    polled_at: float = 0
    problems: dict[str, str] = {}  # noqa: RUF012 (never changed)


class Health(NamedTuple):
    facts: list[str]
    faults: list[str]


def pulse(app: App) -> Pulse:
    polled_at = max(app.polled_at, app.leading_since) if app.leading_since else time.time()
    return Pulse(time.time(), polled_at, dict(app.problems))


async def keep_noting(app: App) -> None:
    while True:
        with suppress(OSError):
            (draft := app.home / "pulse.new").write_bytes(orjson.dumps(tuple(pulse(app))))
            draft.replace(app.home / "pulse.json")
        await asyncio.sleep(NOTE_SECONDS)


def noted(home: Path) -> Pulse:
    with suppress(OSError, ValueError):
        return Pulse(*orjson.loads((home / "pulse.json").read_bytes())) if service_runs(home) else Pulse()
    return Pulse()


def debts(app: App) -> list[tuple[float, str]]:
    """Since when the oldest of each kind is owed. A turn that runs or waits behind another is no debt."""
    db, now = app.views, time.time()
    heads = {"an update": inbox.oldest(db), "a message to a chat": outbox.oldest(db)}
    owed = [(event.at, what) for what, at in heads.items() if at and (event := app.journal.log.event(at))]
    owed += [(due, "a job or a watch")] if (due := routines.soonest(db, 0)) and due < now else []
    for session in (app.load(Session, key) for key, place in sessions.places(db) if not asleep(app, place)):
        if session.checkpoints.owed:
            owed.append((session.active_at, "a checkpoint"))
        elif (turn := turns.due(session, now)) and not budget.holds(app):
            owed.append((max(turn.since, turn.not_before, session.active_at), "a turn"))
    return sorted(owed)


def orphaned(app: App) -> list[str]:
    """The sessions of this machine whose turn still runs, though its engine has ended."""
    running = (app.load(Session, key) for key in sessions.running(app.views))
    return [each.id for each in running if each.launch and app.has(each.place) and app.engines.is_gone(each.launch)]


def judged(app: App, beat: Pulse) -> Health:
    now, lag, telegram = time.time(), app.journal.views.lag(), app.config.telegram
    since, what = next(iter(debts(app)), (now, ""))
    polls = telegram.connected and not telegram.webhook_url
    facts = [
        f"Last poll: {now - beat.polled_at:.0f} s ago" if polls else "",
        f"Oldest debt: {what}, for {now - since:.0f} s" if what else "Oldest debt: none",
        f"Views: {lag} events behind",
    ]
    faults = [
        *beat.problems.values(),
        *(f"The engine of session {key} is gone, and its turn has not ended." for key in orphaned(app)),
        "The service has stopped noting its state." if beat.at and now - beat.at > STUCK_SECONDS else "",
        "No poll has come back for minutes." if polls and beat.at and now - beat.polled_at > STUCK_SECONDS else "",
        f"{what.capitalize()} has been owed for {(now - since) / 60:.0f} minutes."
        if now - since > STUCK_SECONDS
        else "",
    ]
    return Health(list(filter(None, facts)), list(filter(None, faults)))
