"""`tapeline cron`, `tapeline watch` and `tapeline tasks`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adapters.app.queries import formatting
from adapters.cli.base import Json, add_group, commit, dependencies, with_app
from adapters.cli.escaping import printable
from adapters.cli.output import as_json
from domain import routine
from domain.routine import Kind, Routine
from domain.task import Closing
from domain.values import Refused
from projections import routines
from projections import tasks as task_list

if TYPE_CHECKING:
    from adapters.app.core.app import App
    from adapters.app.core.change import Change

Words = Annotated[list[str], typer.Argument(metavar="WORDS...", help="One text, with or without quotes.")]
Which = Annotated[list[str], typer.Argument(metavar="NAME_OR_ID")]
Engine = Annotated[str | None, typer.Option(metavar="NAME", help="claude, codex, opencode or pi.")]
Folder = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the agent works.")]
cron = add_group("cron", "Manage jobs: prompts that run on a schedule.")
watch = add_group("watch", "Manage watches: web pages that are checked for changes.")
tasks = add_group("tasks", "List and manage tasks: work that is saved for later.", needs_subcommand=False)


def _json_line(fields: dict[str, Any], *times: str) -> str:
    return as_json(fields | {key: fields[key] and formatting.iso(fields[key]) for key in times})


@cron.command("add")
def add_job(context: typer.Context, words: Words, engine: Engine = None, folder: Folder = None) -> None:
    """Add a job: "SCHEDULE Name: prompt". Its results go to the owner's chat.

    For example: tapeline cron add "every weekday at 9 Standup: What changed yesterday?"
    """
    from adapters.app.usecases import routine_setup
    from adapters.cli.turn import session_for

    def work(change: "Change") -> str:
        like = session_for(change.app, None, engine, folder)
        return routine_setup.confirmation(
            change, routine_setup.add_job(change, like, change.app.owner, " ".join(words))
        )

    print(printable(commit(context, work)))


@watch.command("add")
def add_watch(context: typer.Context, words: Words, engine: Engine = None) -> None:
    """Add a watch: URL MINUTES "Name: what to look for"."""
    from adapters.app.usecases import routine_setup
    from adapters.cli.turn import session_for

    async def work(change: "Change") -> str:
        like = session_for(change.app, None, engine, None)
        made, warning = await routine_setup.add_watch(change, like, change.app.owner, " ".join(words), typed=True)
        return f"{routine_setup.confirmation(change, made)}\n{warning}".strip()

    print(printable(commit(context, work)))


def _add_common_commands(group: typer.Typer, kind: Kind, now: str) -> None:
    """Adds the subcommands that jobs and watches have in common. `now` names the one that runs it at once."""

    @group.command("list", help=f"List every {kind}.")
    def list_(context: typer.Context, json: Json = False) -> None:
        from adapters.app.queries.routine_history import summary

        for each in routines.listed(dependencies(context).store().views.current(), kind):
            print(_json_line(each._asdict(), "due", "outcome_at") if json else printable(summary(each)))

    @group.command(now, help=f"{now.title()} a {kind} now, and print the outcome.")
    def run(context: typer.Context, which: Which) -> None:
        raise typer.Exit(with_app(context, lambda app: _run_now(app, kind, " ".join(which))))

    @group.command(help=f"Show a {kind}'s history, the latest first.")
    def history(
        context: typer.Context,
        which: Which,
        limit: Annotated[int, typer.Option(min=1, help="Show at most this many.")] = 20,
        json: Json = False,
    ) -> None:
        from adapters.app.core import zone
        from adapters.app.queries.routine_history import history_of

        store = dependencies(context).store()
        for each in history_of(store, routines.find(store.views.current(), kind, " ".join(which)).id, limit):
            shown = each.difference or each.snapshot[:1_000]
            text = f"{zone.shown(each.at)}  #{each.position}  {each.what}  {each.session or ''}\n{shown}".rstrip()
            print(_json_line(asdict(each), "at") if json else printable(text))

    @group.command(help=f"Delete a {kind}. Its runs stay in the log.")
    def remove(context: typer.Context, which: Which) -> None:
        def work(change: "Change") -> str:
            found = routines.find(change.app.views, kind, " ".join(which))
            change.do(routine.delete, Routine(found.id))
            return found.name

        print(printable(f"Deleted {commit(context, work)}."))


_add_common_commands(cron, "job", "run")
_add_common_commands(watch, "watch", "check")


async def _run_now(app: "App", kind: Kind, typed: str) -> int:
    from adapters.app.queries.routine_history import history_of
    from adapters.app.workers import routines as routine_workers
    from adapters.cli.turn import follow

    key = routines.find(app.views, kind, typed).id
    if begun := await routine_workers.perform(app, key, at_once=True):
        return await follow(app, *begun)
    if routines.find(app.views, kind, key).outcome == "failed":
        raise Refused(f"It {history_of(app.journal.store, key, 1)[0].what}")
    print(
        "The page is unchanged." if app.load(Routine, key).judged == app.load(Routine, key).snapshot else "It changed."
    )
    return 0


@tasks.callback(invoke_without_command=True)
def list_tasks(context: typer.Context, json: Json = False) -> None:
    """List the open tasks, those that wait on a person first."""
    if context.invoked_subcommand:
        return
    for each in task_list.listed(dependencies(context).store().views.current()):
        print(_json_line(each._asdict()) if json else printable(f"{each.id}  {each.state:7}  {each.title}"))


@tasks.command("add")
def add_task(context: typer.Context, words: Words, engine: Engine = None, folder: Folder = None) -> None:
    """Save a task for later, and print its id."""
    from adapters.app.usecases.tasks import add
    from adapters.cli.turn import session_for

    def work(change: "Change") -> str:
        return add(change, session_for(change.app, None, engine, folder), change.app.owner, " ".join(words))

    print(commit(context, work))


def _task(app: "App", which: list[str]) -> str:
    typed = " ".join(which).casefold()
    found = [
        each.id for each in task_list.listed(app.views) if each.id.startswith(typed) or each.title.casefold() == typed
    ]
    if len(found) != 1:
        raise Refused(f"{len(found) or 'No'} open tasks match {typed!r}. `tapeline tasks` lists their ids.")
    return found[0]


@tasks.command("start")
def start_task(context: typer.Context, which: Which) -> None:
    """Run a task here, in a session of its own."""
    from adapters.app.usecases.tasks import start
    from adapters.cli.turn import follow

    async def work(app: "App") -> int:
        return await follow(app, *await app.commit(lambda change: start(change, _task(app, which), None), actor="cli"))

    raise typer.Exit(with_app(context, work))


def _add_close_command(verb: str, closing: Closing) -> None:
    @tasks.command(verb, help=f"Close a task as {closing}.")
    def close_task(context: typer.Context, which: Which) -> None:
        from adapters.app.usecases.tasks import close

        commit(context, lambda change: close(change, _task(change.app, which), closing))
        print(f"The task is {closing}.")


_add_close_command("finish", "finished")
_add_close_command("cancel", "cancelled")
