"""Orders and failures in Codex's handshake that its real program shows only under load."""

import pytest

from adapters.app.config import Config
from adapters.app.engine_port import Ask, Spec, Survey
from adapters.engines.wire import wire_of
from tests.fuzz.damage import sample

ANSWERS = {line.get("id"): line for line in sample("codex", "stream")}


def hear(wire, *keys):
    for key in keys:
        list(wire.hear(ANSWERS[key]))


@pytest.fixture
def wire():
    return wire_of("codex")(Spec(engine="codex", folder="/home/pat/project"), Config())


@pytest.mark.parametrize("early, late", [("skills", "models"), ("models", "skills")])
@pytest.mark.parametrize("fails", [False, True])
def test_the_catalog_waits_for_a_list_that_is_answered_after_the_thread(wire, early, late, fails):
    hear(wire, "initialize", "config", "login", "hooks", early, "thread")
    assert wire.say(Survey()) is None
    list(wire.hear({"id": late, "error": {"message": "No"}} if fails else ANSWERS[late]))
    assert wire.say(Survey())["id"] == "survey"


def test_no_list_is_asked_for_until_the_login_is_done(wire):
    wire.settings = Config.model_validate({"codex": {"env": {"CODEX_API_KEY": "dummy"}}}).codex
    hear(wire, "initialize", "config")
    assert "login" in wire.own and not {"models", "skills", "hooks"} & wire.own.keys()
    hear(wire, "login")
    assert {"models", "skills", "hooks"} <= wire.own.keys()


def test_no_thread_starts_when_the_hooks_could_not_be_listed(wire):
    hear(wire, "initialize", "config", "login")
    list(wire.hear({"id": "hooks", "result": {"data": [{"hooks": [], "errors": [{"message": "Revoked"}]}]}}))
    finished, _ = wire.hear({"id": wire.say(Ask("turn", "Go"))["id"], "result": {}})
    assert "thread" not in wire.own and finished.outcome == "failed" and "Revoked" in finished.error
