"""Answers Claude Code's hooks in the service. Each hook keeps its connection open while it waits."""

import asyncio
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from adapters.app.core.app import App
from adapters.app.core.terminal_connections import HOLD, SETTLE_SECONDS
from adapters.app.ports.engines import SendPrompt
from adapters.app.ports.store import EventFilter
from adapters.app.queries import budget
from adapters.app.system.json_type import Json
from adapters.app.system.logs import logger
from adapters.app.system.sockets import listener
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import terminal_requests
from adapters.engines.claude.record import REPLY
from adapters.engines.claude.tools import action_of, answered
from adapters.engines.desk.settings import CARD
from domain.action import Action
from domain.approval import Verdict
from domain.desk import DESK, Desk
from domain.engine import ToolCalled
from domain.session import Session
from projections import lineage

LARGEST_EVENT = 64 << 20
MOST_REPLIES = 8  # in a row with no tool call between them; Claude Code then ends the turn whatever a Stop hook says
HOLD_SECONDS = 10  # how often the hold file is touched, which tells hooks that the service is alive


async def serve(app: App) -> None:
    hooks = Hooks(app)
    async with asyncio.TaskGroup() as tasks:

        def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.create_task(hooks.answer(reader, writer))

        server = await asyncio.start_unix_server(connected, sock=listener(app.home / "hooks.sock"), limit=LARGEST_EVENT)
        try:
            _write_service_info(app.home)
            while True:
                changed = app.changed
                _update_hold_file(app)
                await wait_any(changed, seconds=HOLD_SECONDS)
                await asyncio.sleep(SETTLE_SECONDS)
        finally:
            server.close()
            with suppress(OSError):
                _update_hold_file(app)


def _write_service_info(home: Path) -> None:
    script = Path(__file__).with_name("hook.py")
    (draft := home / f"{CARD}.new").write_text(f"{os.getpid()}\n{sys.executable}\n{script}\n")
    draft.replace(home / CARD)


def _update_hold_file(app: App) -> None:
    """Touches the file that tells hooks to wait while the person is away, and otherwise removes it.

    It stays when the service stops, since a turn may end during a restart.
    """
    desk = app.load(Desk, DESK)
    if desk.away_since and app.machine in desk.followed:
        (app.home / HOLD).touch()
    else:
        (app.home / HOLD).unlink(missing_ok=True)


class Hooks:
    def __init__(self, app: App) -> None:
        self._app, self._replies = app, dict[str, list[int]]()  # by session, the log position of each reply

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        gone = None
        try:
            key, _, raw = (await reader.readline()).partition(b" ")
            writer.write(b"\n")
            event, gone = json.loads(raw), asyncio.create_task(_closed(reader))
            if event["hook_event_name"] == "Stop":
                await self._stopped(event, writer, gone)
            else:
                _encode(writer, await self._asked(key.decode(), event, gone))
        except Exception:
            logger().exception("A Claude Code hook could not be answered.")
            _encode(writer, None)
        finally:
            writer.close()
            if gone:
                gone.cancel()

    async def _stopped(self, event: Json, writer: asyncio.StreamWriter, gone: asyncio.Future[None]) -> None:
        app, native, brief = self._app, event["session_id"], time.monotonic() + terminal_requests.RETURN_SECONDS
        replied: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        async def line(ask: SendPrompt) -> None:
            if gone.done() or writer.is_closing():
                raise ConnectionResetError
            _encode(writer, {"decision": "block", "reason": REPLY + ask.text})
            if self._used_a_tool(native):  # the session file may have lagged when the hook came
                del self._replies[native]
            self._replies.setdefault(native, []).append(app.journal.log.head().position)
            replied.set_result(None)
            app.terminals.close(native, line)

        if not event.get("stop_hook_active") or self._used_a_tool(native):
            self._replies.pop(native, None)
        # A waiting hook would also keep the agent from its own background work.
        free = len(self._replies.get(native, ())) < MOST_REPLIES and not (
            event.get("background_tasks") or event.get("session_crons")
        )
        try:
            if free:
                _update_hold_file(app)
                app.terminals.open(native, line)
            while free and not gone.done() and not replied.done():
                changed, left = app.changed, brief - time.monotonic()
                away = app.load(Desk, DESK).away_since
                if not away and (left <= 0 or not self._reply_is_near(native)):
                    break
                await wait_any(changed, gone, replied, seconds=None if away else left)
        finally:
            app.terminals.close(native, line)
        if not replied.done():
            _encode(writer, None)

    def _used_a_tool(self, native: str) -> bool:
        log, replies = self._app.journal.log, self._replies.get(native)
        calls = EventFilter((ToolCalled,), lineage.session_of(self._app.views, native))
        return bool(replies and any(log.select(calls, replies[-1], log.head().position)))

    def _reply_is_near(self, native: str) -> bool:
        session = self._app.load(Session, key) if (key := lineage.session_of(self._app.views, native)) else Session("")
        unsent = session.running and session.running.id != session.recorded
        return bool(unsent or (any(not each.not_before for each in session.queue) and not budget.holds(self._app)))

    async def _asked(self, key: str, event: Json, gone: asyncio.Future[None]) -> Json | None:
        app, native, action = self._app, event["session_id"], action_of(event["tool_name"], event["tool_input"])
        await terminal_requests.wait_for_session(app, native, lambda session: session.running or gone.done(), 10)
        ready = await terminal_requests.wait_for_session(
            app, native, lambda now: "agent_id" in event or self._call(now, action), 1
        )
        verdict = ready and await terminal_requests.ask_person(app, ready, key, self._call(ready, action), action, gone)
        said = verdict and {"hookEventName": "PermissionRequest", "decision": _decision(verdict, action, event)}
        return {"hookSpecificOutput": said} if said else None

    def _call(self, session: Session, action: Action) -> str:
        """Finds the open tool call that has this action, since the hook does not name its call."""
        log, taken = self._app.journal.log, {each.call for each in session.approvals}
        for call, ref in reversed(session.calls):
            called = log.event(log.position_of(ref) or 0)
            if isinstance(called, ToolCalled) and called.action == action and call not in taken:
                return call
        return ""


def _decision(verdict: Verdict, action: Action, event: Json) -> Json:
    if not verdict.allowed:
        return {"behavior": "deny", "message": verdict.explanation}
    # A question or a plan stays on the screen unless the answer brings its input back.
    given = {"updatedInput": answered(event["tool_input"], verdict.answers)}
    return {"behavior": "allow"} | (given if action.kind in ("question", "plan") else {})


def _encode(writer: asyncio.StreamWriter, answer: Json | None) -> None:
    writer.write((json.dumps(answer).encode() if answer else b"") + b"\n")


async def _closed(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read()
