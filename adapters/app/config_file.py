"""Reads the settings from `config.toml` and the environment, and writes one back."""

import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from adapters.app.config.schema import Config, McpConfig, Section, StoreConfig, server_name
from adapters.app.system.home import write_durably
from adapters.app.system.masking import BOT_TOKEN, MASK
from domain.values import Refused

PREFIX = "TAPELINE_"
SECTIONS = {
    name: field.annotation
    for name, field in Config.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}


def load(home: Path) -> Config:
    path = home / "config.toml"
    try:
        values = _lowered(tomllib.loads(path.read_text("utf-8-sig"))) if path.exists() else {}
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Each line is key = value, with text in straight quotes: engine = "claude".'
        raise Refused(BOT_TOKEN.sub(MASK, f"{path} is not valid TOML: {error}. {hint}")) from None
    sources = _add_environment(values)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        lines = (f"{sources.get(each['loc'][:2], path)}: {_explained(each)}" for each in error.errors())
        raise Refused(BOT_TOKEN.sub(MASK, "\n".join(lines))) from None


def stored(home: Path, section: str, key: str) -> object:
    """Returns a setting as it is written in the file, without defaults or environment variables."""
    load(home)  # raises a clear error if the file is broken
    path = home / "config.toml"
    values = _lowered(tomllib.loads(path.read_text("utf-8-sig"))) if path.exists() else {}
    return next((value for name, value in values.get(section, {}).items() if server_name(name) == key), None)


def save(home: Path, section: str, key: str, value: object) -> None:
    """Writes one setting, and keeps the file's comments and layout.

    An empty section means the top level, and a value of None removes the key.
    """
    import tomlkit

    path = (home / "config.toml").resolve()
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    heading = next((name for name in document if name.lower() == section), section)
    table = document.setdefault(heading, {}) if section else document
    spelled = next((name for name in table if name.lower().replace("-", "_") == key), key)
    if isinstance(value, dict) and isinstance(table.get(spelled), dict):
        for name in set(table[spelled]) - set(value):
            del table[spelled][name]
        table[spelled].update({name: each for name, each in value.items() if table[spelled].get(name) != each})
    else:
        if value is None or isinstance(value, dict):  # a table cannot stand where a plain key stood
            table.pop(spelled, None)
        if value is not None:
            table[spelled] = value
    if section and not table:  # an empty section may not be written out, which the check below takes for a change
        del document[heading]
    # A new heading among dotted keys would take the lines below it for its own.
    if tomllib.loads(text := tomlkit.dumps(document)) != document.unwrap():
        raise Refused(f"{path} was left as it is. Move its {heading}.… lines to the end, under [{heading}].")
    write_durably(path, text.encode())


def machine(home: Path, settings: StoreConfig) -> str:
    """Returns this machine's name. The default, the host name, is saved at first use since it can change."""
    if settings.machine:
        return settings.machine
    name = re.sub(r"[^a-z0-9_-]", "", os.uname().nodename.lower().partition(".")[0]).lstrip("_-")[:63] or "machine"
    save(home, "store", "machine", name)
    return name


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    """Normalizes the keys of the top level and the sections.

    Deeper ones, such as those under `env`, keep their case.
    """
    return {
        key.strip().lower().replace("-", "_"): _lowered(value)
        if key.lower() in SECTIONS and isinstance(value, dict)
        else value
        for key, value in table.items()
    }


def _add_environment(values: dict[str, Any]) -> dict[tuple[int | str, ...], str]:
    sources: dict[tuple[int | str, ...], str] = {}
    for name, value in os.environ.items():
        first, *rest = name.removeprefix(PREFIX).split("__", 2)
        if not name.startswith(PREFIX) or first.lower() not in Config.model_fields:
            continue
        *tables, key = path = (first.lower(), *(part.lower() for part in rest[:1]), *rest[1:])
        table = values
        for part in tables:
            if not isinstance(table.get(part), dict):
                table[part] = {}
            table = table[part]
        table[key], sources[path[:2]] = value, name
    return sources


def _explained(error: ErrorDetails) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    key = ".".join(names)
    if error["type"] == "model_type":
        return f"{key}: expected a section, which starts with the line [{key}]"
    if error["type"] != "extra_forbidden":
        return f"{key}: " + error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if names[0] == "mcp":
        return f"{key}: no such key. There are: {', '.join(McpConfig.model_fields)}."
    known = list(SECTIONS.get(names[0], Config).model_fields)
    homes = [f"under [{name}]" for name, section in SECTIONS.items() if names[-1] in section.model_fields]
    if names[-1] in Config.model_fields:
        homes = ["at the top, before any [section]"]
    if homes:
        return f"{key}: this key belongs {' or '.join(homes)}"
    close = get_close_matches(names[-1], known, n=1)
    return f"{key}: no such key. " + (f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}.")
