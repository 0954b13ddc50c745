"""Starts the Telegram adapter's workers."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import count

from adapters.app.chat.registry import listed
from adapters.app.core.app import App
from adapters.app.core.supervision import for_each, restart_on_failure
from adapters.app.system.waiting import retry_pause
from adapters.telegram.client import Client
from adapters.telegram.errors import TelegramError
from adapters.telegram.inbox import Inbox
from adapters.telegram.intake import Intake
from adapters.telegram.limiter import Limiter
from adapters.telegram.outbox import Outbox
from adapters.telegram.preview import Previews
from domain import access
from domain.access import ACCESS, Access
from projections import inbox, outbox, sessions


async def run(app: App) -> None:
    """Runs the intake, the inbox, the outbox and the previews until it is cancelled."""
    client, limiter = Client(app.config), Limiter(app.config.telegram.messages_per_second)
    intake, previews = Intake(app, client), Previews(app, client, limiter)
    deliver = Outbox(app, client, limiter, previews).deliver
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(for_each(app, outbox.chats, deliver))
            tasks.create_task(for_each(app, outbox.chats_with_previews, partial(deliver, preview=True)))
            tasks.create_task(for_each(app, sessions.running, previews.show))
            await restart_on_failure("greeting", partial(_identify, app, client))
            tasks.create_task(for_each(app, inbox.chats, Inbox(app, client).work))
            tasks.create_task(_publish_menu(client))
            if app.config.telegram.webhook_url:
                from adapters.telegram import webhook

                await restart_on_failure("webhook", partial(webhook.listen, app, client, intake))
            else:
                await restart_on_failure("polling", intake.poll)
    finally:
        await client.close()


async def _identify(app: App, client: Client) -> None:
    for failures in count():
        try:
            await app.do(access.identify, Access(ACCESS), (await client.call("getMe"))["username"])
            return
        except TelegramError as error:
            app.report("connection to Telegram", str(error))
            await asyncio.sleep(retry_pause(failures))


async def _publish_menu(client: Client) -> None:
    menu = [{"command": each.name, "description": each.summary} for each in listed() if each.in_menu]
    with suppress(TelegramError):
        await client.call("setMyCommands", commands=menu)
