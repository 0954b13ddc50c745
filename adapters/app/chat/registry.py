"""Imports every module of commands, so that the command table is complete for whoever imports this one."""

from importlib import import_module
from pkgutil import iter_modules

from adapters.app.chat import commands
from adapters.app.chat.dispatch import COMMAND, Request, listed, run

__all__ = ["COMMAND", "Request", "listed", "run"]

for module in iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{module.name}")
