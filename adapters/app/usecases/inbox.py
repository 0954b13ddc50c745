"""Lists what sessions wait for, and replies or approves, for the command line and `tapeline mcp`."""

from collections.abc import Callable
from sqlite3 import Connection

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import formatting, machines
from adapters.app.queries.formatting import request_text
from adapters.app.queries.history import history
from adapters.app.system.json_type import Json
from adapters.app.system.processes import refuse_agents
from adapters.app.usecases import gate
from adapters.app.usecases.replies import send
from domain.approval import Approval
from domain.session import Session, approvals
from domain.turn import TurnFinished
from domain.values import Refused
from projections import desk
from projections import sessions as listing


def _asks(session: Session, asked: Approval) -> str:
    if asked.action.kind != "question":
        return "{}: {}".format(*request_text(asked.action, session.place))
    question = asked.action.questions[len(asked.answers)]
    return " / ".join((question.text, *(each.label for each in question.options)))


def _facts(app: App, listed: listing.SessionRow) -> Json:
    session = app.load(Session, listed.id)
    last = app.journal.log.event(desk.last_finish(app.views, listed.id) or 0)
    return formatting.listed(listed) | {
        "answer": last.answer if isinstance(last, TurnFinished) else None,
        "requests": [{"id": a.id, "kind": a.action.kind, "text": _asks(session, a)} for a in session.approvals],
    }


async def list_sessions(
    app: App, query: Callable[[Connection, None, int], list[listing.SessionRow]], limit: int
) -> list[Json]:
    return [_facts(app, each) for each in query(app.views, None, limit)]


async def show(app: App, prefix: str, limit: int) -> Json:
    facts = _facts(app, listing.find(app.views, prefix))  # read first, so that the turns are at least as new
    turns = history(app, facts["id"]).exchanges[-limit:]
    latest = [{"prompt": each.prompt.text, "answer": each.answer, "outcome": each.outcome} for each in turns]
    return facts | {"latest": latest}


async def reply(app: App, prefix: str, text: str) -> Json:
    refuse_agents("reply")
    key, outcome, _ = await send(app, prefix, text)
    return {"session": key, "outcome": outcome}


async def approve(app: App, prefix: str, decision: str, request: str | None, reason: str) -> Json:
    """Approves an open request if `decision` is "approve", and otherwise rejects it."""
    refuse_agents("approve")

    def work(change: Change) -> Json:
        state = change.load(Session, listing.find(app.views, prefix).id)
        if not state.approvals:
            raise Refused("That session has no open request. `tapeline waiting` lists those that do.")
        if not request and len(state.approvals) > 1:
            raise Refused(f"It has several requests. `tapeline show {state.id}` lists them: name one with --request.")
        asked = approvals.pending(state, request or state.approvals[0].id)
        if asked.terminal and not machines.served(app, state.place):
            raise Refused("Only the service can reach that terminal. Start it, or answer there.")
        if asked.action.kind == "question" and decision == "approve":
            raise Refused(f"That is a question. Answer it with `tapeline reply {state.id} --message TEXT`.")
        gate.settle(change, state.id, asked.id, "once" if decision == "approve" else "rejected", reason)
        return {"session": state.id, "request": asked.id, "decision": decision, "text": _asks(state, asked)}

    return await app.commit(work, actor="cli")
