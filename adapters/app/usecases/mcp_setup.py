"""Handles `/mcp add`. Any of its words may be a credential, so they go to config.toml before the message is stored."""

import re
from typing import Any

from pydantic import ValidationError

from adapters.app import config_file
from adapters.app.config.schema import SERVER_NAME, Config, server_name
from adapters.app.core.app import App
from adapters.app.queries import mcp_servers
from adapters.app.system.masking import MASK
from domain.typed import with_hyphens
from domain.values import Refused

USAGE = (
    "/mcp add NAME local [KEY=value] COMMAND...\n/mcp add NAME remote URL [Header: value]\n"
    "/mcp add github TOKEN, /mcp add filesystem PATH...\n/mcp connect NAME, /mcp off NAME, /mcp remove NAME"
)
ADDING = ("add", "on", "connect", "enable")
REFUSED = "refused"  # an invalid command is stored as this verb and the reason
LINE = re.compile(r"\s*(?P<command>/mcp(?:@(?P<bot>\w+))?)\s+(?P<words>\S.*)", re.IGNORECASE | re.DOTALL)
HARMLESS = re.compile(r"[a-z]{1,12}(\s+[\w-]{1,24})?\s*", re.IGNORECASE)
HEADER = re.compile(r"(?:^|(?<!\bbearer)(?<!\bbasic)\s)(?:(?:-H|--header)\s)?([a-z][\w-]*):(?!//)\s*", re.IGNORECASE)
WORD = re.compile(
    r"""(?P<name>[\w\u2013\u2014-]+=)?
    (?: ["“”„](?P<double>.*?)["“”](?!\S) | ['\u2018\u2019](?P<single>.*?)['\u2018\u2019](?!\S) | (?P<bare>\S+) )""",
    re.DOTALL | re.VERBOSE,
)


def may_hold_secrets(text: str) -> bool:
    return bool((line := LINE.fullmatch(text)) and not HARMLESS.fullmatch(line["words"]))


def save_and_redact(app: App, text: str, bot: str) -> str:
    """Saves the server, and returns a command without credentials to store in place of the typed one."""
    line = LINE.fullmatch(text)
    assert line
    if line["bot"] and line["bot"].lower() != bot.lower():
        return f"{line['command']} {MASK}"
    try:
        verb, name, *words = _words(line["words"].replace("\u00a0", " "))
    except ValueError:
        return f"/mcp {REFUSED} A quote is not closed, or the name is missing."
    try:
        if verb.lower() not in ADDING:
            raise Refused("Only add takes more than a name.")
        save(app, name := server_name(name), _table(name, words))
    except Refused as refusal:
        return f"/mcp {REFUSED} {refusal}"
    return f"/mcp added {name}"


def _words(line: str) -> list[str]:
    """Splits a line into words. Quotes count only around a whole word or value, since passwords may contain them."""
    words = list(WORD.finditer(line))
    if any((word["bare"] or "").startswith(tuple("'\"“„\u2018")) for word in words):
        raise ValueError("a quote is not closed")
    return [_word(word) for word in words]


def _word(found: re.Match[str]) -> str:
    if found["bare"]:
        return with_hyphens(found[0])
    return with_hyphens(found["name"] or "") + (found["double"] or found["single"] or "")


def _table(name: str, words: list[str]) -> dict[str, Any]:
    kind, rest = (words or [""])[0].lower(), words[1:]
    if kind == "local":
        count = next((at for at, word in enumerate(rest) if not re.match(r"\w+=", word)), len(rest))
        if not rest[count:]:
            raise Refused("The command is missing.")
        variables = dict(word.split("=", 1) for word in rest[:count])
        return {"command": rest[count:]} | ({"env": variables} if variables else {})
    if kind == "remote" and rest:
        before, *pairs = HEADER.split(" ".join(rest[1:]))
        if before:
            raise Refused("After the address, write each header like Authorization: Bearer TOKEN.")
        return {"url": rest[0]} | ({"headers": dict(zip(pairs[::2], pairs[1::2], strict=True))} if pairs else {})
    if name == "filesystem":
        return {"paths": words}
    if name in ("github", "context7") and len(words) == 1:
        return {"token": words[0]}
    raise Refused("After the name, say local and a command, or remote and an address.")


def save(app: App, name: str, table: dict[str, Any] | None) -> None:
    """Writes a server to config.toml, or removes it for None. A refusal repeats nothing that was typed."""
    if not re.fullmatch(SERVER_NAME, name):
        raise Refused("A name has up to 24 letters, digits and single underscores, and does not start with tapeline.")
    try:
        if table is not None:
            Config.model_validate({"mcp": {name: table}})
        config_file.load(app.home)
        config_file.save(app.home, "mcp", name, table)
    except ValidationError as error:
        raise Refused(f"{name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    except OSError as error:
        raise Refused(f"config.toml cannot be written: {error.strerror}.") from None
    known = mcp_servers.configured(app)  # which adds its credentials to the secrets
    if table is None and name in known:
        raise Refused(f"{name} is set by a TAPELINE_MCP__ variable. Remove that where Tapeline is started.")


def switch(app: App, name: str, enabled: bool) -> None:
    if name not in mcp_servers.configured(app) and name not in mcp_servers.PRESETS:
        raise Refused(f"There is no server {name!r}. /mcp lists them.")
    saved = config_file.stored(app.home, "mcp", name)
    save(app, name, (saved if isinstance(saved, dict) else {}) | {"enabled": enabled})
