"""Commands for looking after the service: /health, /config, /restart, /update, /agents and /org."""

from asyncio import to_thread
from collections.abc import Iterator
from importlib.metadata import version
from itertools import groupby

from adapters.app import config_file
from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import grid
from adapters.app.config.schema import Section
from adapters.app.queries import health, machines
from adapters.app.queries.formatting import duration
from adapters.app.system.masking import MASK
from adapters.app.usecases.operations import request_operation
from domain.message import Message, button, message, output
from domain.operation import Operation, RunCommand, UpdateTapeline
from domain.service import SERVICE, RestartRequested, Service
from domain.session import Session, terminal, turns
from domain.text import headline
from domain.values import Refused
from projections import sessions
from projections.operations import open_operations

SUBAGENTS = ("agent", "task", "spawn_agent")
SHOWN = 40


@command("health", "Service", "Check that the service is healthy")
def health_(request: Request) -> Message:
    facts, faults = health.assess(request.app, health.heartbeat(request.app))
    return message(*(f"⚠️ {each}" for each in faults) if faults else ["✅ Healthy."], "\n".join(facts))


def _settings(section: Section, prefix: str = "") -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        inner = value if isinstance(value, dict) and field.repr else {"": value}
        for key, each in inner.items():
            path = ".".join(filter(None, (prefix, name, key)))
            if isinstance(each, Section):
                yield from _settings(each, path)
            elif each not in (None, "", (), {}):
                shown = " ".join(map(str, each)) if isinstance(each, tuple) else each
                yield f"{path} = {shown if field.repr else MASK}"


@command("config", "Service", "Show the settings, with secrets hidden", aliases=("settings",))
def config(request: Request) -> Message:
    request.owner_only()
    title = f"Edit {request.app.home / 'config.toml'}, then /restart."
    return output("\n".join(_settings(request.app.config)), "settings.txt", title=title)


@command("restart", "Service", "Restart the service; running turns continue", risky=True)
def restart(request: Request) -> str:
    request.owner_only()
    config_file.load(request.app.home)  # a mistake in it would keep the service down
    machine = request.app.cluster.name if request.app.cluster else None
    request.change.add(Service(SERVICE), RestartRequested(chat=request.chat, machine=machine))
    return "Restarting…"


@command("update", "Service", "Update Tapeline")
async def update(request: Request) -> Message | str:
    from adapters.app.queries import updates

    request.owner_only()
    where = await to_thread(updates.source)
    newest, commit = await to_thread(updates.latest, where)
    present = f"{version('tapeline')} ({where.commit[:7]})"
    if commit == where.commit:
        return f"Tapeline {present} is the latest."
    buttons = [[button("Update", f"/update_to {commit}"), button("Not now", "/dismiss Not updated.")]]
    return message(f"Installed: {present}\nAvailable: {newest} ({commit[:7]})", buttons=buttons)


@command("update_to")
def update_to(request: Request) -> str:
    """Starts the update to the commit that /update offered."""
    request.owner_only()
    request_operation(
        request.change, request.chat, request.app.place(str(request.app.home)), UpdateTapeline(commit=request.args)
    )
    return "Testing the new version before installing it…"


def _busy(request: Request) -> list[Session]:
    found = (request.change.load(Session, key) for key in dict.fromkeys(sessions.pending(request.app.views)))
    return [each for each in found if not each.idle and request.sees(each.chat)]


def _activity(request: Request, session: Session) -> str:
    activity = f"running for {duration(request.change.now - session.running.since)}" if session.running else "idle"
    tasks = f", {session.tasks} in the background" if session.tasks else ""
    state = "waiting for you" if session.approvals else activity
    where = f" · on {machines.of(request.app, session.place).name}" if request.app.cluster else ""
    return f"{headline(session.title or 'Untitled', 50)} ({session.id}) · {session.engine} · {state}{tasks}{where}"


@command("agents", "Service", "Show what is running now")
def agents(request: Request) -> Message:
    rows = [(_activity(request, each), f"/stop_session {each.id}") for each in _busy(request)]
    for key in open_operations(request.app.views):
        asked = request.change.load(Operation, key).request
        if asked and asked.task and request.sees(asked.chat):
            what = headline(asked.task.command) if isinstance(asked.task, RunCommand) else asked.task.kind
            rows.append((f"$ {what} ({asked.session or key})", f"/stop_chore {key}"))
    buttons = [button(f"Stop {number}", stop) for number, (_, stop) in enumerate(rows[:SHOWN], 1)]
    lines = "\n".join(f"{number}. {text}" for number, (text, _) in enumerate(rows, 1))
    return message(lines or "Nothing is running.", "\n".join(machines.listed(request.app)), buttons=grid(buttons, 4))


@command("stop_session")
def stop_session(request: Request) -> None:
    """Stops the session whose Stop button in /agents was tapped."""
    terminal.check_stoppable(request.change.load(Session, request.args))
    if not request.change.do(turns.stop, Session(request.args)):
        raise Refused("That is already over.")


@command("org", "Service", "Show the tree of folders, sessions and subagents")
def org(request: Request) -> Message:
    app, busy = request.app, {each.id: each for each in _busy(request)}
    latest = sessions.with_status(app.views, "active", request.scope, SHOWN)
    lines = {
        each.id: (each.folder, f"{headline(each.title or 'Untitled', 50)} ({each.id}) · {each.engine}")
        for each in latest
    }
    lines |= {key: (each.place, _activity(request, each)) for key, each in busy.items()}
    tree = []
    for folder, keys in groupby(sorted(lines, key=lambda key: lines[key][0]), lambda key: lines[key][0]):
        tree.append(folder)
        for key in keys:
            steps = [each for each in app.live_turns.of(key).steps.values() if each.state == "running"]
            inner = [each.action for each in steps if each.action.tool.lower() in SUBAGENTS]
            tree += [f"├ {lines[key][1]}", *(f"│ └ {headline(each.subject or 'a subagent')}" for each in inner)]
    return message("\n".join(machines.listed(app)), "\n".join(tree) or "There is no session yet.")
