import subprocess
import sys

CHECK = """
import adapters.telegram.lazy_aiogram
from aiogram import methods, types
from pydantic import BaseModel

exported = [getattr(package, name) for package in (types, methods) for name in package.__all__]
models = [each for each in exported if isinstance(each, type) and issubclass(each, BaseModel)]
assert len(models) > 400 and sum(model.__pydantic_complete__ for model in models) < 5
message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "text": "Hello"}
assert types.Update.model_validate({"update_id": 1, "message": message}).message.text == "Hello"
for model in models:
    model.model_rebuild()
    assert model.__pydantic_complete__, model

class Ours(BaseModel):
    number: int

assert Ours.__pydantic_complete__
"""


def test_aiograms_models_are_deferred_and_every_one_can_still_be_built():
    result = subprocess.run([sys.executable, "-P", "-c", CHECK], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
