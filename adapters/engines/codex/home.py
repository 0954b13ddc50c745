"""Handles the person's Codex home: its login, and rules files that would let commands run without asking.

The app server cannot be told to skip rules. So if there are any, Codex gets a stand-in home of links to the real one,
with copies of the rules in which every "allow" asks.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

STRICT = """def asking_rule(pattern, decision = "allow", **rest):
    prefix_rule(pattern = pattern, decision = "forbidden" if decision == "forbidden" else "prompt", **rest)
"""
SHARED = ("sessions", "archived_sessions")  # made ahead, or Codex would make its own beside the links


def real(variables: Mapping[str, str]) -> Path:
    return Path(variables.get("CODEX_HOME") or Path(variables.get("HOME") or Path.home(), ".codex")).absolute()


def api_key(variables: Mapping[str, str]) -> str:
    """Returns the API key to log in with, since the app server reads none itself.

    OPENAI_API_KEY does not override an existing login, but CODEX_API_KEY does.
    """
    settings = real(variables) / "config.toml"
    keyring = settings.is_file() and re.search(rb"credentials_store\W+(keyring|auto)", settings.read_bytes())
    logged_in = keyring or settings.with_name("auth.json").exists()
    return variables.get("CODEX_API_KEY") or ("" if logged_in else variables.get("OPENAI_API_KEY", ""))


def without_allow_rules(real: Path, stand_in: Path) -> dict[str, str]:
    """Builds the stand-in home if there are rules, and returns the variables that point Codex at it.

    Codex stores paths under `stand_in`, so that folder must not be deleted.
    """
    if not (files := [each for each in sorted(real.glob("rules/*.rules")) if each.is_file()]):
        return {}
    (stand_in / "rules").mkdir(0o700, parents=True, exist_ok=True)
    for name in SHARED:
        (real / name).mkdir(exist_ok=True)
    for entry in real.iterdir():
        link = stand_in / entry.name
        if link.is_symlink() and link.readlink() != entry:
            link.unlink(missing_ok=True)
        if ".sqlite" not in entry.name:
            with suppress(FileExistsError):
                link.symlink_to(entry)
    for old in stand_in.glob("rules/*.rules"):
        if not (real / "rules" / old.name).is_file():
            old.unlink(missing_ok=True)
    for file in files:
        draft = stand_in / "rules" / token_hex(8)
        draft.write_bytes(STRICT.encode() + re.sub(rb"\bprefix_rule\b", b"asking_rule", file.read_bytes()))
        os.replace(draft, stand_in / "rules" / file.name)
    return {"CODEX_HOME": str(stand_in), "CODEX_SQLITE_HOME": str(real)}


def has_provider(environment: Mapping[str, str]) -> bool:
    """Whether Codex's config selects a provider other than OpenAI."""
    with suppress(OSError, ValueError):
        config = tomllib.loads((real(environment) / "config.toml").read_text())
        return bool(config.get("model_provider", "openai") != "openai")
    return False
