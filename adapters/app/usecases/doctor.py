"""Runs the checks of `tapeline doctor`. Each finding that is not ok comes with its fix."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from adapters.app import config_file
from adapters.app.config.schema import ENGINES
from adapters.app.core.app import App
from adapters.app.queries import health, instructions, session_settings
from adapters.app.system.home import home, service_runs
from domain.machine import MACHINES, Machines
from domain.values import Refused
from projections import outbox

Call = Callable[..., Awaitable[Any]]  # takes the config, a method of the Bot API, and its parameters
LISTEN_SECONDS = 3
LOW_DISK, NO_DISK = 1 << 30, 100 << 20


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


async def run_checks(app: App, call: Call) -> list[Finding]:
    # The slow checks run concurrently.
    log, engines, connection = await asyncio.gather(
        asyncio.to_thread(_log, app), asyncio.gather(*(_engine(app, name) for name in ENGINES)), telegram(app, call)
    )
    found = [each for some in engines for each in some]
    if not found:
        found = [Finding("engine", "fail", "None is installed.", app.engines.how_to_install())]
    return [_config(app), *connection, *found, log, _modes(app), _disk(app), *_service(app)]


def unreadable(refusal: Exception) -> Finding:
    """Builds the finding for a config or a log that does not open. The refusal names the next step."""
    check = "config"
    with suppress(Refused):
        config_file.load(home())
        check = "log"
    return Finding(check, "fail", "It cannot be read, so nothing else was checked.", str(refusal))


def _config(app: App) -> Finding:
    try:
        instructions.read(app)
    except Refused as refusal:
        return Finding("config", "fail", "The instructions file cannot be read.", str(refusal))
    if app.config.folder and not os.path.isdir(app.config.folder):
        return Finding("config", "fail", f"{app.config.folder} is not a folder.", "Create it, or set another `folder`.")
    return Finding("config", "ok", str(app.home / "config.toml"))


async def telegram(app: App, call: Call) -> list[Finding]:
    holders = [each.name for each in app.load(Machines, MACHINES).known.values() if each.gateway]
    if not app.config.telegram.connected and app.cluster and holders:
        return [Finding("token", "ok", f"A worker needs no token. The bot runs on {', '.join(holders)}.")]
    if not app.config.telegram.connected:
        why = "Telegram is turned off." if app.config.telegram.token else "There is no bot token."
        return [Finding("token", "warn", why, "Run `tapeline telegram setup`.")]
    try:
        bot, hook = [await call(app.config, method) for method in ("getMe", "getWebhookInfo")]
    except Refused as refusal:
        fix = "Check the network and [telegram] proxy, or run `tapeline telegram setup --bot-token TOKEN`."
        return [Finding("token", "fail", str(refusal), fix)]
    users = Finding("users", "ok", ", ".join(map(str, app.users)))
    return [
        Finding("token", "ok", f"@{bot['username']}"),
        users if app.users else Finding("users", "fail", "Nobody may use the bot.", "Run `tapeline pair`."),
        await _updates(app, call, hook),
        _groups(app, bot),
    ]


def _groups(app: App, bot: dict[str, Any]) -> Finding:
    if bot.get("can_read_all_group_messages"):
        return Finding(
            "groups",
            "ok",
            "Privacy mode is off. That applies in the groups that the bot joined after it was turned off.",
        )
    detail = "Privacy mode is on: in a group where it is not an admin, the bot gets only commands and replies."
    fix = "Make it an admin there. Or use /setprivacy at @BotFather, then remove it from the group and add it again."
    return Finding("groups", "warn" if outbox.has_sent_to_a_group(app.views) else "ok", detail, fix)


async def _updates(app: App, call: Call, hook: dict[str, Any]) -> Finding:
    ours = app.config.telegram.webhook_url
    if hook["url"] not in ("", ours):
        return Finding(
            "updates", "fail", "Another program's webhook gets the bot's messages.", "`tapeline setup` clears it."
        )
    if ours and hook.get("pending_update_count") and (error := hook.get("last_error_message")):
        return Finding(
            "updates", "fail", f"The webhook fails: {error}", "Forward the requests for webhook_url to webhook_port."
        )
    if ours:
        return Finding("updates", "ok", "Messages arrive by webhook.")
    problem = health.last_heartbeat(app.home).problems.get(health.CONFLICT, "")
    # Listening would disturb a service, here or on another machine. Without an offset, nothing is confirmed.
    if not service_runs(app.home) and not app.cluster:
        try:
            await call(app.config, "getUpdates", timeout=LISTEN_SECONDS, limit=1)
        except Refused as refusal:
            problem = str(refusal)
    fix = "Stop the other program that uses this token, or give Tapeline a bot of its own."
    return (
        Finding("updates", "fail", problem, fix)
        if problem
        else Finding("updates", "ok", "No other program was seen using this bot.")
    )


async def _engine(app: App, name: str) -> list[Finding]:
    installed = app.engines.installed()
    if name not in installed and name != app.config.engine:
        return []
    gravity: Literal["warn", "fail"] = "fail" if name == session_settings.default_engine(app) else "warn"
    try:
        version = await app.engines.version(name)
        logged_in = await app.engines.logged_in(name)
        if logged_in is None:
            logged_in = bool((await app.warm_pool.catalog(name, session_settings.default_folder(app))).models)
    except Refused as refusal:
        return [Finding(name, gravity, "It cannot be used.", str(refusal))]
    if not logged_in:
        return [Finding(name, gravity, f"{version}, with no login or key.", app.engines.how_to_log_in(name))]
    return [Finding(name, "ok", f"{version}, with a login or a key.")]


def _log(app: App) -> Finding:
    result = app.journal.log.verify(lambda position: None)
    if result.bad_position:
        detail = f"It is broken at position {result.bad_position}: {result.fault}."
        return Finding("log", "fail", detail, "Keep the file, and `tapeline restore` a backup into a new home.")
    return Finding("log", "ok", f"{result.head.position:,} events verified.")


def _modes(app: App) -> Finding:
    files = [app.home / name for name in ("config.toml", "log.db", "mirror.db", "views.db")]
    if loose := [str(path) for path in files if path.exists() and path.stat().st_mode & 0o077]:
        return Finding(
            "modes", "warn", "The permissions of some files let other users read them.", f"chmod 600 {' '.join(loose)}"
        )
    return Finding("modes", "ok", "Tapeline's home and its files are private.")


def _disk(app: App) -> Finding:
    free = shutil.disk_usage(app.home).free
    detail = f"{free >> 20:,} MiB free."
    if free >= LOW_DISK:
        return Finding("disk", "ok", detail)
    return Finding("disk", "fail" if free < NO_DISK else "warn", detail, f"Make room on the disk of {app.home}.")


def _service(app: App) -> list[Finding]:
    if not service_runs(app.home):
        return [Finding("service", "warn", "It is not running.", "Run `tapeline daemon start`, or `tapeline serve`.")]
    fix = "See `tapeline daemon logs`, or send /restart."
    faults = [
        Finding("service", "fail", each, fix) for each in health.assess(app, health.last_heartbeat(app.home)).faults
    ]
    return faults or [Finding("service", "ok", "It is running, and nothing is stuck.")]
