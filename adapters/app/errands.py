"""A chat's command that needs another machine, or much time, is run as a chore, by the same handler."""

import asyncio
import time

from adapters.app import machines
from adapters.app.app import App
from adapters.app.change import Change
from adapters.app.commands import Request
from adapters.app.commands.table import explained, run
from adapters.app.ports import is_storage_fault
from adapters.app.signal import first
from domain import chore
from domain.chore import Chore, ChoreFinished, ChoreRequested, Errand, Phase
from domain.message import message
from projections.chores import open_chores

PATIENCE_SECONDS = 60


def _close(change: Change, key: str, asked: ChoreRequested, failure: str = "") -> bool:
    """Ends the errand, and tells whether its command is to run in the same change. So it happens once or not at all."""
    change.session = asked.session
    if (phase := change.load(Chore, key).phase) is Phase.OVER:
        return False
    failure = "⏹ Stopped." if phase is Phase.STOPPING else failure
    change.do(chore.start, Chore(key))
    change.add(Chore(key), ChoreFinished(failed=bool(failure)))
    if failure:
        change.say(asked.chat, message(failure))
    return not failure


async def perform(app: App, key: str, asked: ChoreRequested, errand: Errand) -> None:
    working = asyncio.create_task(_run(app, key, asked, errand))
    try:
        while not working.done() and (news := app.news) and app.load(Chore, key).phase is not Phase.STOPPING:
            await first(news, working)
    finally:
        working.cancel()
    if working.done():
        working.result()
    else:
        await app.commit(lambda change: _close(change, key, asked), cause=asked.ref)


async def _run(app: App, key: str, asked: ChoreRequested, errand: Errand) -> None:
    async def work(change: Change) -> None:
        if _close(change, key, asked):
            request = Request(
                change,
                asked.chat,
                errand.user,
                forum=errand.forum,
                errand=True,
                picker=errand.picker,
                target=errand.target,
            )
            await run(request, errand.line)

    try:
        await app.commit(work, actor=asked.actor, cause=asked.cause)
    except Exception as error:
        if is_storage_fault(error):
            raise
        failure = explained(error)
        await app.commit(lambda change: _close(change, key, asked, failure), cause=asked.ref)


async def settled(app: App, chat: str) -> None:
    """A chat's next message waits for its errand on another machine, as it would for any command."""
    while app.cluster:
        news = app.news
        requests = {key: app.load(Chore, key).request for key in open_chores(app.views, chat)}
        errands = {key: each for key, each in requests.items() if each and isinstance(each.task, Errand)}
        if not (waiting := {key: each for key, each in errands.items() if not app.has(each.folder)}):
            return
        for key, asked in waiting.items():
            failure = machines.unreachable(app, asked.folder) if machines.asleep(app, asked.folder) else ""
            if time.time() > asked.at + PATIENCE_SECONDS:
                failure = f"{machines.of(app, asked.folder).name} did not answer, so nothing was done. See its log."
            if failure:
                await app.commit(lambda change: _close(change, key, asked, failure), cause=asked.ref)  # noqa: B023
        await first(news, seconds=1)
