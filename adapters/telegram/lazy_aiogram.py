"""Imports aiogram without building its several hundred models, which takes 1.5 s and 100 MB.

The client sends and takes plain JSON, so it needs few of them. Import this module before any other part of aiogram.

While aiogram is imported, pydantic's `BaseModel` is patched for the whole process, and then restored. That rests on
internals of both libraries, and tests/contract/test_lazy_aiogram.py checks each of them.
"""

import gc
from typing import Any

from pydantic import BaseModel


def _import() -> None:
    postponed: dict[type[BaseModel], dict[str, Any]] = {}
    rebuild = vars(BaseModel)["model_rebuild"]

    def postpone(model: type[BaseModel], /, **options: Any) -> None:
        postponed[model] = options

    BaseModel.model_rebuild = classmethod(postpone)  # type: ignore[method-assign, assignment]
    BaseModel.model_config["defer_build"] = True
    gc.disable()
    try:
        import aiogram  # noqa: F401
    finally:
        gc.enable()
        del BaseModel.model_config["defer_build"]
        BaseModel.model_rebuild = rebuild  # type: ignore[method-assign]
    # aiogram's modules import one another's names only for type checkers, and pass them all to the rebuild.
    for model, options in postponed.items():
        model.__pydantic_parent_namespace__ = options.get("_types_namespace")


_import()
