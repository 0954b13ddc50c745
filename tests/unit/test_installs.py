"""An engine that is too old gets the advice that fits its install."""

import json

import pytest

from adapters.app.config.schema import ENGINES
from adapters.engines.installs import how_to_update
from adapters.engines.protocol import protocol_of
from tests.rig.agents import ROOT


@pytest.mark.parametrize(
    ("engine", "path", "advice"),
    [
        ("claude", "opt/homebrew/Caskroom/claude-code/2.1.9/claude", "brew upgrade --cask claude-code"),
        ("opencode", "opt/homebrew/Cellar/opencode/1.0.0/libexec/node_modules/opencode", "brew upgrade opencode"),
        ("codex", "opt/homebrew/lib/node_modules/@openai/codex/bin/codex.js", "npm install -g @openai/codex@latest"),
        ("codex", "me/.bun/install/global/node_modules/@openai/codex/codex.js", "bun add -g @openai/codex@latest"),
        ("claude", "me/.local/share/claude/versions/2.1.9", "`claude update`"),
        ("opencode", "me/.opencode/bin/opencode", "`opencode upgrade`"),
        ("pi", "nix/store/abc-pi/bin/pi", "bin/pi in the way that you installed it"),
    ],
)
def test_the_advice_follows_the_programs_real_path(tmp_path, engine, path, advice):
    (link := tmp_path / engine).symlink_to(tmp_path / path)
    assert advice in how_to_update(protocol_of(engine), str(link))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_oldest_accepted_release_is_one_that_the_tests_install(engine):
    pinned, oldest = (json.loads((ROOT / f"tests/agents/{each}package.json").read_text()) for each in ("", "oldest/"))
    protocol = protocol_of(engine)
    assert (pinned["dependencies"] | oldest["dependencies"])[protocol.PACKAGE] == ".".join(map(str, protocol.OLDEST))
