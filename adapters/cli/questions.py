"""Asks for the bot token on a terminal, and checks it with Telegram."""

import os
import select
import sys
import termios
from typing import TYPE_CHECKING

import typer

from adapters.cli.base import dependencies
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.config.schema import Config


def on_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def with_token(config: "Config", typed: str) -> "Config":
    """Returns a copy of the config with the typed bot token, or refuses a malformed one."""
    from adapters.app.config.fields import bot_token

    try:
        token = bot_token(typed)
    except ValueError as error:
        raise Refused(f"That is not a bot token: {error}.") from None
    return config.model_copy(update={"telegram": config.telegram.model_copy(update={"token": token})})


def bot_name(context: typer.Context, config: "Config") -> str:
    """Asks Telegram for the bot's username."""
    import asyncio

    return str(asyncio.run(dependencies(context).telegram(config, "getMe"))["username"])


def ask_for_token(context: typer.Context, config: "Config") -> str:
    """Asks until Telegram accepts a token, and returns it. It is empty if the person goes without Telegram."""
    print("In Telegram, send /newbot to @BotFather, and paste the token that it gives you.")
    while typed := _hidden_paste("Bot token (hidden; Enter to go without Telegram): "):
        try:
            trial = with_token(config, typed)
            print(f"Connected to @{bot_name(context, trial)}.")
            return trial.telegram.token
        except Refused as error:
            print(f"That did not work. {error}")
    return ""


def _hidden_paste(prompt: str) -> str:
    """Reads hidden input. Unlike `getpass`, it takes every line of a paste, so none is left for the shell."""
    terminal = sys.stdin.fileno()
    usual, hidden = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
    hidden[3] &= ~termios.ECHO
    termios.tcsetattr(terminal, termios.TCSAFLUSH, hidden)
    try:
        print(prompt, end="", flush=True)
        typed = os.read(terminal, 4096)
        while typed and select.select([terminal], [], [], 0.1)[0] and (more := os.read(terminal, 4096)):
            typed += more
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, usual)
        print()
    return typed.decode(errors="replace").strip()
