"""Delivers a reply from outside the chat, as the answer to a session's question or else as its next prompt."""

import asyncio
from functools import partial

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import machines
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import sessions, terminal_forks
from domain.session import Session, approvals
from domain.turn import Prompt, TurnFinished
from domain.values import Refused
from projections import desk
from projections import sessions as listing

TAKEN_SECONDS = 10
OUTCOMES = {
    "answered": "That answers the question of {0}.",
    "started": "{0} is at work on it. `tapeline show {0}` has the answer when it comes.",
    "queued": "It is queued in {0}, and runs when its turn comes.",
    "stored": "It is queued in {0}, and runs when the service starts.",
    "forked": "That session's terminal cannot be reached, so it goes on in a fork: {0}",
}


async def send(app: App, prefix: str, text: str) -> tuple[str, str, str | None]:
    """Sends a reply. Returns the session that got it, a key of `OUTCOMES`, and the turn that it became."""
    key = listing.find(app.views, prefix).id

    def work(change: Change) -> str | None:
        session = change.load(Session, key)
        if not (asked := next((each for each in session.approvals if each.action.kind == "question"), None)):
            return sessions.ask(change, session, Prompt(text=text), None)
        change.do(approvals.answer, session, asked.id, len(asked.answers), text.strip())
        return None

    # Codex says only after the turn's start that a terminal has its thread.
    before = app.load(Session, key)
    doubted = before.engine == "codex" and app.is_local(before.place) and app.engines.in_terminal(before)
    if not (turn := await app.commit(work, actor="cli")):
        return key, "answered", None
    if not machines.served(app, before.place):
        return key, "stored", turn
    deadline = asyncio.create_task(asyncio.sleep(TAKEN_SECONDS))
    while True:
        changed, session = app.changed, app.load(Session, key)
        if (begun := session.running) and begun.id == turn:
            if not doubted or begun.terminal or begun.said or session.calls or deadline.done():
                return key, "started", turn
        elif not any(each.id == turn for each in session.queue):
            if fork := terminal_forks.fork_for(app, key, turn):
                return fork.session or "", "forked", fork.turn
            ended = app.journal.log.event(desk.last_finish(app.views, key) or 0)
            if not isinstance(ended, TurnFinished) or (ended.turn, ended.outcome) != (turn, "failed"):
                return key, "started", turn
            if ended.trouble != "held":
                raise Refused(ended.error)
            again = partial(terminal_forks.again_in_fork, key=key, prompt=Prompt(text=text), chat=None)
            return (await app.commit(again, actor="cli")).id, "forked", None
        elif session.running or deadline.done():
            return key, "queued", turn
        await wait_any(changed, deadline)
