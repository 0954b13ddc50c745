"""A stage whose service is the real `App` in the test's own process, with a scripted engine and a moved clock.

It has the ways of `Stage`. Beside them: `app`, `clock.advance(seconds)`, `clock.jump(seconds)`, `model.asks`,
`model.launches`, the steps `Use(action)` and `Report(*events)`, and `await send(text)`, `await tap(shown, label)` and
`await settle()`, which return once nothing more is to come.
"""

import asyncio
import contextlib
import logging
import os
import tempfile
from pathlib import Path

import orjson

from adapters import wiring
from adapters.app import config_file, service
from adapters.app.core.supervision import run_all
from adapters.app.queries import formatting
from adapters.engines import launcher
from adapters.telegram import client
from domain.session import Session
from projections import inbox, outbox, sessions
from projections.operations import open_operations
from tests.rig.botapi import BotApi
from tests.rig.chats import Upload
from tests.rig.clock import MovedClock
from tests.rig.engine import ScriptedEngines
from tests.rig.stage import Stage

PATIENCE = 10
QUIET_ROUNDS = 3


class QuickStage(Stage):
    RECHECK = 0.002

    def __init__(self, home, clock):
        super().__init__(home, BotApi(), ScriptedEngines(), "claude", "auto", programs=())
        self.clock, self.app, self._workers = clock, None, None
        self.api.url, self.model.env = self.model.url, self.env
        self.config["telegram"] |= {"api_url": self.api.url, "messages_per_second": 10_000}

    async def start(self):
        self.write_config()
        polls, dependencies = self.api.polls, wiring.Wiring()
        self.app = dependencies.app(config_file.load(self.state))
        self.app.is_service = True
        logging.getLogger("tapeline").addHandler(logging.FileHandler(self._log))
        workers = service.workers_of(self.app, dependencies.outside(), dependencies.leading(self.app.config))
        self._workers = asyncio.create_task(run_all(workers))
        await self.until(lambda: self.api.polls > polls, what="the service to start")

    @property
    def running(self):
        return self.app is not None

    async def stop(self):
        """Like a crash, it tells the engines nothing."""
        if self.app:
            self._workers.cancel()
            await asyncio.wait([self._workers])
            await self.app.close()
            logging.getLogger("tapeline").handlers.pop().close()
            self.app = None

    async def restart(self):
        await self.stop()
        await self.start()

    async def events(self, type=None):
        log = self.app.journal.log
        found = [event for event in log.read(0, log.head().position) if type in (None, event.TYPE)]
        return [formatting.as_json(log, event) for event in found]

    async def until(self, condition, seconds=PATIENCE, what="the condition"):
        return await super().until(condition, seconds, what)

    async def answer(self, marker, seconds=PATIENCE, *, since=0):
        return await super().answer(marker, seconds, since=since)

    async def card(self, label="Once", seconds=PATIENCE):
        return await super().card(label, seconds)

    async def send(self, text, *, reply_to=None, **more):
        """Says it, and gives the text of all that the bot shows because of it."""
        since = len(self.api.shown)
        self.api.reply(reply_to, text, **more) if reply_to else self.api.say(text, **more)
        return await self._shown_since(since)

    async def tap(self, shown, label):
        """Taps it, and gives the text of all that the bot shows because of it, with the tap's own answer."""
        since, query = len(self.api.shown), self.api.tap(shown, label)
        toast = await self.api.callback_answer(query, PATIENCE)
        return f"{await self._shown_since(since)}\n{toast}".strip()

    async def _shown_since(self, since):
        await self.settle()
        return "\n".join(shown.text for shown in self.api.shown[since:] if not shown.preview)

    async def settle(self):
        """Waits until nothing can go on without the test. A turn that is held, or that waits for a card, stays."""
        quiet = []

        def is_settled():
            position = self.app.journal.log.head().position
            quiet[:] = [] if self._is_busy() else [*(each for each in quiet if each == position), position]
            return len(quiet) >= QUIET_ROUNDS

        await self.until(is_settled, what="the service to come to rest")

    def _is_busy(self):
        app, db = self.app, self.app.views
        if self.api.pending or app.journal.writing or inbox.chats(db) or outbox.chats(db) or open_operations(db):
            return True
        at_work = any(launch.busy for launch in self.model.launches.values())
        return at_work or any(app.load(Session, key).checkpoints.has_pending for key in sessions.pending(db))


def _connect(monkeypatch, api):
    """Joins the real client to the simulated Telegram with no socket, whose time-outs a moved clock would set off."""
    from aiogram.types import BufferedInputFile  # after the client, which imports aiogram three seconds faster

    def plain(value):
        is_file = isinstance(value, BufferedInputFile)
        return Upload(value.filename, value.data) if is_file else orjson.loads(orjson.dumps(value))

    async def make_request(session, bot, method, timeout=None):
        parameters = {name: plain(value) for name, value in method.model_extra.items() if value is not None}
        response = await api.respond(method.__api_method__, parameters)
        return session.check_response(bot, method, response.status, response.text).result

    async def stream_content(session, url, **options):
        yield api.files[url.rpartition("/")[2]]

    monkeypatch.setattr(client.Session, "make_request", make_request)
    monkeypatch.setattr(client.Session, "stream_content", stream_content)


@contextlib.asynccontextmanager
async def quick_stage(monkeypatch):
    """A stage that is not started yet. Its home is in memory where the system offers that, so no sync waits."""
    with tempfile.TemporaryDirectory(prefix="tapeline-", dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as home:
        stage = QuickStage(Path(home).resolve(), MovedClock(monkeypatch))
        for name in os.environ.keys() - stage.env.keys():
            monkeypatch.delenv(name)
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(launcher, "Launcher", lambda home, config: stage.model)
        _connect(monkeypatch, stage.api)
        try:
            yield stage
        finally:
            await stage.stop()
            for launch in list(stage.model.launches.values()):
                await launch.end()
            stage.api.close()
            await asyncio.get_running_loop().shutdown_default_executor()  # a checkpoint may still be writing
