"""The worker for chores. A command runs at most once, and the other chores can safely be done again."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from adapters.app import processes
from adapters.app.app import App
from adapters.app.change import Change, delivery_id
from adapters.app.signal import first
from domain import chore
from domain.chore import Chore, ChoreFinished, ChoreRequested, Errand, Phase, RunCommand, Task, UpdateTapeline
from domain.delivery import Delivery
from domain.message import Message, button, message, output
from domain.place import parts
from domain.values import Refused

KEPT_OUTPUT = 10 << 20
NOTICE_SECONDS = 1


def request(change: Change, chat: str, place: str, task: Task) -> None:
    change.add(Chore(token_hex(8)), ChoreRequested(chat=chat, folder=place, task=task))


@dataclass(frozen=True)
class Done:
    output: str = ""
    failed: bool = False
    then: Callable[[Change], object] = lambda change: None  # commits with the chore's end


@dataclass(frozen=True)
class Hands:
    """Runs a chore's programs. Each carries the chore's mark, so all of them can be ended, even after a crash."""

    app: App
    key: str
    request: ChoreRequested

    @property
    def folder(self) -> str:
        return parts(self.request.folder)[1]

    async def run(self, *command: str, folder: str | None = None) -> tuple[int, str]:
        environment = processes.inherited() | {processes.MARK: self.key, "GIT_TERMINAL_PROMPT": "0"}
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=folder or self.folder,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Refused(f"{command[0]} could not be run: {error}") from None
        processes.note_session(self.key, process.pid)
        assert process.stdout
        printed = bytearray()
        while len(printed) <= KEPT_OUTPUT and (chunk := await process.stdout.read(1 << 16)):
            printed += chunk
        if len(printed) > KEPT_OUTPUT:
            await asyncio.to_thread(processes.end_all, self.key)
            await process.stdout.read()
            printed += b"\n[Stopped after 10 MB of output.]"
        return await process.wait(), printed.decode(errors="replace")

    async def git(self, *words: str, folder: str | None = None) -> str:
        status, printed = await self.run("git", *words, folder=folder)
        if status:
            raise Refused(f"git {words[0]} failed: {printed.strip()[-1000:]}")
        return printed.strip()


async def work(app: App, key: str) -> None:
    state = app.load(Chore, key)
    if not (asked := state.request):
        return None
    if isinstance(asked.task, Errand):
        from adapters.app import errands

        return await errands.perform(app, key, asked, asked.task)
    first_time = bool(await app.do(chore.start, state))
    if not first_time:
        await asyncio.to_thread(processes.end_all, key)
    if state.phase is Phase.STOPPING or not asked.task:
        done = Done("⏹ Stopped.", failed=True)
    elif isinstance(asked.task, RunCommand) and not first_time:
        done = Done("⚠️ Tapeline stopped while that command ran. It was ended, and is not run again.", failed=True)
    else:
        done = await _supervised(Hands(app, key, asked), asked.task)

    def finish(change: Change, done: Done) -> None:
        change.session = asked.session
        change.add(state, ChoreFinished(failed=done.failed, output=done.output))
        change.revise(delivery_id("chore", key), Message())
        if done.output:
            shown = output(done.output, "output.txt") if isinstance(asked.task, RunCommand) else message(done.output)
            change.say(asked.chat, shown)
        done.then(change)

    try:
        await app.commit(lambda change: finish(change, done), cause=asked.ref)
    except Refused as refusal:
        failure = Done(f"⚠️ {refusal}", failed=True)
        await app.commit(lambda change: finish(change, failure), cause=asked.ref)


async def _supervised(hands: Hands, task: Task) -> Done:
    app, loop = hands.app, asyncio.get_running_loop()
    minutes = app.config.shell_minutes if isinstance(task, RunCommand) else 60
    working, began, noticed, ending = asyncio.create_task(_perform(hands, task)), loop.time(), False, ""

    def notice(change: Change) -> None:
        change.session = hands.request.session
        if not change.load(Delivery, key := delivery_id("chore", hands.key)).queued:
            stop = message("Working…", buttons=[[button("Stop", f"/stop_chore {hands.key}")]], silent=True)
            change.say(hands.request.chat, stop, key=key)

    try:
        while not working.done():
            news, gone = app.news, loop.time() - began
            if app.load(Chore, hands.key).phase is Phase.STOPPING or gone >= minutes * 60:
                ending = "⏹ Stopped." if gone < minutes * 60 else f"⌛ Ended after {minutes:g} minutes."
                await asyncio.to_thread(processes.end_all, hands.key)
                await first(working, seconds=1)
                break
            if not noticed and gone >= NOTICE_SECONDS:
                noticed = True
                await app.commit(notice, cause=hands.request.ref)
            await first(news, working, seconds=min(minutes * 60, 1e9 if noticed else NOTICE_SECONDS) - gone)
    except asyncio.CancelledError:
        await asyncio.to_thread(processes.end_all, hands.key)
        raise
    finally:
        working.cancel()
        processes.forget(hands.key)
    done = working.result() if working.done() and not working.cancelled() else Done(failed=True)
    if ending and done.failed:
        return Done(f"{done.output if isinstance(task, RunCommand) else ''}\n{ending}".strip(), failed=True)
    return done


async def _perform(hands: Hands, task: Task) -> Done:
    from adapters.app import folder_chores, updating

    try:
        assert not isinstance(task, Errand)
        if isinstance(task, UpdateTapeline):
            return await updating.perform(hands, task)
        if not isinstance(task, RunCommand):
            return await folder_chores.perform(hands, task)
        status, printed = await hands.run(os.environ.get("SHELL") or "/bin/sh", "-c", task.command)
    except (Refused, OSError) as error:
        return Done(f"⚠️ {error}", failed=True)
    ending = f"\n[exit status {status}]" if status > 0 else ""
    return Done((printed.rstrip() + ending).lstrip("\n") or "[no output]", failed=bool(status))
