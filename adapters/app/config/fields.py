"""Parses and validates the forms in which people may write a setting."""

import os
import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from adapters.app.system.masking import BOT_TOKEN
from domain.machine import NAME
from domain.policy import parse_rule


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return [item for part in value.strip().strip("[]").split(",") if (item := part.strip(" '\""))]
    return [value] if isinstance(value, int) else value


def _arguments(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _folder(value: str) -> str:
    if not os.path.isabs(path := os.path.expandvars(os.path.expanduser(value))):
        raise ValueError("expected a path that starts with / or ~")
    return path


def _address(value: str) -> str:
    if value and not re.match(r"https?://[^/\s]+\S*$", value, re.IGNORECASE):
        raise ValueError("expected an address that starts with http:// or https://")
    return value.rstrip("/")


def proxy_address(value: str) -> str:
    scheme, _, rest = value.partition("://")
    if value and (scheme.lower() not in ("http", "socks4", "socks5", "socks5h") or not re.search(r":\d+/?$", rest)):
        raise ValueError("expected http://HOST:PORT or socks5://HOST:PORT, with USER:PASSWORD@ if it needs them")
    return value and f"{scheme.lower().removesuffix('h')}://{rest}"


def _webhook_secret(value: str) -> str:
    if value and not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", value):
        raise ValueError("expected up to 256 letters, digits, dashes or underscores")
    return value


def _rule(entry: str) -> str:
    parse_rule(entry)
    return entry


def database_url(value: str) -> str:
    scheme, _, rest = value.strip().partition("://")
    if value and (scheme.lower().partition("+")[0] not in ("postgresql", "postgres") or re.search(r"\s", rest)):
        raise ValueError("expected postgresql://USER:PASSWORD@HOST/DATABASE")
    if not re.fullmatch(r"([^@/?#\[\]]*@)?[\w.%:,\[\]-]*(/[^@#?]*)?(\?[^#]*)?", rest):
        raise ValueError("expected a password whose @ / ? # [ ] are written as %40 %2F %3F %23 %5B %5D")
    return value and f"postgresql://{rest}"


def machine_name(value: str) -> str:
    if value and not re.fullmatch(NAME, value):
        raise ValueError("expected a name of up to 63 letters, digits, dots and dashes")
    return value


def bot_token(text: str) -> str:
    """Extracts the bot token from text, since people paste BotFather's whole message."""
    found = set(BOT_TOKEN.findall(text))
    if text.strip() and len(found) != 1:
        raise ValueError("expected one token from @BotFather: digits, a colon, then about 35 letters")
    return found.pop() if found else ""


Word = BeforeValidator(_word)
Items = BeforeValidator(_items)
Arguments = Annotated[tuple[str, ...], BeforeValidator(_arguments)]
Address = Annotated[str, AfterValidator(_address)]
Path = Annotated[str, AfterValidator(_folder)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Port = Annotated[int, Field(ge=0, le=65535)]
Proxy = Annotated[str, AfterValidator(proxy_address)]
WebhookSecret = Annotated[str, AfterValidator(_webhook_secret)]
Token = Annotated[str, AfterValidator(bot_token)]
Users = Annotated[tuple[Annotated[int, Field(gt=0)], ...], Items]
Rules = Annotated[tuple[Annotated[str, AfterValidator(_rule)], ...], Items]
Endpoint = Annotated[str, AfterValidator(lambda url: _address(url) and url)]  # keeps a trailing slash
Count = Annotated[int, Field(gt=0)]
Database = Annotated[str, AfterValidator(database_url)]
