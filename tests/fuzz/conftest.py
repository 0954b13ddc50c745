"""The application in this process, with a scratch home, no engine, no worker and no network."""

import asyncio

import pytest

from adapters.app.config.schema import Config
from adapters.wiring import Wiring
from domain.values import Refused
from tests.rig import ENGINES, OWNER
from tests.rig.agents import find


class NoPages:
    async def is_public(self, url):
        return False

    async def fetch(self, url, **_):
        raise Refused("There is no network.")


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def app(tmp_path, monkeypatch, run):
    for name in ("project", "bin"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/git").symlink_to(find("git"))
    (tmp_path / "project/README.md").write_text("A project.\n")
    for name, path in {"HOME": "", "TAPELINE_HOME": ".tapeline", "PATH": "bin"}.items():
        monkeypatch.setenv(name, str(tmp_path / path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(name, raising=False)
    settings = {"engine": ENGINES[0], "folder": str(tmp_path / "project"), "telegram": {"allowed_users": [OWNER]}}

    async def opened():
        return Wiring().app(Config.model_validate(settings))

    app = run(opened())
    app.pages = NoPages
    yield app
    assert not app.journal.log.verify(lambda position: None).fault
    run(app.close())
