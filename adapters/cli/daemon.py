"""`tapeline daemon`: installs and controls the service under systemd or launchd."""

import os
import shlex
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path
from signal import SIGINT
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from adapters.app.ports.daemon import Daemon, Plan, Verb
from adapters.app.system import service_environment
from adapters.app.system.home import home, home_path, service_pid, service_runs
from adapters.cli.base import add_group, dependencies, with_app
from adapters.cli.serve import run_service
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App

daemon = add_group("daemon", "Run the service in the background, under systemd or launchd.")
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")]
Manager = Annotated[
    Literal["systemd", "launchd"] | None, typer.Option(help="The service manager. Default: this system's.")
]
# Python reads these as it starts, before the service can load the others.
IN_THE_UNIT = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
TIMEOUT_SECONDS = 30


def _daemon(context: typer.Context, manager: str | None = None) -> Daemon:
    state = home_path()
    own = state == Path("~/.tapeline").expanduser().resolve()
    environment = {name: os.environ[name] for name in IN_THE_UNIT if name in os.environ}
    environment |= {"PATH": service_environment.search_path(), "TAPELINE_HOME": str(state)}
    environment[service_environment.POINTER] = str(state / service_environment.FILE)
    name = "tapeline" if own else f"tapeline-{sha256(os.fsencode(state)).hexdigest()[:8]}"
    return dependencies(context).daemon(
        Plan(name, [os.path.abspath(sys.argv[0]), "daemon", "run"], environment, state), manager
    )


def _run_manager(system: Daemon, verb: Verb, dry_run: bool, *, must: bool = True) -> None:
    """Runs the service manager's commands for the verb. With `must`, a failure ends the command."""
    for command in system.commands(verb):
        if dry_run:
            print(f"Would run: {shlex.join(command)}")
            continue
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
            print(result.stdout, end="")
            status, printed = result.returncode, result.stderr.strip()
            advice = system.next_step(command, status, printed) if status else None
            failure = f"{printed or f'status {status}'}\n{advice}".strip() if advice is not None else ""
        except OSError as error:
            failure = str(error)
        if failure and must:
            raise Refused(
                f"`{shlex.join(command)}` failed: {failure}\nWithout a service manager, run `tapeline serve`."
            )


def _folders(context: typer.Context) -> list[str]:
    """Returns this machine's default folder and named folders."""
    from adapters.app import config_file
    from adapters.app.queries import session_settings
    from domain.place import parts
    from domain.project import PROJECTS, Projects

    async def look(app: "App") -> list[str]:
        named = [each.path for each in app.load(Projects, PROJECTS).known.values() if app.is_local(each.path)]
        return [session_settings.default_folder(app), *(parts(each)[1] for each in named)]

    if (home_path() / "log.db").exists():
        return with_app(context, look)
    config = config_file.load(home_path())
    return [os.path.realpath(each) for each in (config.folder, config.workspace) if each]


def _wait_for_service(*, running: bool) -> bool:
    """Waits for the service to start or to stop, and returns whether it did in time."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while service_runs(home()) != running and time.monotonic() < deadline:
        time.sleep(0.1)
    return service_runs(home()) == running


@daemon.command()
def run(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Do the work that is pending now, and exit.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Run the service without asking questions. This is what systemd or launchd starts."""
    service_environment.load()
    if dry_run:
        print(f"Would serve on {home_path()}.")
    else:
        run_service(context, on_terminal=False, once=once)


@daemon.command()
def install(context: typer.Context, dry_run: DryRun = False, manager: Manager = None) -> None:
    """Have the service start at login, with this shell's PATH and other variables."""
    system = _daemon(context, manager)
    if dry_run:
        print(f"Would write {system.path}:\n{system.definition()}")
    else:
        service_environment.save(home())
        system.path.parent.mkdir(parents=True, exist_ok=True)
        system.path.write_text(system.definition())
    _run_manager(system, "install", dry_run)
    file, names = home_path() / service_environment.FILE, ", ".join(service_environment.carried())
    print(f"The service gets this shell's PATH, and from {file}, which only you can read: {names or 'nothing more'}.")
    print("After you change one of them, run `tapeline daemon install` again, and restart the service.")
    for warning in (*service_environment.warnings(), *system.warnings(_folders(context))):
        print(warning)
    if not dry_run:
        print(f"Installed {system.path}. {system.advice}")


@daemon.command()
def uninstall(context: typer.Context, dry_run: DryRun = False, manager: Manager = None) -> None:
    """Stop the service, and remove it from systemd or launchd. The log and the config stay."""
    system = _daemon(context, manager)
    stop(context, dry_run, manager)
    _run_manager(system, "uninstall", dry_run, must=False)
    if not dry_run:
        system.path.unlink(missing_ok=True)
        (home() / service_environment.FILE).unlink(missing_ok=True)
    print(f"{'Would remove' if dry_run else 'Removed'} {system.path}.")


@daemon.command()
def start(context: typer.Context, dry_run: DryRun = False, manager: Manager = None) -> None:
    """Start the installed service."""
    system = _daemon(context, manager)
    if not dry_run and service_runs(home()):
        print("The service is already running.")
        return
    if not dry_run and not system.path.exists():
        raise Refused("The service is not installed. Run `tapeline daemon install` first, or use `tapeline serve`.")
    _run_manager(system, "start", dry_run)
    if not dry_run and not _wait_for_service(running=True):
        raise Refused("The service did not start. `tapeline daemon logs` says why.")
    print("" if dry_run else "The service is running.")


@daemon.command()
def stop(context: typer.Context, dry_run: DryRun = False, manager: Manager = None) -> None:
    """Stop the service, however it was started, and end its engines."""
    from adapters.app.workers.driver import release_engines
    from adapters.app.workers.idle_engines import Drivers
    from projections import sessions

    system = _daemon(context, manager)
    if dry_run or system.path.exists():
        _run_manager(system, "stop", dry_run, must=False)
    if dry_run:
        return
    if pid := service_pid(home()):
        os.kill(pid, SIGINT)
    if not _wait_for_service(running=False):
        raise Refused(f"The service (process {pid}) has not stopped in {TIMEOUT_SECONDS} s. Kill it: nothing is lost.")
    with_app(context, lambda app: release_engines(app, sessions.launches(app.views), even_busy=True))
    with_app(context, lambda app: Drivers(app).sweep())
    print("The service and its engines are stopped.")


@daemon.command()
def status(context: typer.Context, dry_run: DryRun = False, manager: Manager = None) -> None:
    """Say whether the service runs. The exit status is 3 if it does not."""
    system, pid = _daemon(context, manager), service_pid(home())
    print(f"Running, as process {pid}." if pid else "Not running.")
    print(f"Installed as {system.path}." if system.path.exists() else "Not installed.")
    if dry_run or system.path.exists():
        _run_manager(system, "status", dry_run, must=False)
    raise typer.Exit(0 if pid or dry_run else 3)


@daemon.command()
def logs(
    context: typer.Context,
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="Show this many of the last lines.")] = 100,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines.")] = False,
    dry_run: DryRun = False,
    manager: Manager = None,
) -> None:
    """Show the service log."""
    command = _daemon(context, manager).logs(lines, follow)
    if dry_run:
        print(f"Would run: {shlex.join(command)}")
    else:
        raise typer.Exit(subprocess.run(command).returncode)
