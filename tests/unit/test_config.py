import os

import pytest

from adapters.app.config.schema import Config
from adapters.app.config_file import load, save
from adapters.app.usecases.mcp_setup import HEADER
from domain.values import Refused

SECRET = "AAsecret-secret-secret-secret-secret"
TOKEN = f"424242:{SECRET}"
CLEAN = f'engine = "codex"\napprovals = "edits"\n[telegram]\ntoken = "{TOKEN}"\nallowed_users = [1, 2]\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TAPELINE_")]:
        monkeypatch.delenv(name)

    def read(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("codex", " Codex ").replace("[telegram]", "[Telegram]").replace("allowed_users", "Allowed-Users"),
        CLEAN.replace("[1, 2]", '"1, 2"'),
        CLEAN.replace("[1, 2]", '["1", "2"]'),
        CLEAN.replace(f'"{TOKEN}"', f'"""Done! Use this token:\n{TOKEN}\nKeep it secure."""'),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text) == read(CLEAN)


def test_the_environment_goes_before_the_file(read, monkeypatch):
    monkeypatch.setenv("TAPELINE_ENGINE", "pi")
    monkeypatch.setenv("TAPELINE_TELEGRAM__ALLOWED_USERS", "[7,8]")
    monkeypatch.setenv("TAPELINE_CLAUDE__ENV__My_Key", "long enough to hide")
    config = read(CLEAN)
    assert (config.engine, config.telegram.allowed_users, config.telegram.token) == ("pi", (7, 8), TOKEN)
    assert config.claude.env == {"My_Key": "long enough to hide"}
    assert config.secrets().mask(f"long enough to hide {SECRET}") == "[secret] [secret]"
    monkeypatch.setenv("TAPELINE_IDLE_MINUTES", "soon")
    with pytest.raises(Refused, match="TAPELINE_IDLE_MINUTES: idle_minutes: expected a valid number"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('approvals = "sometimes"', "approvals: expected 'ask', 'edits' or 'auto'"),
        ('aprovals = "ask"', "Did you mean approvals?"),
        ('folder = "here"', "folder: expected a path that starts with / or ~"),
        (f'token = "{TOKEN}"', "belongs under [telegram]"),
        ('[telegram]\napprovals = "auto"', "belongs at the top"),
        (f'telegram = "{TOKEN}"', "expected a section"),
        (f'[telegram]\ntoken = "{SECRET}"', "telegram.token: expected one token from @BotFather"),
        (f"[telegram]\ntoken = {TOKEN}", "line 2"),
        (f"[telegram]\ntoken = “{TOKEN}”", "straight quotes"),
        (f'[telegram]\nallowed_users = ["{TOKEN}"]', "telegram.allowed_users: expected a valid integer"),
        (f'[telegram]\n"{TOKEN}" = 1', "no such key"),
        ('[claude]\nallowed_tools = ["Bash("]', "claude.allowed_tools:"),
    ],
)
def test_a_mistake_is_named_by_its_key_and_shows_no_secret(read, text, expected):
    with pytest.raises(Refused) as refusal:
        read(text)
    assert expected in str(refusal.value)
    assert "secret-secret" not in str(refusal.value)


def test_another_encoding_is_named(read):
    with pytest.raises(Refused, match="Save it again as UTF-8"):
        read(CLEAN, "utf-16")


def test_saving_a_server_keeps_comments_and_never_changes_other_keys(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(text := '[mcp.docs]\nurl = "https://example.org" # mine\n# token = "old"\n\n# next\n[claude]\n')
    save(tmp_path, "mcp", "docs", {"url": "https://example.org", "enabled": False})
    assert path.read_text().replace("enabled = false\n", "").split() == text.split()
    assert not load(tmp_path).mcp["docs"].enabled

    path.write_text(text := 'mcp.memory = true\nengine = "pi"\n')
    with pytest.raises(Refused, match="left as it is"):
        save(tmp_path, "mcp", "browser", {"enabled": True})
    assert path.read_text() == text


def test_a_credential_with_a_colon_stays_one_header():
    typed = "Authorization: Bearer id:secret X-Team: a"
    assert HEADER.split(typed) == ["", "Authorization", "Bearer id:secret", "X-Team", "a"]


def test_a_password_that_is_a_plain_word_is_masked_only_in_an_address():
    secrets = Config.model_validate({"store": {"url": "postgresql://postgres:tapeline@127.0.0.1/log"}}).secrets()
    harmless = "~/tapeline-workspace postgresql://postgres@127.0.0.1/app"
    assert secrets.mask(f"{harmless} x://me:tapeline@there") == f"{harmless} x://me[secret]there"


@pytest.mark.parametrize(
    "given",
    [
        {"pi": {"args": "--api-key hush-1234-hush"}},
        {"pi": {"command": "env OPENAI_API_KEY=hush-1234-hush pi"}},
        {"codex": {"args": ["-c", 'model_providers.own.experimental_bearer_token="hush-1234-hush"']}},
        {"claude": {"env": {"HTTPS_PROXY": "http://me:hush-1234-hush@localhost:3128"}}},
        {"opencode": {"url": "https://me:hush-1234-hush@localhost"}},
        {"telegram": {"api_url": "https://me:hush-1234-hush@localhost"}},
        {"telegram": {"proxy": "socks5://me:hush-1234-hush@localhost:1080"}},
        {"speech": {"openai_url": "https://me:hush-1234-hush@localhost/v1"}},
    ],
)
def test_a_credential_is_masked_wherever_the_config_has_it(given):
    assert Config.model_validate(given).secrets().mask("It is hush-1234-hush.") == "It is [secret]."


@pytest.mark.parametrize(
    "given, prompt",
    [
        ({"args": "-c model_providers.own.env_key=OWN_API_KEY"}, "Set OWN_API_KEY."),
        ({"args": "--api-key lm-studio"}, "Fix docs/lm-studio.md"),
        ({"env": {"DATABASE_URL": "postgres://shop2api:shop2api@localhost/shop"}}, "Fix shop2api/models.py"),
        ({"env": {"URL": "postgres://inventory_service:inventory_service@h/db"}}, "Fix inventory_service/models.py"),
        ({"env": {"KEYCLOAK_CLIENT_ID": "billing-service"}}, "Fix billing-service/models.py"),
        ({"env": {"CLIENT_KEY": os.path.abspath("tests/unit/client.key")}}, f"Work in {os.path.abspath('tests')}"),
    ],
)
def test_a_name_or_a_path_is_no_secret(given, prompt):
    assert Config.model_validate({"codex": given}).secrets().mask(prompt) == prompt


@pytest.mark.parametrize(
    "value, secret",
    [
        ("amqp://app:Zk93hfQ1xLm2@a/;amqp://app:Rt77pqW0vBn4@b/", "Rt77pqW0vBn4"),
        ("https://Zk93hfQ1xLm2abcd:Zk93hfQ1xLm2abcd@h/", "Zk93hfQ1xLm2abcd"),
        ("postgres://app:Zk93hfQ1xLm2@h?application_name=a@b", "Zk93hfQ1xLm2"),
        ("postgres://app:Zk93%40fQ1xLm2@h/db", "Zk93@fQ1xLm2"),
        ("postgres://app:Zk93@f!Q1xLm2@h/db", "Zk93@f!Q1xLm2"),
        ("smtp://me@example.com:Zk93hfQ1xLm2@h", "Zk93hfQ1xLm2"),
        ("purple-elephant", "purple-elephant"),
        ("sk-qhzvtrkwpxmdnb", "sk-qhzvtrkwpxmdnb"),
    ],
)
def test_a_secret_does_not_pass_for_a_name(value, secret):
    assert Config.model_validate({"pi": {"env": {"TOKEN": value}}}).secrets().mask(secret) == "[secret]"


def test_the_store_and_mcp_servers_tell_a_name_from_a_secret_too():
    env = {
        "AUTH_TYPE": "service_account",
        "AWS_ACCESS_KEY_ID": "AKIAZK93HFQ1XLM2",
        "PASSPHRASE": "correct-horse-battery",
    }
    given = {"store": {"url": "postgresql://shop_app:shop_app@h/db"}, "mcp": {"cloud": {"command": "x", "env": env}}}
    masked = Config.model_validate(given).secrets().mask(" ".join(["shop_app", *env.values()]))
    assert masked == "shop_app service_account [secret] [secret]"


def test_a_key_that_starts_with_a_slash_is_no_path():
    key = "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"
    assert Config.model_validate({"codex": {"env": {"SECRET": key}}}).secrets().mask(key) == "[secret]"
