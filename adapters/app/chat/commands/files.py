"""Commands that look at the folder or run a program in it, with no model: /ls, /read, /find, /shell and others."""

import asyncio
import os
import shutil
from asyncio import to_thread
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from adapters.app.chat.dispatch import Request, command
from adapters.app.system.subprocesses import run_program
from adapters.app.usecases import attachments
from domain import operation
from domain.message import Message, output
from domain.operation import Operation, RunCommand
from domain.typed import shell_line, unquoted
from domain.values import Refused

CTAGS_SECONDS = 30
TAGGED_AT_ONCE = 1_000  # files


def _inside(request: Request, typed: str) -> Path:
    """Resolves a typed path, and refuses it unless it is readable and inside the session's folder."""
    folder = request.local().folder
    try:
        path = Path(os.path.realpath(os.path.join(folder, os.path.expanduser(typed.strip("'\"`“”")))))
    except ValueError:
        raise Refused("That is not a valid path.") from None
    if not path.is_relative_to(folder) or path.is_relative_to(request.app.home):
        raise Refused(f"{typed[:200]} lies outside {folder}, or belongs to Tapeline itself.")
    if not os.path.exists(path):
        raise Refused(f"There is no {typed[:200] or folder}. /find looks for files by name.")
    if not os.access(path, os.R_OK):
        raise Refused(f"{typed[:200]} cannot be read. Check its permissions.")
    return path


@command("ls", "Folders", "List a folder", usage="[path]", example="/ls src")
def ls(request: Request) -> Message:
    path = _inside(request, request.args)
    if not path.is_dir():
        return output(f"{path.name}  {path.stat().st_size:,} bytes", "ls.txt")
    with os.scandir(path) as found:
        entries = sorted((not each.is_dir(follow_symlinks=False), each.name.casefold(), each.name) for each in found)
    return output("\n".join(name if is_file else f"{name}/" for is_file, _, name in entries) or "(empty)", "ls.txt")


@command("read", "Folders", "Show a file", usage="PATH", example="/read src/app.py", asks="Which file?")
async def read(request: Request) -> Message | str:
    if (path := _inside(request, request.args)).is_dir():
        return ls(request)
    if path.is_file() and not path.stat().st_size:
        return "The file is empty."
    try:
        file = await to_thread(attachments.read, path)
        shown = output(text, file.name, path.suffix[1:]) if (text := attachments.text_of(file.data)) else None
        if shown and not shown.files:
            return shown
        return Message(files=(await to_thread(attachments.check_outgoing, file, request.app.secrets),))
    except ValueError as error:
        raise Refused(f"{path.name} cannot be sent: {error}.") from None


@command(
    "find",
    "Folders",
    "Find files by name",
    usage="PART or *.GLOB",
    example="/find *.test.ts",
    asks="Which file? Send part of its name, or a pattern such as *.py.",
)
async def find(request: Request) -> Message | str:
    pattern = unquoted(request.args).casefold()
    paths = await to_thread(request.app.git().files, request.local().folder)
    if any(mark in pattern for mark in "*?["):
        found = [each for each in paths if any(fnmatchcase(each.casefold(), start + pattern) for start in ("", "*/"))]
    else:
        found = [each for each in paths if pattern in each.casefold()]
    return output("\n".join(found), "found.txt") if found else "No file has such a name. Ignored files are left out."


@command(
    "search",
    "Folders",
    "Search inside the files",
    usage="REGEX",
    example="/search TODO|FIXME",
    asks="What should I search the files for? Send a regular expression.",
)
async def search(request: Request) -> Message | str:
    found = await to_thread(request.app.git().search, request.local().folder, unquoted(request.args))
    return (
        output(found.decode(errors="replace"), "found.txt") if found else "Nothing matches. Ignored files are left out."
    )


@command(
    "symbols",
    "Folders",
    "Find definitions, through ctags",
    usage="PART",
    example="/symbols parse",
    asks="Which function, class or other definition? Send part of its name.",
)
async def symbols(request: Request) -> Message | str:
    folder = request.local().folder
    if not shutil.which("ctags"):
        raise Refused("/symbols needs Universal Ctags on PATH. Install it, or use /search.")
    paths = [f"./{each}" for each in await to_thread(request.app.git().files, folder) if "\n" not in each]
    if len(paths) > TAGGED_AT_ONCE:
        request.run_in_background(f"Looking through {len(paths):,} files…")
    words = ["ctags", "--options=NONE", "--links=no", "--sort=no", "-x", "--_xformat=%N\t%K\t%F:%n", "-L", "-"]
    try:
        async with asyncio.timeout(CTAGS_SECONDS):
            status, printed, _ = await run_program(*words, feed=os.fsencode("\n".join(paths)), folder=folder)
    except TimeoutError:
        raise Refused(f"ctags took more than {CTAGS_SECONDS} s. Use /search instead.") from None
    if status:
        raise Refused("This ctags is not Universal Ctags, which /symbols needs. Install that, or use /search.")
    part, lines = unquoted(request.args).casefold(), printed.splitlines()
    named = [line for line in lines if part in line.partition("\t")[0].casefold()]
    found = [line.replace("\t", "  ").replace("  ./", "  ") for line in named]
    return output("\n".join(found), "symbols.txt") if found else "No definition has such a name."


@command(
    "shell",
    "Folders",
    "Run a shell command in the folder",
    usage="COMMAND",
    example="/shell npm test",
    details="It runs at once, with no agent and no approval.",
    asks="Which command?",
)
def shell(request: Request) -> None:
    request.app.secrets.refuse_altered(line := shell_line(request.args), "The command was not run")
    request.start_operation(RunCommand(command=line))


@command("git", "Folders", "Show git's status, or run git", usage="[arguments]", example="/git log --oneline -5")
def git(request: Request) -> None:
    shell(replace(request, args=f"git --no-pager {request.args or 'status --short --branch'}"))


@command("stop_chore")
def stop_operation(request: Request) -> None:
    """Stops a /shell command, a clone or another operation. Sent buttons hold this command's name."""
    if not request.change.do(operation.stop, Operation(request.args)):
        raise Refused("That is already over.")
