"""Collects the `VIEW` of each module in this package. `sessions` is updated first, so the others may read it."""

from importlib import import_module
from pkgutil import iter_modules

import projections
from projections.view import View

_NAMES = dict.fromkeys(["sessions", *(module.name for module in iter_modules(projections.__path__))])
VIEWS: list[View] = [import_module(f"projections.{name}").VIEW for name in _NAMES if name not in ("registry", "view")]
