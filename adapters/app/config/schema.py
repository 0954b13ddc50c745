"""The settings. docs/configuration.md is made from their defaults and comments."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, get_args
from urllib.parse import parse_qsl, unquote

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from adapters.app.config import credentials
from adapters.app.config.fields import (
    Address,
    Arguments,
    Count,
    Database,
    Endpoint,
    Items,
    Path,
    Port,
    Positive,
    Proxy,
    Rules,
    Token,
    Users,
    WebhookSecret,
    Word,
    machine_name,
)
from adapters.app.system.masking import Secrets
from domain.loop import MOST_ROUNDS
from domain.machine import SharedSettings
from domain.policy import Mode

EngineName = Literal["claude", "codex", "opencode", "pi"]
ENGINES: tuple[str, ...] = get_args(EngineName)
SpeechProvider = Literal["auto", "local", "groq", "assemblyai", "openai", "sarvam", "sarvam-translate"]
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
CREDENTIAL_NAME = re.compile(f"{SECRET_NAME.pattern}|AUTH|COOKIE|CREDENTIAL|PASS|_PAT$", re.IGNORECASE)
CREDENTIAL_OPTION = re.compile("(API.?KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)  # not Codex's `env_key`
SERVER_NAME = r"(?!tapeline|.{25})[a-z][a-z0-9]*(_[a-z0-9]+)*"  # a name that no engine alters
MCP_PRESETS = ("browser", "fetch", "memory", "filesystem", "github", "context7")


def _options(words: tuple[str, ...]) -> list[tuple[str, str]]:
    """Lists a command's `--name value` and `name=value` pairs."""
    apart = [pair for pair in pairwise(words) if pair[0].startswith("-") and "=" not in pair[0]]
    return apart + [word.partition("=")[::2] for word in words]


def _credentials(named: Iterable[tuple[str, str]], names: re.Pattern[str]) -> list[str]:
    return [value for _, value in credentials.among(named, names)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, hide_input_in_errors=True, defer_build=True
    )


class TelegramConfig(Section):
    token: Token = Field(default="", repr=False)  # The bot's token, from @BotFather
    enabled: bool = True  # `false` stops using Telegram, but keeps the token
    allowed_users: Users = ()  # Telegram user ids. The first is the owner
    api_url: Address = "https://api.telegram.org"  # Telegram's Bot API server, or your own
    proxy: Proxy = Field(default="", repr=False)  # `http://HOST:PORT` or `socks5://HOST:PORT`. By default, the system's
    webhook_url: Address = ""  # If set, Telegram pushes updates to it instead of being polled
    webhook_host: str = "127.0.0.1"  # The address on which Tapeline listens for the webhook
    webhook_port: Port = 8443  # The port on which it listens
    webhook_secret: WebhookSecret = Field(default="", repr=False)  # By default, derived from the token
    anonymous_admin_groups: Annotated[tuple[int, ...], Items] = ()  # Groups whose anonymous admins are allowed
    preview_seconds: Positive = 1  # Time between updates of the live preview
    notify_on_finish: bool = True  # `false` edits the preview into the answer, with no notification
    resume_line: bool = True  # End each answer with the resume command that opens it in a terminal
    messages_per_second: Positive = 1  # Send rate in one chat; a third of it in a group
    timeout_seconds: Positive = 30  # Time limit for one call to Telegram

    @property
    def connected(self) -> bool:
        return bool(self.token) and self.enabled

    def secrets(self) -> list[str]:
        passwords = credentials.passwords(self.proxy, self.api_url, self.webhook_url)
        return [self.token, self.token.partition(":")[2], self.webhook_secret, *passwords]


class EngineConfig(Section):
    model: str = ""  # By default, the engine's own. OpenCode and Pi take `provider/model`
    command: Arguments = ()  # The program to run. By default, the engine's name on `PATH`
    args: Arguments = ()  # More arguments
    env: dict[str, str] = Field(default={}, repr=False)  # More environment variables, such as an API key
    allowed_tools: Rules = ()  # [Rules for every folder](approvals.md#rules-in-the-config)

    def secrets(self) -> list[str]:
        words = (*self.command, *self.args)
        keys = [value.strip("'\"") for name, value in _options(words) if CREDENTIAL_OPTION.search(name)]
        return [*keys, *_credentials(self.env.items(), SECRET_NAME), *credentials.passwords(*words, *self.env.values())]


class OpenCodeConfig(EngineConfig):
    hostname: str = "127.0.0.1"  # The address of the server that Tapeline starts
    port: Port = 0  # Its port. 0 is any free one
    url: Address = ""  # Your own server, to use instead
    password: str = Field(default="", repr=False)  # The password of your own server
    allow_http: bool = False  # Allow plain HTTP to another machine

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.password, *credentials.passwords(self.url)]


class SpeechConfig(Section):
    provider: Annotated[SpeechProvider, Word] = "auto"  # See [speech](chat.md#speech)
    groq_key: str = Field(default="", repr=False)  # Switches Groq on
    openai_key: str = Field(default="", repr=False)  # Switches OpenAI on
    assemblyai_key: str = Field(default="", repr=False)  # Switches AssemblyAI on
    sarvam_key: str = Field(default="", repr=False)  # Switches Sarvam on
    groq_url: Address = "https://api.groq.com/openai/v1"  # The address of Groq's API
    openai_url: Address = "https://api.openai.com/v1"  # OpenAI's API, or a compatible server
    assemblyai_url: Address = "https://api.assemblyai.com/v2"  # The address of AssemblyAI's API
    sarvam_url: Address = "https://api.sarvam.ai"  # The address of Sarvam's API
    openai_model: str = "gpt-transcribe"  # The model to request from `openai_url`
    local_model: str = "small"  # A faster-whisper model's name or folder

    def secrets(self) -> list[str]:
        values = self.model_dump()
        return [
            *(value for name, value in values.items() if name.endswith("_key")),
            *credentials.passwords(*values.values()),
        ]


class StoreConfig(Section):
    url: Database = Field(default="", repr=False)  # [PostgreSQL](machines.md), in place of `log.db`
    machine: Annotated[str, Word, AfterValidator(machine_name)] = ""  # This machine's name. Default: its hostname

    def secrets(self) -> list[str]:
        passwords = re.findall(r"[?&](?:ssl)?password=([^&]+)", self.url)
        return [*credentials.passwords(self.url), *passwords, *map(unquote, passwords)]


class BudgetConfig(Section):
    dollars: Positive | None = None  # Daily limit, for the engines that report a cost
    tokens: Count | None = None  # Daily limit on input, cached and output tokens together


class RalphConfig(Section):
    max_iterations: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 3  # The most rounds that `/ralph` runs
    always: bool = False  # Treat every message as a `/ralph` prompt


class McpConfig(Section):
    enabled: bool = True  # `NAME = true` under `[mcp]` is short for this
    command: Arguments = Field(default=(), repr=False)  # A local server. A [preset](mcp.md#presets) needs none
    args: Arguments = Field(default=(), repr=False)  # More arguments
    env: dict[str, str] = Field(default={}, repr=False)  # Environment variables for `command`
    url: Endpoint = Field(default="", repr=False)  # A remote server's URL
    headers: dict[str, str] = Field(default={}, repr=False)  # HTTP headers for `url`
    token: str = Field(default="", repr=False)  # A bearer token, or a preset's key
    paths: Annotated[tuple[Path, ...], Items] = ()  # Folders that the filesystem preset may use

    def secrets(self) -> list[str]:
        words = (*self.command, *self.args)
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(self.url.partition("?")[2]), *_options(words)]
        values = _credentials(named, CREDENTIAL_NAME)
        passwords = credentials.passwords(*words, self.url, *self.env.values())
        return [self.token, *passwords, *values, *(value.rpartition(" ")[2] for value in values)]


def server_name(typed: str) -> str:
    return typed.lower().replace("-", "_")


def _servers(given: Any) -> Any:
    """Normalizes the [mcp] section, where `memory = true` is short for a table with `enabled = true`."""
    if not isinstance(given, dict):
        return given
    return {
        server_name(name): _lower_keys(each) if isinstance(each, dict) else {"enabled": each}
        for name, each in given.items()
    }


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _complete(servers: dict[str, McpConfig]) -> dict[str, McpConfig]:
    for name, each in servers.items():
        if not re.fullmatch(SERVER_NAME, name):
            raise ValueError(f"{name[:30]}: expected a name of up to 24 letters, digits and single underscores")
        if not each.enabled or each.command or each.url:
            continue
        if name not in MCP_PRESETS:
            raise ValueError(f"{name} needs a command or a url. The presets are {', '.join(MCP_PRESETS)}")
        if name == "github" and not each.token:
            raise ValueError("it needs a token for GitHub: /mcp add github TOKEN, or `token` under [mcp.github]")
        if name == "filesystem" and not each.paths:
            raise ValueError("it needs folders: /mcp add filesystem PATH, or `paths` under [mcp.filesystem]")
    return servers


class Config(Section):
    engine: Annotated[EngineName | None, Word] = None  # For new sessions. By default, the first installed
    folder: Path | None = None  # Where a chat works until it picks another. By default, the workspace
    workspace: Path | None = None  # Where new folders go. By default, `~/tapeline-workspace`
    instructions: Path | None = None  # A file to add to system prompts. Default: `SKILL.md` in Tapeline's home
    run_minutes: Positive = 60  # Time limit for a job's run, or a watch's analysis
    shell_minutes: Positive = 10  # Time limit for `/shell` and `/git`
    approvals: Annotated[Mode, Word] = "ask"  # The [mode](approvals.md#modes): `ask`, `edits` or `auto`
    approval_minutes: Positive = 10  # Time until an unanswered card is rejected
    idle_minutes: Positive = 30  # Time until an idle engine is stopped. The next message resumes it
    idle_engines: Count = 4  # The most idle engines to keep running, not counting those used in the last minute

    telegram: TelegramConfig = Field(default_factory=TelegramConfig)
    store: StoreConfig = Field(default_factory=StoreConfig)
    speech: SpeechConfig = Field(default_factory=SpeechConfig)
    budget: BudgetConfig = Field(default_factory=BudgetConfig)
    ralph: RalphConfig = Field(default_factory=RalphConfig)
    claude: EngineConfig = Field(default_factory=EngineConfig)
    codex: EngineConfig = Field(default_factory=EngineConfig)
    opencode: OpenCodeConfig = Field(default_factory=OpenCodeConfig)
    pi: EngineConfig = Field(default_factory=EngineConfig)
    mcp: Annotated[dict[str, McpConfig], BeforeValidator(_servers), AfterValidator(_complete)] = {}

    def of(self, engine: str) -> EngineConfig:
        section: EngineConfig = getattr(self, engine)
        return section

    @cached_property
    def shared_settings(self) -> SharedSettings:
        shown = self.telegram.model_dump(include={"notify_on_finish", "resume_line"})
        return SharedSettings(users=self.telegram.allowed_users, **shown, **self.budget.model_dump())

    @cached_property
    def _secrets(self) -> Secrets:
        return credentials.inherited()

    def secrets(self) -> Secrets:
        """Returns the secrets to mask.

        It is always the same object, so one that is added later is masked everywhere.
        """
        self._secrets.add(secret for name in ENGINES for secret in self.of(name).secrets())
        self._secrets.add(secret for each in self.mcp.values() for secret in each.secrets())
        self._secrets.add([*self.telegram.secrets(), *self.store.secrets(), *self.speech.secrets()])
        environments = [*(self.of(name).env for name in ENGINES), *(each.env for each in self.mcp.values())]
        self._secrets.add_named(pair for env in environments for pair in credentials.in_variables(env.items()))
        return self._secrets
