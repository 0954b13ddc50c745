"""`tapeline opencode-settings`, and the hidden command that runs an agent's MCP call when there is no service."""

import shlex
import sys

import typer

from adapters.cli.base import cli, dependencies, with_app


@cli.command("opencode-settings")
def opencode_settings(context: typer.Context) -> None:
    """Print the environment variables that make your own OpenCode server ask before each tool call."""
    for name, value in dependencies(context).opencode_settings().items():
        print(f"export {name}={shlex.quote(value)}")


@cli.command("call-tool", hidden=True)
def call_tool(context: typer.Context) -> None:
    """Carry out the call on standard input, if the policy has allowed it."""
    from adapters.app.usecases import agent_tools

    print(with_app(context, lambda app: agent_tools.call(app, sys.stdin.buffer.read())))
