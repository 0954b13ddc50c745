"""/start and /help: the welcome, and the help pages that are made from the command table."""

from typing import get_args

from adapters.app.chat.dispatch import TABLE, Command, Group, Request, command, listed
from adapters.app.chat.keyboards import grid
from domain.message import Message, bold, button, code, message
from domain.values import Refused

GROUPS: tuple[Group, ...] = get_args(Group)


@command(
    "start",
    "Service",
    "Show the welcome message",
    usage="[pairing code]",
    example="/start",
    details="The link from `tapeline pair` adds the pairing code for you.",
)
def start(request: Request) -> Message:
    session = request.peek()
    return message(
        f"Tapeline is ready. Send a message, and {session.engine} works on it in {session.place}.",
        "To work in your own repository, send its path:",
        code("/add ~/code/site"),
        "Then say what you want done, as text, a photo, a file or a voice note. "
        "/diff shows what changed, /undo takes it back, and /help lists the commands.",
        buttons=[[button("Add my repository", "/add"), button("Help", "/help")]],
    )


@command("help", "Service", "List or explain commands", usage="[command]", example="/help diff", in_menu=True)
def help_(request: Request) -> Message:
    if not request.args:
        return _overview()
    name = request.args.split()[0].lower().removeprefix("/")
    if (entry := TABLE.get(name)) and entry.group:
        return _explanation(entry)
    if name.title() in GROUPS:
        return _group_page(name.title())
    raise Refused(f"There is no command /{name[:40]}. /help lists them all.")


@command("help_group")
def help_group(request: Request) -> Message:
    """Shows the commands of the group whose button was tapped."""
    return _group_page(request.args)


def _overview() -> Message:
    everyday = [_summary(each) for group in GROUPS for each in listed() if each.in_menu and each.group == group]
    return message(
        "\n".join(everyday),
        "/help diff explains one command. For the rest, tap a group.",
        buttons=grid([button(group, f"/help_group {group}") for group in GROUPS]),
    )


def _group_page(group: str) -> Message:
    summaries = [_summary(each) for each in listed() if each.group == group]
    return message(bold(group), "\n".join(summaries), buttons=[[button("‹ Back", "/help")]])


def _summary(entry: Command) -> str:
    return f"/{entry.name} · {entry.summary}"


def _explanation(entry: Command) -> Message:
    aliases = ", ".join(f"/{name}" for name in entry.aliases)
    return message(
        f"/{entry.name} {entry.usage}".strip(),
        f"{entry.summary}. {entry.details}".strip(),
        f"Also: {aliases}" if aliases else "",
        *(("Example:", code(entry.example)) if entry.example else ()),
    )
