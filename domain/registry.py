"""Every event that the log may hold: those of this package's modules. A stored name is only ever looked up here."""

from importlib import import_module
from pkgutil import iter_modules

import domain
from domain.event import TYPES, Event


def named(name: str) -> type[Event] | None:
    """Most commands meet few types, so modules are loaded only until it is found, the likeliest first."""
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
