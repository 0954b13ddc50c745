"""Tells credentials from ordinary settings, among variables, options and addresses."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from adapters.app.system.masking import PIECE, Secrets

Named = tuple[str, str]  # a name and its value

SETTING_NAME = re.compile("[_-](ID|TYPE|GRANT|MODE|METHOD|NAME|USER|USERNAME|REALM|SCOPE|PROVIDER)$", re.IGNORECASE)
PLACE_NAME = re.compile("_(FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|COMMAND|CMD|HELPER|TTL|MS|EXPIRATION)$", re.IGNORECASE)
PUBLIC_NAME = re.compile("(PUBLIC|PUBLISHABLE)_?KEY$", re.IGNORECASE)
# These names say that the value is a secret.
SURE_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION"
    r"|(API|ACCESS|ACCOUNT|PRIVATE|ENCRYPTION|SIGNING|MASTER|LICENSE|AUTH)[_-]?KEYS?)\d*(_|$)"
    r"|(_(PAT|PWD|PW|AUTH)|(?<!BY)(?<!COM)PASS)_?\d*$|^(BW|OP)_SESSION(_|$)",
    re.IGNORECASE,
)
# These names, such as JIRA_PROJECT_KEY, hold a secret only if the value looks like one.
DOUBTFUL_NAME = re.compile(r"[_-](KEYS?|TOKENS)_?\d*$", re.IGNORECASE)
# A header or a part of a connection string, inside a variable's value.
INNER_PAIR = re.compile(r"""(?<![\w-])([\w-]+)"?(?:=|: ?)"?(?:(?:Bearer|Basic|Token)(?: |%20))?([^\s;,&"]+)""")
WORDS = re.compile("[a-z]+([_-][a-z]+)+")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
LOGIN = re.compile(r"://([^\s/:]*):([^\s/]+?)@(?![^\s/?]*@)(?=([\w.:/-]*))")


def looks_random(value: str) -> bool:
    """Whether the value has a long run of letters and digits, or one that often switches between cases and digits."""
    for run in re.findall("[0-9A-Za-z]{8,}", value):
        syllables = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)
        if len(run) >= 20 or len(syllables) >= max(4, len(run) / 4):
            return True
    return bool(UUID.search(value))


def _is_setting(name: str, value: str) -> bool:
    """Whether the pair is an ordinary setting, like `AUTH_TYPE=service_account` or `CACHE_KEY=package-lock.json`."""
    if PUBLIC_NAME.search(name) or (SETTING_NAME.search(name) and WORDS.fullmatch(value)):
        return True
    is_key_or_passphrase = looks_random(value) or len(value.split()) > 3
    return bool(DOUBTFUL_NAME.search(name)) and not SURE_NAME.search(name) and not is_key_or_passphrase


def among(named: Iterable[Named], names: re.Pattern[str]) -> list[Named]:
    """Returns the pairs whose names match `names`, except ordinary settings."""
    return [(name, value) for name, value in named if names.search(name) and not _is_setting(name, value)]


def in_variables(variables: Iterable[Named]) -> Iterator[Named]:
    """Yields the credentials in variables: whole values, list items, headers and connection string parts."""
    for variable, whole in variables:
        for name, value in ((variable, whole), *INNER_PAIR.findall(whole)):
            if PLACE_NAME.search(name) or SETTING_NAME.search(name) or _is_setting(name, value):
                continue
            if SURE_NAME.search(name) or DOUBTFUL_NAME.search(name) or name == "Pwd":
                yield name, value
                yield from ((name, item.strip()) for item in value.split(",") if looks_random(item))


def passwords(*texts: str) -> Iterator[str]:
    """Yields the passwords of the URLs in the texts.

    One that is also the user's or database's name keeps its `:` and `@`, so that the name is not masked elsewhere.
    """
    for user, password, rest in (each for text in texts for each in LOGIN.findall(text)):
        reads_as_name = len(password) < PIECE or WORDS.fullmatch(password)
        is_name = reads_as_name and password in re.split("[:/]", f"{user}/{rest}")
        yield from [f":{password}@"] if is_name else [password, unquote(password)]


def inherited() -> Secrets:
    """Collects the secrets in this process's environment, which engines and commands inherit."""
    secrets = Secrets(passwords(*os.environ.values()))
    secrets.add_named(in_variables(os.environ.items()))
    return secrets
