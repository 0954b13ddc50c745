"""Codex answers requests in any order, which its real program shows only under load."""

import pytest

from adapters.app.config import Config
from adapters.app.engine_port import Spec, Survey
from adapters.engines.wire import wire_of
from tests.fuzz.damage import sample


@pytest.mark.parametrize("late", ["models", "skills"])
@pytest.mark.parametrize("fails", [False, True])
def test_the_catalog_waits_for_a_list_that_is_answered_after_the_thread(late, fails):
    wire = wire_of("codex")(Spec(engine="codex", folder="/home/pat/project", survey=True), Config())
    answers = {line.get("id"): line for line in sample("codex", "stream")}
    for key in ("initialize", "models", "skills", "config", "hooks", "thread"):
        if key != late:
            list(wire.hear(answers[key]))
    assert wire.say(Survey()) is None
    list(wire.hear({"id": late, "error": {"message": "No"}} if fails else answers[late]))
    assert wire.say(Survey())["id"] == "survey"
