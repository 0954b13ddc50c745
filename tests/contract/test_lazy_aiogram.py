"""What adapters/telegram/lazy_aiogram.py assumes of pydantic and aiogram. Each check needs a fresh process."""

import subprocess
import sys
from importlib.metadata import version

import pytest

START = """
import gc, inspect
from pydantic import BaseModel

config, rebuild = dict(BaseModel.model_config), vars(BaseModel).get("model_rebuild")

def load():
    import adapters.telegram.lazy_aiogram
    from aiogram import methods, types

    exported = [getattr(package, name) for package in (types, methods) for name in package.__all__]
    return [each for each in exported if isinstance(each, type) and issubclass(each, BaseModel)]
"""
ASSUMPTIONS = {
    "pydantic has the internals that are patched": """
assert isinstance(rebuild, classmethod) and "_types_namespace" in inspect.signature(BaseModel.model_rebuild).parameters
assert "defer_build" not in config and hasattr(BaseModel, "__pydantic_parent_namespace__")
""",
    "importing aiogram builds almost none of its models": """
models = load()
assert len(models) > 400 and sum(model.__pydantic_complete__ for model in models) < 5
""",
    "each of aiogram's models can still be built when it is needed": """
models = load()
from aiogram import types

message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "text": "Hello"}
assert types.Update.model_validate({"update_id": 1, "message": message}).message.text == "Hello"
for model in models:
    model.model_rebuild()
    assert model.__pydantic_complete__, model
""",
    "pydantic is as it was once aiogram is imported": """
load()
assert BaseModel.model_config == config and vars(BaseModel)["model_rebuild"] is rebuild and gc.isenabled()

class Ours(BaseModel):
    number: int

assert Ours.__pydantic_complete__
""",
}
ADVICE = """adapters/telegram/lazy_aiogram.py assumes that {assumption}.
With pydantic {pydantic} and aiogram {aiogram}, that no longer holds. Do one of these:
- Adapt that module to the library that changed (compare with requirements.lock).
- Keep that library below this version in pyproject.toml, and run `make lock`.
- If `python -X importtime -c "import aiogram"` is now fast by itself, delete the module, its import and this test.

{error}"""


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
def test_an_assumption_of_the_lazy_import_holds(assumption):
    script = START + ASSUMPTIONS[assumption]
    result = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    if result.returncode:
        versions = {name: version(name) for name in ("pydantic", "aiogram")}
        pytest.fail(ADVICE.format(assumption=assumption, error=result.stderr, **versions), pytrace=False)
