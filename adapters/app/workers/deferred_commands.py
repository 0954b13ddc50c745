"""Runs a chat command that is slow or needs another machine, as an operation but with its usual handler."""

import asyncio
import time

from adapters.app.chat.dispatch import error_message, run
from adapters.app.chat.registry import Request
from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.store import is_storage_fault
from adapters.app.queries import machines
from adapters.app.system.waiting import wait_any
from domain import operation
from domain.message import message
from domain.operation import DeferredCommand, Operation, OperationFinished, OperationRequested, Phase
from projections.operations import open_operations

PATIENCE_SECONDS = 60


def _close(change: Change, key: str, asked: OperationRequested, failure: str = "") -> bool:
    """Finishes the operation, and returns whether its command should run in this same change, so at most once."""
    change = change.about(asked.session)
    if (phase := change.load(Operation, key).phase) is Phase.OVER:
        return False
    failure = "⏹ Stopped." if phase is Phase.STOPPING else failure
    change.do(operation.start, Operation(key))
    change.add(Operation(key), OperationFinished(failed=bool(failure)))
    if failure:
        change.say(asked.chat, message(failure))
    return not failure


async def perform(app: App, key: str, asked: OperationRequested, deferred: DeferredCommand) -> None:
    working = asyncio.create_task(_run(app, key, asked, deferred))
    try:
        while not working.done() and (changed := app.changed) and app.load(Operation, key).phase is not Phase.STOPPING:
            await wait_any(changed, working)
    finally:
        working.cancel()
    if working.done():
        working.result()
    else:
        await app.commit(lambda change: _close(change, key, asked), cause=asked.ref)


async def _run(app: App, key: str, asked: OperationRequested, deferred: DeferredCommand) -> None:
    async def work(change: Change) -> None:
        if _close(change, key, asked):
            request = Request(
                change.about(asked.session),
                asked.chat,
                deferred.user,
                forum=deferred.forum,
                deferred=True,
                picker=deferred.picker,
                target=deferred.target,
            )
            await run(request, deferred.line)

    try:
        await app.commit(work, actor=asked.actor, cause=asked.cause)
    except Exception as error:
        if is_storage_fault(error):
            raise
        failure = error_message(error)
        await app.commit(lambda change: _close(change, key, asked, failure), cause=asked.ref)


async def wait_for_remote(app: App, chat: str) -> None:
    """Waits until the chat's deferred commands on other machines have finished, so that messages stay in order."""
    while app.cluster:
        changed = app.changed
        requests = {key: app.load(Operation, key).request for key in open_operations(app.views, chat)}
        deferred_commands = {
            key: each for key, each in requests.items() if each and isinstance(each.task, DeferredCommand)
        }
        if not (waiting := {key: each for key, each in deferred_commands.items() if not app.is_local(each.folder)}):
            return
        for key, asked in waiting.items():
            failure = machines.unreachable(app, asked.folder) if machines.asleep(app, asked.folder) else ""
            if time.time() > asked.at + PATIENCE_SECONDS:
                failure = (
                    f"{machines.of(app, asked.folder).name} did not answer, so nothing was done. See its service log."
                )
            if failure:
                await app.commit(lambda change: _close(change, key, asked, failure), cause=asked.ref)  # noqa: B023
        await wait_any(changed, seconds=1)
