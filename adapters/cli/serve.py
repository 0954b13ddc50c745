"""`tapeline serve` and `tapeline worker`: run the service in the foreground."""

import os
import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.app.ports.store import Unconfirmed
from adapters.app.system.home import home, service_lock
from adapters.cli import questions
from adapters.cli.base import cli, dependencies, with_app
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App

NO_TOKEN = (
    "Telegram is not connected, so only the command line works. To connect it, get a token from @BotFather, and run "
    "`tapeline setup`, or set `token` under [telegram] in {}."
)


@cli.command()
def serve(context: typer.Context) -> None:
    """Run the service in the foreground."""
    run_service(context, on_terminal=questions.on_terminal())


@cli.command()
def worker(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="This machine's name. Default: its hostname.")
    ] = None,
) -> None:
    """Run agents in this machine's folders, for a bot that runs on another machine."""
    from adapters.app import config_file
    from adapters.app.config.fields import machine_name

    settings = config_file.load(home()).store
    if not settings.url:
        raise Refused(f"A worker needs the shared database. Set `url` under [store] in {home() / 'config.toml'}.")
    try:
        wanted = machine_name((name or settings.machine).strip().lower())
    except ValueError as error:
        raise Refused(f"--name: {error}.") from None
    if wanted != settings.machine:
        if settings.machine and _is_in_log(context):
            raise Refused(
                f"The log has this machine's folders under the name {settings.machine}. Leave out --name or, to leave "
                "them behind, change `machine` under [store]."
            )
        with service_lock(home()):
            config_file.save(home(), "store", "machine", wanted)
        os.environ.pop("TAPELINE_STORE__MACHINE", None)
    run_service(context, on_terminal=False, may_lead=False)


def run_service(context: typer.Context, *, on_terminal: bool, once: bool = False, may_lead: bool = True) -> None:
    """Runs the service until it is stopped. After /restart, it executes itself again in the same process.

    With `on_terminal`, it asks for a missing token and pairs the owner. With `once`, it ends when nothing is pending.
    Without `may_lead`, it never runs the bot or the scheduled jobs.
    """
    from adapters.app import config_file, service
    from adapters.app.queries import session_settings
    from adapters.app.system.logs import logger
    from adapters.app.usecases import pairing

    async def advise(app: "App") -> None:
        if not app.config.telegram.connected and may_lead:
            logger().warning(NO_TOKEN.format(app.home / "config.toml"))
        try:
            await app.engines.version(session_settings.default_engine(app))
        except Refused as refusal:
            logger().warning(str(refusal))
        if may_lead and app.config.telegram.connected and not (app.users or app.config.shared_settings.users):
            if on_terminal:
                await pairing.pair_owner(app)
            else:
                logger().warning("Nobody may use the bot yet. `tapeline pair` gives a link that makes you its owner.")

    async def work(app: "App") -> bool:
        leading = dependencies(context).leading(app.config) if may_lead else {}
        return await service.serve(app, dependencies(context).outside() | {"advice": advise}, leading, once=once)

    environment, told = dict(os.environ), ""
    with service_lock(home()):
        config = config_file.load(home())
        if on_terminal and not config.telegram.token and (token := questions.ask_for_token(context, config)):
            config_file.save(home(), "telegram", "token", token)
        while config.store.url and (home() / "mirror.db").exists() and (problem := _unreachable(context)):
            if problem != told:  # it has worked before, so the machine may only have woken before its network
                print(told := config.secrets().mask(problem), "Waiting for it.", file=sys.stderr, flush=True)
            time.sleep(1)
        again = with_app(context, work, verbose=True)
    if again:  # the same process, so that a terminal or a service manager goes on watching it
        sys.stdout.flush()
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def _is_in_log(context: typer.Context) -> bool:
    """Whether the log has sessions, folders or terminals under this machine's present name."""
    from domain.desk import DESK, Desk
    from domain.machine import NameTaken
    from domain.project import PROJECTS, Projects
    from projections import sessions

    async def look(app: "App") -> bool:
        places = [each.folder for each in sessions.latest(app.views)]
        places += [each.path for each in app.load(Projects, PROJECTS).known.values()]
        return not app.machine or app.machine in app.load(Desk, DESK).followed or any(map(app.is_local, places))

    try:
        return with_app(context, look)
    except NameTaken:  # the config was copied from another machine
        return False


def _unreachable(context: typer.Context) -> str:
    try:
        dependencies(context).store().close()
    except Unconfirmed as error:
        return str(error)
    return ""
