"""The list of commands in `--help`: grouped by task, with each summary wrapped and never cut short."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup

# A command that is not named here is listed under "Other".
SECTIONS = {
    "Set up and run the service": ("setup", "serve", "daemon", "pair", "users", "telegram", "doctor", "info"),
    "Work with an agent": ("run", "reply", "approve", "inbox", "waiting", "show"),
    "Manage sessions and folders": (
        *("sessions", "threads", "new", "current", "switch", "fork", "rename", "archive", "unarchive", "delete"),
        "projects",
    ),
    "Continue your terminal sessions from Telegram": ("terminals", "away", "sync", "import"),
    "Automate": ("cron", "watch", "tasks", "follow"),
    "See what happened": ("search", "replay", "blame", "usage", "log", "why", "state", "export", "web", "rerun"),
    "Look after the log": ("verify", "backup", "restore", "forget", "rebuild"),
    "Connect other machines and programs": ("worker", "migrate", "mcp", "hermes", "opencode-settings"),
}


class CommandGroup(TyperGroup):
    """A group of commands whose help shows the whole first paragraph of each one's description."""

    def sections(self) -> dict[str, Iterable[str]]:
        """Returns the names of the commands under each heading."""
        return {"Commands": self.commands}

    # The arguments' classes are click's or typer's own, depending on the version of typer.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = {
            name: " ".join((command.help or "").partition("\n\n")[0].split())
            for name, command in self.commands.items()
            if not command.hidden
        }
        for heading, names in self.sections().items():
            if rows := [(name, summaries[name]) for name in names if name in summaries]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class TopLevelGroup(CommandGroup):
    """`tapeline` itself, whose commands are listed by task."""

    def sections(self) -> dict[str, Iterable[str]]:
        placed = {name for names in SECTIONS.values() for name in names}
        return {**SECTIONS, "Other": [name for name in self.commands if name not in placed]}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Puts the commands before the options, so that the help starts with `setup`."""
        self.format_commands(ctx, formatter)
        with formatter.section("Options"):
            formatter.write_dl([row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))])
