"""`tapeline setup` and `tapeline telegram`."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.app.system.home import home, home_path, service_lock, service_runs
from adapters.cli import daemon, questions
from adapters.cli.base import add_group, cli, dependencies, with_app
from adapters.cli.daemon import DryRun
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.config.schema import Config
    from adapters.app.core.app import App

telegram = add_group("telegram", "Set up, test or turn off the connection to Telegram.")
Token = Annotated[str | None, typer.Option(metavar="TOKEN", help="From @BotFather. With it, nothing is asked.")]
ChatId = Annotated[
    int | None, typer.Option(help="The id of your private chat with the bot, which equals your user id.")
]
Users = Annotated[
    list[int] | None,
    typer.Option(min=1, help="A Telegram user who may use the bot. Repeat it for more; the first is the owner."),
]
DELIVERY_SECONDS = 30


@dataclass
class Steps:
    """The steps of `tapeline setup`. With `asks`, they ask questions on the terminal."""

    context: typer.Context
    asks: bool
    dry_run: bool

    @property
    def config(self) -> "Config":
        from adapters.app import config_file

        return config_file.load(home_path())

    def save(self, section: str, key: str, value: object) -> None:
        """Writes one setting to config.toml, or only prints it in a dry run."""
        from adapters.app import config_file

        if self.dry_run:
            print(f"Would set {'.'.join(filter(None, (section, key)))} to {'[secret]' if key == 'token' else value}.")
        else:
            config_file.save(home(), section, key, value)

    def connect(self, token: str | None, chat: int | None, users: list[int]) -> None:
        """Saves the bot token and the allowed users, and pairs an owner if there is none."""
        from adapters.app.system.processes import refuse_agents

        refuse_agents("pair anyone")
        config = self.config
        if chat is not None and chat <= 0 and not (users or config.telegram.allowed_users):
            raise Refused("That is a group's id. Access is given to people, so add --allowed-user-id.")
        if token is None and not config.telegram.token and self.asks and not self.dry_run:
            token = questions.ask_for_token(self.context, config)
        config = questions.with_token(config, token) if token else config
        if not config.telegram.token:
            print("There is no bot token, so only the command line will work. --bot-token gives one.")
            return
        if not self.dry_run:
            print(f"The bot is @{questions.bot_name(self.context, config)}.")
        if token:
            self.save("telegram", "token", config.telegram.token)
        if not config.telegram.enabled:
            self.save("telegram", "enabled", True)
        known = list(config.telegram.allowed_users)
        if (allowed := list(dict.fromkeys((*known, *users, *([chat] if chat and chat > 0 else []))))) != known:
            self.save("telegram", "allowed_users", allowed)
        if not self.dry_run:
            self._clear_webhook(config)
            with_app(self.context, self._pair)

    def _clear_webhook(self, config: "Config") -> None:
        import asyncio

        call = dependencies(self.context).telegram
        if not config.telegram.webhook_url and asyncio.run(call(config, "getWebhookInfo"))["url"]:
            asyncio.run(call(config, "deleteWebhook"))
            print("Cleared an old webhook. The updates that were waiting are kept.")

    async def _pair(self, app: "App") -> None:
        from adapters.app.usecases import pairing

        if app.users:
            return
        if not self.asks:
            print(await pairing.invitation(app))
            return
        async with _connected(self.context, app):
            await pairing.pair_owner(app)

    def choose(self) -> None:
        """Asks for the engine and the folder. Only a changed value is written, so the rest follows the defaults."""
        from adapters.app.config.schema import ENGINES
        from adapters.app.queries import session_settings

        async def look(app: "App") -> tuple[list[str], str, str]:
            return (
                app.engines.installed(),
                app.engines.how_to_install(),
                app.config.folder or session_settings.workspace(app),
            )

        installed, how, folder = with_app(self.context, look)
        if not installed:
            print(how)
        elif self.asks:
            usual, typed = self.config.engine or installed[0], ""
            while typed not in ENGINES:
                typed = typer.prompt(f"Engine ({', '.join(installed)})", usual).strip().lower()
            if typed != usual:
                self.save("", "engine", typed)
        if self.asks and (typed := typer.prompt("Folder to work in", folder).strip(" '\"")) != folder:
            os.makedirs(path := os.path.abspath(os.path.expanduser(typed)), exist_ok=True)
            self.save("", "folder", path)


@asynccontextmanager
async def _connected(context: typer.Context, app: "App") -> AsyncIterator[None]:
    """Makes sure that Telegram's workers run inside the block: the service's, or else this command's own."""
    import asyncio

    if service_runs(app.home):
        yield
        return
    from adapters.app.workers import membership

    with service_lock(app.home):
        work = partial(dependencies(context).gateway, app)
        # Among several machines, another may hold Telegram already.
        gateway = asyncio.create_task(membership.Member(app, app.cluster, work).run() if app.cluster else work())
        try:
            yield
        finally:
            gateway.cancel()
            await asyncio.wait([gateway])


@cli.command("init", hidden=True)
@cli.command()
def setup(
    context: typer.Context,
    bot_token: Token = None,
    chat_id: ChatId = None,
    allowed_user_id: Users = None,
    install_daemon: Annotated[bool, typer.Option(help="Install the service.")] = True,
    start_daemon: Annotated[bool, typer.Option(help="Start the service.")] = True,
    register_hermes: Annotated[bool, typer.Option("--register-hermes", help="Add `tapeline mcp` to Hermes.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Connect Telegram, choose an engine, a folder and tools, and start the service. Also `init`."""
    from adapters.cli import terminals

    steps = Steps(context, questions.on_terminal() and bot_token is None and not dry_run, dry_run)
    before = steps.config
    steps.connect(bot_token, chat_id, allowed_user_id or [])
    if not dry_run:
        steps.choose()
    if steps.asks:
        _choose_tools(steps)
        if typer.confirm("Follow the sessions that you start in a terminal, to go on with them from Telegram?", False):
            terminals.follow_terminals(context, True)
        install_daemon = install_daemon and typer.confirm("Run Tapeline in the background, from each login on?", True)
    if register_hermes:
        terminals.install_hermes("hermes", dry_run)
    if install_daemon:
        daemon.install(context, dry_run)
    if not dry_run and service_runs(home()):
        changed = steps.config != before
        print("Done. Send /restart to apply the changes to the running service." if changed else "Done.")
    elif install_daemon and start_daemon:
        daemon.start(context, dry_run)
    elif not dry_run:
        print(f"Done. `tapeline {'daemon start' if install_daemon else 'serve'}` starts the service.")


def _choose_tools(steps: Steps) -> None:
    """Asks which MCP presets to switch on. The two that need a token or folders are left to /mcp add."""
    offered, known = ("browser", "fetch", "memory", "context7"), steps.config.mcp
    chosen = {"?"}
    while not chosen <= set(offered):
        typed = typer.prompt(f"MCP tools to switch on ({', '.join(offered)})", "none")
        chosen = set(typed.lower().replace(",", " ").split()) - {"none"}
    for name in sorted(chosen - set(known)):
        steps.save("mcp", name, {"enabled": True})


@telegram.command("setup")
def connect(
    context: typer.Context,
    bot_token: Token = None,
    chat_id: ChatId = None,
    allowed_user_id: Users = None,
    dry_run: DryRun = False,
) -> None:
    """Set the bot's token and pair with it, without the other steps of `tapeline setup`."""
    Steps(context, questions.on_terminal() and bot_token is None, dry_run).connect(
        bot_token, chat_id, allowed_user_id or []
    )


@telegram.command()
def test(
    context: typer.Context, message: Annotated[str, typer.Option(metavar="TEXT")] = "Tapeline can reach you."
) -> None:
    """Send the owner a message."""
    import asyncio
    from secrets import token_hex

    from adapters.app.system.waiting import wait_any
    from domain import delivery
    from domain.message import message as plain

    async def send(app: "App") -> None:
        if not app.config.telegram.connected or not (owner := app.owner) or not message.strip():
            raise Refused("This needs some text, a bot and an owner. `tapeline telegram setup` connects them.")
        key = token_hex(10)
        await app.commit(lambda change: change.say(owner, plain(message), key=key), actor="cli")
        with suppress(TimeoutError):
            async with _connected(context, app), asyncio.timeout(DELIVERY_SECONDS):
                while (changed := app.changed) and app.load(delivery.Delivery, key).pending:
                    await wait_any(changed)
        if app.load(delivery.Delivery, key).phase is not delivery.Phase.SENT:
            await app.do(delivery.cancel, delivery.Delivery(key))
            raise Refused("It did not arrive. Open the bot's chat and tap Start, then see `tapeline doctor`.")

    with_app(context, send)
    print("Sent.")


@telegram.command()
def disable() -> None:
    """Keep the token, but stop using Telegram."""
    from adapters.app import config_file

    config_file.save(home(), "telegram", "enabled", False)
    print("Telegram is off from the service's next start. `tapeline telegram setup` turns it on again.")
