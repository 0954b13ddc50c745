"""Orders and failures in Codex's handshake that its real program shows only under load."""

import pytest

from adapters.app.config.schema import Config
from adapters.app.ports.engines import GetCatalog, LaunchSpec, SendPrompt
from adapters.engines.protocol import protocol_of
from tests.fuzz.damage import sample

ANSWERS = {line.get("id"): line for line in sample("codex", "stream")}


def hear(protocol, *keys):
    for key in keys:
        list(protocol.parse(ANSWERS[key]))


@pytest.fixture
def protocol():
    return protocol_of("codex")(LaunchSpec(engine="codex", folder="/home/pat/project"), Config())


@pytest.mark.parametrize("early, late", [("skills", "models"), ("models", "skills")])
@pytest.mark.parametrize("fails", [False, True])
def test_the_catalog_waits_for_a_list_that_is_answered_after_the_thread(protocol, early, late, fails):
    hear(protocol, "initialize", "config", "login", "hooks", early, "thread")
    assert protocol.encode(GetCatalog()) is None
    list(protocol.parse({"id": late, "error": {"message": "No"}} if fails else ANSWERS[late]))
    assert protocol.encode(GetCatalog())["id"] == "survey"


def test_no_list_is_asked_for_until_the_login_is_done(protocol):
    protocol.settings = Config.model_validate({"codex": {"env": {"CODEX_API_KEY": "dummy"}}}).codex
    hear(protocol, "initialize", "config")
    assert "login" in protocol.own and not {"models", "skills", "hooks"} & protocol.own.keys()
    hear(protocol, "login")
    assert {"models", "skills", "hooks"} <= protocol.own.keys()


def test_no_thread_starts_when_the_hooks_could_not_be_listed(protocol):
    hear(protocol, "initialize", "config", "login")
    list(protocol.parse({"id": "hooks", "result": {"data": [{"hooks": [], "errors": [{"message": "Revoked"}]}]}}))
    finished, _ = protocol.parse({"id": protocol.encode(SendPrompt("turn", "Go"))["id"], "result": {}})
    assert "thread" not in protocol.own and finished.outcome == "failed" and "Revoked" in finished.error
