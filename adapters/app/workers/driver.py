"""Drives one session: starts due turns, sends pending requests to the engine, and logs its output."""

import asyncio
import time

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.engines import EngineOutput, Interrupt, Launch, ReleaseSession
from adapters.app.ports.store import is_storage_fault
from adapters.app.queries import budget
from adapters.app.system.logs import logger
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import gate, prompts, sessions
from adapters.app.workers import checkpoints, terminal_turns
from domain.engine import EngineEnded, EngineEvent, TextWritten
from domain.session import Session, turns
from domain.session.engine_events import record_output
from domain.session.next_step import Step, enforce_deadlines, next_deadline, next_step, should_release
from domain.turn import Phase
from domain.values import Refused

LARGEST_SPOOL = 32 << 20  # bytes; it is deleted only with its engine, and read whole after a restart
GATHER_SECONDS = 0.005


class Driver:
    def __init__(self, app: App, session: str) -> None:
        self.app, self.key = app, session
        self.launch: Launch | None = None

    @property
    def session(self) -> Session:
        return self.app.load(Session, self.key)

    async def run(self) -> None:
        try:
            while await self._step():
                pass
        finally:
            self.app.live_turns.forget(self.key)
            if self.launch:
                self.launch.release()

    async def _step(self) -> bool:
        """Logs the engine's output, or else does the session's next step. Returns False once there is no more work."""
        app, launch = self.app, self.launch
        anything, own = app.changed, app.journal.changes_to(Session, self.key)
        session, now, approval_seconds = self.session, time.time(), app.config.approval_minutes * 60
        # Only a turn that cannot start, or one of a terminal's, waits on other streams.
        alone = not session.running.terminal if session.running else not session.turns
        changed = [own if alone else anything, *([launch.changed] if launch else [])]
        if launch and launch.id == session.launch and await self.listen(session, launch):
            return True
        may_start = bool(turns.due(session, now)) and not budget.holds(app)
        match next_step(session, launch.id if launch else None, now, approval_seconds, may_start=may_start):
            case Step.END_LAUNCH if launch:
                await launch.end()
                self.launch = None
                app.live_turns.forget(self.key)
            case Step.ATTACH if session.launch:
                if not await self._attach(session, session.launch):
                    await wait_any(*changed, seconds=1)
            case Step.CHECKPOINT:
                await checkpoints.perform(app, session)
            case Step.FOLLOW_TERMINAL:
                await terminal_turns.follow(app, session, changed)
            case Step.START_TURN:
                if not (session.native and await terminal_turns.divert(app, session, session.native, changed)):
                    await self._start(session)
            case Step.ENFORCE_DEADLINES:
                await app.do(enforce_deadlines, session, now, approval_seconds)
            case Step.WAIT:
                if launch:
                    await self._send(session, launch)
                await wait_any(*changed, seconds=next_deadline(session, now, approval_seconds) - now)
            case Step.EXIT:
                return False
        return True

    async def _attach(self, session: Session, launch: str) -> bool:
        try:
            self.launch = self.app.engines.attach(launch)
        except FileNotFoundError:
            await self.app.do(turns.end_engine, session, launch, "Its process and its files are gone.")
            return True
        return self.launch is not None

    async def listen(self, session: Session, launch: Launch) -> bool:
        """Logs the engine's new output, and returns whether there was any."""
        reports = await self._read(launch)
        # After a restart the spool is read from its start, and the log already has what lies before its offset.
        # A power cut can leave it shorter than that, and the engine has ended all the same.
        heard = [each for each in reports if isinstance(each, EngineEvent)]
        fresh = [each for each in heard if (each.offset or 0) > session.offset or isinstance(each, EngineEnded)]
        if session.purpose == "research":
            fresh = [await gate.reclassify_private_fetch(self.app, each) for each in fresh]

        def record(change: Change) -> None:
            for report in fresh:
                change.do(record_output, session, launch.id, report)

        if fresh:
            try:
                await self.app.commit(record, actor=f"engine:{session.engine}")
            except Exception as error:
                if is_storage_fault(error):
                    raise
                logger().exception("An engine's output could not be recorded.", session=self.key)
                await self.app.do(
                    record_output, session, launch.id, EngineEnded(reason="Tapeline could not record its output.")
                )
        return bool(fresh)

    async def _read(self, launch: Launch) -> list[EngineOutput]:
        """Reads the engine's output. Text is nearly always followed at once by more, and both can share a commit."""
        reports, deadline = list[EngineOutput](), time.monotonic() + GATHER_SECONDS
        while True:
            self.app.live_turns.take(self.key, more := launch.read())
            reports += more
            if not reports or not isinstance(reports[-1], TextWritten) or time.monotonic() >= deadline:
                return reports
            await wait_any(launch.changed, seconds=deadline - time.monotonic())

    async def _start(self, session: Session) -> None:
        try:
            standing = sessions.instructions_for(self.app, session)
            spec = sessions.spec_of(self.app, session, standing)
            if self.launch and self.launch.outdated(session.native):
                await self.app.do(turns.end_engine, session, self.launch.id, "Its session went on in a terminal.")
                return
            if self.launch and not self.launch.spec.serves(spec):
                await self.app.do(turns.end_engine, session, self.launch.id, "Its settings changed.")
                return
            if self.launch and session.idle and session.offset > LARGEST_SPOOL:
                await self.app.do(turns.retire, session, self.launch.id, "Its output file reached the size limit.")
                return
            sessions.import_terminal_turns(self.app, session)
            if session.left and self.app.load(Session, session.id).native != session.native:
                return  # a terminal continued an earlier session file, so `spec` is outdated
            self.launch = self.launch or await self.app.warm_pool.take(spec)
        except (Refused, OSError) as refusal:
            if is_storage_fault(refusal):
                raise
            await self.app.do(turns.fail_to_start, session, str(refusal), time.time())
        else:
            await self.app.do(turns.start, session, self.launch.id, time.time(), standing)

    async def _send(self, session: Session, launch: Launch) -> None:
        for turn in session.turns:
            if turn.prompt and turn.phase is not Phase.QUEUED and not launch.asked(turn.id):
                launch.send(await prompts.engine_prompt(self.app, session, turn))
            if turn.phase is Phase.STOPPING:
                launch.send(Interrupt(turn.id))
        for verdict in session.verdicts:
            launch.send(verdict)
        if should_release(session, time.time()):
            launch.send(ReleaseSession(session.answered_at))


async def release_engines(app: App, launch_of: dict[str, str], *, even_busy: bool) -> None:
    """Ends idle engines, or all with `even_busy`, when this process exits.

    Its drivers must have stopped. Engines that another process holds are left alone.
    """

    async def one(launch_id: str, session_id: str) -> None:
        driver = Driver(app, session_id)
        try:
            launch = app.engines.attach(launch_id)
        except FileNotFoundError:
            return
        if not launch:
            return
        await driver.listen(driver.session, launch)
        await app.do(
            turns.end_engine if even_busy else turns.retire, driver.session, launch_id, "Tapeline was stopped."
        )
        if driver.session.launch == launch_id:
            launch.release()
        else:
            await launch.end()

    await asyncio.gather(*(one(*each) for each in launch_of.items()))
