"""Judges the service's health by its last poll, its oldest pending work and the lag of the views."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from adapters.app.core.app import App
from adapters.app.queries import budget
from adapters.app.queries.machines import asleep
from adapters.app.system.home import service_runs
from domain.session import Session, turns
from projections import inbox, outbox, routines, sessions

CONFLICT = "sole use of the bot"
STUCK_SECONDS = 120


class Heartbeat(NamedTuple):
    """Status that only the service knows. It is written to a file for other processes, and is only informative."""

    at: float = 0
    polled_at: float = 0
    problems: dict[str, str] = {}  # noqa: RUF012 (never changed)


class Health(NamedTuple):
    facts: list[str]
    faults: list[str]


def heartbeat(app: App) -> Heartbeat:
    polled_at = max(app.polled_at, app.leading_since) if app.leading_since else time.time()
    return Heartbeat(time.time(), polled_at, dict(app.problems))


def last_heartbeat(home: Path) -> Heartbeat:
    with suppress(OSError, ValueError):
        return Heartbeat(*orjson.loads((home / "pulse.json").read_bytes())) if service_runs(home) else Heartbeat()
    return Heartbeat()


def pending_work(app: App) -> list[tuple[float, str]]:
    """Lists pending work with the time since when it waits, the oldest first.

    Turns that are running, or queued behind another, do not count.
    """
    db, now = app.views, time.time()
    heads = {"an incoming message": inbox.oldest(db), "an outgoing message": outbox.oldest(db)}
    pending = [(event.at, what) for what, at in heads.items() if at and (event := app.journal.log.event(at))]
    pending += [(due, "a job or a watch")] if (due := routines.soonest(db, 0)) and due < now else []
    for session in (app.load(Session, key) for key, place in sessions.places(db) if not asleep(app, place)):
        if session.checkpoints.pending:
            pending.append((session.active_at, "a checkpoint"))
        elif (turn := turns.due(session, now)) and not budget.holds(app):
            pending.append((max(turn.since, turn.not_before, session.active_at), "a turn"))
    return sorted(pending)


def orphaned(app: App) -> list[str]:
    """Lists this machine's sessions whose turn is still running, though its engine has ended."""
    running = (app.load(Session, key) for key in sessions.running(app.views))
    return [
        each.id for each in running if each.launch and app.is_local(each.place) and app.engines.is_gone(each.launch)
    ]


def assess(app: App, beat: Heartbeat) -> Health:
    now, lag, telegram = time.time(), app.journal.views.lag(), app.config.telegram
    since, what = next(iter(pending_work(app)), (now, ""))
    polls = telegram.connected and not telegram.webhook_url
    facts = [
        f"Last poll of Telegram: {now - beat.polled_at:.0f} s ago" if polls else "",
        f"Waiting longest: {what}, for {now - since:.0f} s" if now - since >= 1 else "Nothing is waiting.",
        f"Lists and search are {lag} events behind the log." if lag else "",
    ]
    faults = [
        *beat.problems.values(),
        *(f"The engine of session {key} is gone, and its turn has not ended." for key in orphaned(app)),
        "The service has stopped reporting its status." if beat.at and now - beat.at > STUCK_SECONDS else "",
        "No poll of Telegram has succeeded for minutes."
        if polls and beat.at and now - beat.polled_at > STUCK_SECONDS
        else "",
        f"{what.capitalize()} has been waiting for {(now - since) / 60:.0f} minutes."
        if now - since > STUCK_SECONDS
        else "",
    ]
    return Health(list(filter(None, facts)), list(filter(None, faults)))
