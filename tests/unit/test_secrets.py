"""What is masked, in which spellings, and what stays."""

import html
import json
import random
import shlex
import string
import textwrap
from base64 import b64encode
from hashlib import sha1, sha256
from urllib.parse import quote, quote_plus
from uuid import UUID

import pytest

from adapters.app.config.schema import Config
from adapters.app.system.masking import MASK, Secrets

CHANCE = random.Random(1)


def some(count, letters=string.ascii_letters + string.digits):
    return "".join(CHANCE.choices(letters, k=count))


TOKENS = {
    "github": f"ghp_{some(36)}",
    "github, fine-grained": f"github_pat_{some(22)}_{some(59)}",
    "gitlab": f"glpat-{some(20)}",
    "aws": f"AKIA{some(16, string.ascii_uppercase + '234567')}",
    "google": f"AIza{some(35)}",
    "anthropic": f"sk-ant-api03-{some(40)}_{some(52)}AA",
    "anthropic login": f"sk-ant-oat01-{some(95)}",
    "openai": f"sk-proj-{some(74)}T3BlbkFJ{some(74)}",
    "slack": f"xoxb-{some(12, string.digits)}-{some(13, string.digits)}-{some(24)}",
    "stripe": f"sk_live_{some(24)}",
    "npm": f"npm_{some(36)}",
    "hugging face": f"hf_{some(34)}",
    "telegram": f"{some(10, string.digits)}:AA{some(33)}",
    "jwt": f"eyJ{some(33)}.eyJ{some(70)}.{some(43)}",
}
SPELLINGS = {
    "plain": str,
    "json": lambda text: json.dumps(text)[1:-1],
    "json in json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "url": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "markdown": lambda text: "".join(f"\\{each}" if each in string.punctuation else each for each in text),
    "html": html.escape,
    "shell": lambda text: shlex.quote(text + " ")[1:-2],
    "bash": lambda text: text.replace("'", "'\\''"),
    "python": lambda text: repr(text)[1:-1],
}
KEY_LINES = textwrap.wrap(b64encode(CHANCE.randbytes(1210)).decode(), 64)
KEY = "\n".join(("-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("secret", ["own_key_Zk93_hfQ1", 'pa"ss\\w0rd/9', "it's <Grüße> & $1 😀x"])
def test_a_known_secret_is_masked_in_every_spelling(secret, spelling):
    assert Secrets([secret]).mask(f"It is {SPELLINGS[spelling](secret)}.") == f"It is {MASK}."


@pytest.mark.parametrize("name", TOKENS)
def test_a_token_of_a_known_shape_is_masked_wherever_it_stands(name):
    places = ("{}", "TOKEN={}\n", "+{}", '"a\\n{}\\n"', "https://x:{}@host/", "\x1b[1m{}\x1b[0m", "?t%3D{}&a", "«{}»")
    for place in places:
        for spelling in ("plain", "url", "markdown"):
            assert Secrets().mask(place.format(SPELLINGS[spelling](TOKENS[name]))) == place.format(MASK), place
    assert Secrets().any_in(b"\0\xff" * 10 + TOKENS[name].encode() + b"\0")


def test_many_tokens_and_those_that_only_a_label_gives_away_are_masked():
    assert Secrets().mask(" ".join(f"ghp_{some(36)}" for _ in range(500))) == " ".join([MASK] * 500)
    for line in ("aws_secret_access_key = {}", '"SecretAccessKey": "{}"', "> Authorization: Bearer {}"):
        assert Secrets().mask(line.format(f"{some(20)}/1+{some(17)}")) == line.format(MASK)


@pytest.mark.parametrize(
    "shown",
    [
        KEY,
        json.dumps({"private_key": KEY}),
        KEY.replace("\n", "\r\n"),
        KEY[:600],
        textwrap.indent(KEY, "+"),
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(KEY.splitlines())),
    ],
    ids=["plain", "json", "crlf", "cut", "diff", "numbered"],
)
def test_a_private_key_is_masked(shown):
    masked = Secrets().mask(shown)
    assert MASK in masked and not any(line[:12] in masked for line in KEY_LINES)
    assert shown[0] != "{" or json.loads(masked)


def test_no_command_can_hide_in_a_key():
    assert "rm -rf data" in Secrets().mask(f"echo '{KEY[:300]}'; rm -rf data; echo '{KEY[300:]}'")


def test_hashes_ids_and_names_stay():
    text = " ".join(
        (
            *(sha1(b"a").hexdigest(), sha256(b"a").hexdigest(), str(UUID(int=CHANCE.getrandbits(128)))),
            *(f"toolu_01{some(22)}", f"msg_{some(24)}", f"sha512-{b64encode(CHANCE.randbytes(64)).decode()}"),
            "task-ant-api03-migration-of-the-old-tables xapp-settings-for-the-page npm_config_user_agent_of_this_run",
            "-----BEGIN PUBLIC KEY-----\n" + KEY_LINES[0],
            "Bearer authentication-is-required-here hf_hub_download_with_a_retry_and_a_cache",
        )
    )
    assert Secrets().mask(text) == text and not Secrets().any_in(text.encode())


def test_inherited_secrets_are_masked_and_settings_are_not(monkeypatch):
    secret = {
        name: some(14) + "1" for name in ("GITHUB_TOKEN", "PGPASSWORD", "STRIPE_KEY", "SECRET_KEY_BASE", "N_PASS")
    }
    plain = {
        "MAX_THINKING_TOKENS": "10000000",
        "TOKEN_URL": "https://example.org/token",
        "SSH_AUTH_SOCK": "/run/nonesuch/agent.1",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "PASSWORD_STORE_DIR": "/nonesuch/passwords",
        "OLDPWD": "/nonesuch/project",
    }
    for name, value in (secret | plain | {"DATABASE_URL": "postgres://app:Zk93hfQ1xLm2@db/app"}).items():
        monkeypatch.setenv(name, value)
    masked = Config().secrets().mask(" ".join((*secret.values(), "Zk93hfQ1xLm2", *plain.values())))
    assert masked.split() == [*[MASK] * 6, *plain.values()]


@pytest.mark.parametrize("spelling", ["plain", "markdown"])
@pytest.mark.parametrize("secret", [TOKENS["github"], TOKENS["anthropic"], "own_key_Zk93_hfQ1xLm2"])
def test_a_preview_shows_no_part_of_a_secret_that_is_being_written(secret, spelling):
    secrets, text = Secrets(["own_key_Zk93_hfQ1xLm2"]), f"It is {SPELLINGS[spelling](secret)} now"
    shown = [secrets.mask_unfinished(text[:size]).replace("\\", "") for size in range(len(text) + 1)]
    assert not any(secret[:14] in each for each in shown) and shown[-1] == f"It is {MASK} now"


def test_a_token_is_found_where_two_pieces_of_a_large_file_meet():
    assert Secrets().any_in(bytes((1 << 20) - 20) + TOKENS["github"].encode() + bytes(9))


@pytest.mark.timeout(20)
def test_text_that_only_looks_like_secrets_does_not_hold_the_service_up():
    for text in ("\\" * 60_000, ("eyJ-" * 4000 + " ") * 60, "-----BEGIN PRIVATE KEY-----" + "\\" * 60_000):
        assert Secrets(["_own_key_Zk93"]).mask(f"{text} Zk93") == f"{text} Zk93"


def inheriting(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    return Config().secrets()


@pytest.mark.parametrize(
    "setting",
    [
        *("JIRA_PROJECT_KEY=PLATFORM", "SONAR_PROJECT_KEY=acme-web2", "SSH_KEY=id_ed25519", "USE_TOKEN=false"),
        *("CACHE_KEY=package-lock.json", "PROXY_BYPASS=internal.example", "DESKTOP_SESSION=ubuntu-wayland"),
        *(f"STRIPE_KEY=pk_test_{some(24)}", "AWS_ACCESS_KEY=AKIAIOSFODNN7EXAMPLE"),
        "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
    ],
)
def test_settings_and_public_values_are_no_secrets(monkeypatch, setting):
    name, value = setting.split("=")
    for secrets in (Config(claude={"env": {name: value}}).secrets(), inheriting(monkeypatch, name, value)):
        assert secrets.mask(setting) == setting and not secrets.any_in(setting.encode())


@pytest.mark.parametrize(
    "setting",
    [
        *("SSHPASS={}", "DBPASS={}", "API_KEYS={}", "GH_TOKEN2={}", "BW_SESSION={}", "OP_SESSION_me={}", "MAPS_KEY={}"),
        *("ANTHROPIC_CUSTOM_HEADERS=x-team: web\nx-api-key: {}", "OTEL_HEADERS=a=b,Authorization=Bearer {}"),
        "AZURE_STORAGE_CONNECTION_STRING=Protocol=https;AccountName=acme;AccountKey={};Suffix=example.net",
    ],
)
def test_an_inherited_secret_is_masked_by_itself_too(monkeypatch, setting):
    secrets = inheriting(monkeypatch, *setting.format(value := "Zk93hfQ1xLm2Rt77").split("=", 1))
    assert secrets.mask(f"{setting.format(value)} {value}") == f"{setting.format(MASK)} {MASK}"


@pytest.mark.parametrize(("name", "value"), [("DB_PASSWORD", "correcthorse"), ("PGPASSWORD", "hunter2")])
def test_a_short_or_plain_password_is_masked_only_after_its_name(monkeypatch, name, value):
    secrets = inheriting(monkeypatch, name, value)
    for line in ("{}={}\nA=b", 'declare -x {}="{}"', "{}: {}", json.dumps('"{}": "{}"')):
        assert secrets.mask(line.format(name, value)) == line.format(name, MASK)
    assert secrets.mask(f"Ask {value}") == f"Ask {value}"
    assert secrets.mask_unfinished(f"{name}={value[:-1]}") == f"{name}="


def test_the_password_of_any_address_is_masked_and_a_placeholder_is_not():
    address = "postgres://app:{}@db.internal/app"
    assert Secrets().mask(address.format("Xk93hfQ1xLm2")) == address.format(MASK)
    plain = [address.format(each) for each in ("password", "postgres", "${PASS}", "$DB_PASS", "<password>", "PASSWORD")]
    for text in (*plain, "http://localhost:3000?to=me@example.org", json.dumps("http://db:5432\nme@example.org")):
        assert Secrets().mask(text) == text


@pytest.mark.parametrize("spelling", ["plain", "json"])
def test_the_tail_of_a_private_key_is_masked(spelling):
    masked = Secrets().mask(SPELLINGS[spelling]("\n".join(("$ tail key", *KEY.splitlines()[-6:]))))
    assert masked == SPELLINGS[spelling](f"$ tail key\n{MASK}\n-----END RSA PRIVATE KEY-----")
    assert Secrets().mask(prose := "It ends with -----END PRIVATE KEY-----") == prose


@pytest.mark.parametrize(
    "line", ["aws_secret_access_key = {} ", "Authorization: Bearer {} ", "pg://app:{}@db ", KEY[:97] + "{}\n"]
)
def test_a_preview_shows_no_part_of_a_secret_after_its_label(line):
    text = line.format("Zk93" + some(36))
    assert not any("Zk9" in Secrets().mask_unfinished(text[:size]) for size in range(len(text) + 1))
