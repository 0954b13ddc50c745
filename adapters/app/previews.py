"""Brings what each running turn looks like from its machine to the one that leads. A frame may be lost."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter

from adapters.app.app import App
from adapters.app.cluster_port import Cluster
from adapters.app.live import FIRST_WORDS, Live, Step
from adapters.app.signal import first
from domain.action import Action
from domain.session import Session

PACE_SECONDS = 0.2
SUBJECT, PATHS = 300, 20
FRAME = TypeAdapter(tuple[str, str, Live])


def _slim(app: App, live: Live) -> Live:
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
    """For as long as a session of this machine runs a turn."""
    sent = Live()
    while True:
        await asyncio.sleep(FIRST_WORDS)
        news = app.news
        if not (turn := app.load(Session, key).running):
            return
        if app.leading_since or (live := _slim(app, app.lives.of(key))) == sent:
            await first(news, app.lives.signal(key).next)
        elif (sent := live) != Live():
            with suppress(OSError, ValueError):
                await cluster.broadcast(app.secrets.mask(FRAME.dump_json((key, turn.id, live)).decode()))
            await first(app.news, seconds=PACE_SECONDS if live.text else 0)


async def receive(app: App, cluster: Cluster) -> None:
    shown: dict[str, str] = {}  # the turn, by session

    def heard(line: str) -> None:
        with suppress(ValueError):
            key, turn, live = FRAME.validate_json(line)
            if app.load(Session, key).turn(turn):
                shown[key] = turn
                app.lives.put(key, live)

    cluster.tune_in(heard)
    try:
        while news := app.news:
            for key in [key for key, turn in shown.items() if not app.load(Session, key).turn(turn)]:
                del shown[key]
                app.lives.forget(key)
            await first(news)
    finally:
        cluster.tune_in(lambda line: None)
        for key in shown:
            app.lives.forget(key)
