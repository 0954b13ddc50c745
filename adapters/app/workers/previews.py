"""Sends each running turn's preview from its machine to the leader. A frame may be lost."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter

from adapters.app.core.app import App
from adapters.app.core.live_turns import FIRST_WORDS, LiveTurn, Step
from adapters.app.ports.cluster import Cluster
from adapters.app.system.waiting import wait_any
from domain.action import Action
from domain.session import Session

PACE_SECONDS = 0.2
SUBJECT, PATHS = 300, 20
FRAME = TypeAdapter(tuple[str, str, LiveTurn])


def _slim(app: App, live: LiveTurn) -> LiveTurn:
    def step(whole: Step) -> Step:
        subject = app.secrets.mask(whole.action.subject)[:SUBJECT]
        return Step(Action(kind=whole.action.kind, tool=whole.action.tool, detail=subject), whole.state)

    return replace(
        live,
        written=app.secrets.mask_unfinished(live.text),
        writing="",
        steps={call: step(each) for call, each in live.steps.items()},
        changed=dict.fromkeys(list(live.changed)[:PATHS]),
    )


async def send(app: App, cluster: Cluster, key: str) -> None:
    """Broadcasts a session's preview for as long as it runs a turn on this machine."""
    sent = LiveTurn()
    while True:
        await asyncio.sleep(FIRST_WORDS)
        changed = app.changed
        if not (turn := app.load(Session, key).running):
            return
        if app.leading_since or (live := _slim(app, app.live_turns.of(key))) == sent:
            await wait_any(changed, app.live_turns.signal(key).next)
        elif (sent := live) != LiveTurn():
            with suppress(OSError, ValueError):
                await cluster.broadcast(app.secrets.mask(FRAME.dump_json((key, turn.id, live)).decode()))
            await wait_any(app.changed, seconds=PACE_SECONDS if live.text else 0)


async def receive(app: App, cluster: Cluster) -> None:
    shown: dict[str, str] = {}  # the turn, by session

    def heard(line: str) -> None:
        with suppress(ValueError):
            key, turn, live = FRAME.validate_json(line)
            if app.load(Session, key).turn(turn):
                shown[key] = turn
                app.live_turns.put(key, live)

    cluster.subscribe(heard)
    try:
        while changed := app.changed:
            for key in [key for key, turn in shown.items() if not app.load(Session, key).turn(turn)]:
                del shown[key]
                app.live_turns.forget(key)
            await wait_any(changed)
    finally:
        cluster.subscribe(lambda line: None)
        for key in shown:
            app.live_turns.forget(key)
