"""The `tapeline` command. Importing a module adds its commands, and only as many are imported as needed."""

from importlib import import_module

from adapters.cli.base import main, names

__all__ = ["load", "main"]

# Those that must start quickest come first.
MODULES = (
    *("queries", "replay", "events", "run", "serve", "maintenance", "sessions", "users", "projects"),
    *("automation", "inbox", "terminals", "follow", "engines", "daemon", "doctor"),
)


def load(wanted: list[str]) -> None:
    """Imports modules until the wanted command is known. `wanted` has the command line's first word, if any."""
    for module in MODULES:
        import_module(f"{__name__}.{module}")
        if wanted == ["--version"] or (wanted and wanted[0] in names()):
            break
