"""Runs operations. A shell command runs at most once, and the others are safe to repeat."""

import asyncio
import os

from adapters.app.core.app import App
from adapters.app.core.change import Change, delivery_id
from adapters.app.system import processes
from adapters.app.system.waiting import wait_any
from adapters.app.workers.process_runner import OperationResult, ProcessRunner
from domain import operation
from domain.delivery import Delivery
from domain.message import Message, button, message, output
from domain.operation import (
    DeferredCommand,
    Operation,
    OperationFinished,
    Phase,
    RunCommand,
    UpdateTapeline,
    Work,
)
from domain.values import Refused

NOTICE_SECONDS = 1


async def work(app: App, key: str) -> None:
    state = app.load(Operation, key)
    if not (asked := state.request):
        return None
    if isinstance(asked.task, DeferredCommand):
        from adapters.app.workers import deferred_commands

        return await deferred_commands.perform(app, key, asked, asked.task)
    first_time = bool(await app.do(operation.start, state))
    if not first_time:
        await asyncio.to_thread(processes.end_all, key)
    if state.phase is Phase.STOPPING or not asked.task:
        done = OperationResult("⏹ Stopped.", failed=True)
    elif isinstance(asked.task, RunCommand) and not first_time:
        done = OperationResult(
            "⚠️ Tapeline stopped while that command ran. It was ended, and is not run again.", failed=True
        )
    else:
        done = await _supervised(ProcessRunner(app, key, asked), asked.task)

    def finish(change: Change, done: OperationResult) -> None:
        change = change.about(asked.session)
        change.add(state, OperationFinished(failed=done.failed, output=done.output))
        change.revise(delivery_id("chore", key), Message())
        if done.output:
            shown = output(done.output, "output.txt") if isinstance(asked.task, RunCommand) else message(done.output)
            change.say(asked.chat, shown)
        done.then(change)

    try:
        await app.commit(lambda change: finish(change, done), cause=asked.ref)
    except Refused as refusal:
        failure = OperationResult(f"⚠️ {refusal}", failed=True)
        await app.commit(lambda change: finish(change, failure), cause=asked.ref)


async def _supervised(runner: ProcessRunner, task: Work) -> OperationResult:
    app, loop = runner.app, asyncio.get_running_loop()
    minutes = app.config.shell_minutes if isinstance(task, RunCommand) else 60
    working, began, noticed, ending = asyncio.create_task(_perform(runner, task)), loop.time(), False, ""

    def notice(change: Change) -> None:
        if not change.load(Delivery, key := delivery_id("chore", runner.key)).queued:
            stop = message("Working…", buttons=[[button("Stop", f"/stop_chore {runner.key}")]], silent=True)
            change.about(runner.request.session).say(runner.request.chat, stop, key=key)

    try:
        while not working.done():
            changed, gone = app.changed, loop.time() - began
            if app.load(Operation, runner.key).phase is Phase.STOPPING or gone >= minutes * 60:
                ending = "⏹ Stopped." if gone < minutes * 60 else f"⌛ Ended after {minutes:g} minutes."
                await asyncio.to_thread(processes.end_all, runner.key)
                await wait_any(working, seconds=1)
                break
            if not noticed and gone >= NOTICE_SECONDS:
                noticed = True
                await app.commit(notice, cause=runner.request.ref)
            await wait_any(changed, working, seconds=min(minutes * 60, 1e9 if noticed else NOTICE_SECONDS) - gone)
    except asyncio.CancelledError:
        await asyncio.to_thread(processes.end_all, runner.key)
        raise
    finally:
        working.cancel()
        processes.forget(runner.key)
    done = working.result() if working.done() and not working.cancelled() else OperationResult(failed=True)
    if ending and done.failed:
        return OperationResult(f"{done.output if isinstance(task, RunCommand) else ''}\n{ending}".strip(), failed=True)
    return done


async def _perform(runner: ProcessRunner, task: Work) -> OperationResult:
    from adapters.app.workers import folder_operations, updating

    try:
        assert not isinstance(task, DeferredCommand)
        if isinstance(task, UpdateTapeline):
            return await updating.perform(runner, task)
        if not isinstance(task, RunCommand):
            return await folder_operations.perform(runner, task)
        status, printed = await runner.run(os.environ.get("SHELL") or "/bin/sh", "-c", task.command)
    except (Refused, OSError) as error:
        return OperationResult(f"⚠️ {error}", failed=True)
    ending = f"\n[exit status {status}]" if status > 0 else ""
    return OperationResult((printed.rstrip() + ending).lstrip("\n") or "[no output]", failed=bool(status))
