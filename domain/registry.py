"""Finds the class of an event by its stored name, among the modules of this package."""

from importlib import import_module
from pkgutil import iter_modules

import domain
from domain.event import TYPES, Event


def named(name: str) -> type[Event] | None:
    """Returns the event class with that stored name.

    To start quickly, it imports modules only until the name is found, the likeliest first.
    """
    for module in () if name in TYPES else sorted(_modules(), key=lambda each: not name.startswith(each)):
        import_module(f"domain.{module}")
        if name in TYPES:
            break
    return TYPES.get(name)


def every() -> dict[str, type[Event]]:
    for module in _modules():
        import_module(f"domain.{module}")
    return TYPES


def _modules() -> list[str]:
    return [each.name for each in iter_modules(domain.__path__)]
