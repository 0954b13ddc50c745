"""The pinned agent programs, and settings that point each at the scripted model and at nothing else."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import tomlkit

from tests.rig import disks

ENGINES = ("claude", "codex", "opencode", "pi")
ROOT = Path(__file__).resolve().parents[2]
AGENTS = ROOT / "tests/agents/node_modules/.bin"
OLDEST = ROOT / "tests/agents/oldest/node_modules/.bin"  # where the oldest accepted release is another
RUNTIME = ROOT / ".tools/runtime/bin"
NODE_FOR_PI = (22, 19)


def link_programs(folder, engines):
    """Fill the folder that leads a stage's PATH. A test removes a link to see a program missing."""
    folder.mkdir(parents=True)
    found = {name: AGENTS / name for name in engines} | {name: find(name) for name in ("node", "rg", "git")}
    for name, program in found.items():
        if program and Path(program).exists():
            (folder / name).symlink_to(program)


def link_oldest(folder, engine):
    (folder / engine).unlink()
    (folder / engine).symlink_to(OLDEST / engine)


def system_path():
    """The system's folders, apart from any that would offer an agent other than the pinned ones."""
    return [folder for folder in ("/usr/bin", "/bin") if not any(Path(folder, name).exists() for name in ENGINES)]


def find(program):
    return shutil.which(program, path=os.pathsep.join([str(RUNTIME), os.environ["PATH"]]))


def are_installed():
    return bool(find("node")) and all((AGENTS / name).exists() for name in ENGINES)


@functools.cache
def missing(program):
    """Why an engine or a system program cannot run here, or "" if it can."""
    if program == "oldest":
        return "" if OLDEST.exists() else "the oldest releases of the agents are not installed; .ci/run installs them"
    if program == "disks":
        return disks.missing()
    if program not in ENGINES:
        return "" if find(program) else f"{program} is not installed; .ci/run installs it"
    if program == "pi":
        version = subprocess.check_output([find("node"), "--version"], text=True).strip()
        if tuple(map(int, version.lstrip("v").split(".")[:2])) < NODE_FOR_PI:
            return f"Pi needs Node 22.19 or later, and this is {version}; .ci/run installs one"
    return ""


def environment(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "sk-ant-dummy-key-for-the-scripted-model",
        "OPENAI_API_KEY": "sk-dummy-key-for-the-scripted-model",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
        "PI_OFFLINE": "1",
    }


def settings(url):
    """Each engine's own settings files, by path under HOME. OpenCode and Pi get a second model, for text only."""
    codex = {
        "model": "gpt-5.5",  # the one bundled model that is offered apply_patch and a plain shell tool
        "model_provider": "loopback",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False, "apps": False, "daemon_updates": False},
        "model_providers": {"loopback": {"name": "loopback", "base_url": f"{url}/v1", "wire_api": "responses"}},
    }
    seeing = {"reasoning": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
    opencode_provider = {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"scripted": seeing, "text-only": {}},
    }
    opencode = {
        "model": "loopback/scripted",
        "small_model": "loopback/scripted",
        "enabled_providers": ["loopback"],
        "provider": {"loopback": opencode_provider},
    }
    pi_models = [{"id": "scripted", "reasoning": True, "input": ["text", "image"]}, {"id": "text-only"}]
    pi_provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy", "models": pi_models}
    pi = {"defaultProvider": "loopback", "defaultModel": "scripted", "retry": {"baseDelayMs": 50}}
    return {
        ".claude.json": json.dumps({"hasCompletedOnboarding": True}),
        ".codex/config.toml": tomlkit.dumps(codex),
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".pi/agent/models.json": json.dumps({"providers": {"loopback": pi_provider}}),
        ".pi/agent/settings.json": json.dumps(pi),
    }
