"""The `tapeline` command. Importing a module adds its commands, and only as many are imported as it takes."""

from importlib import import_module

from adapters.cli.base import main, names

__all__ = ["load", "main"]

# Those that must start quickest come first.
MODULES = (
    *("queries", "replay", "events", "run", "serve", "maintenance", "sessions", "users", "projects"),
    *("automation", "inbox", "terminals", "follow", "engines", "daemon", "doctor"),
)


def load(wanted: list[str]) -> None:
    """`wanted` has the first word of the command line, if there is one."""
    for module in MODULES:
        import_module(f"{__name__}.{module}")
        if wanted == ["--version"] or (wanted and wanted[0] in names()):
            break
