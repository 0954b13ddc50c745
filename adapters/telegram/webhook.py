"""Receives the updates that Telegram pushes. They go through the same intake as polled ones; 200 confirms them."""

import asyncio
import hmac
from hashlib import sha256

from aiohttp import web

from adapters.app.core.app import App
from adapters.telegram.client import Client
from adapters.telegram.errors import TelegramError
from adapters.telegram.intake import KINDS, Intake

HEADER = "X-Telegram-Bot-Api-Secret-Token"
CHECK_SECONDS = 60


async def listen(app: App, client: Client, intake: Intake) -> None:
    """Serves the webhook, and keeps it registered with Telegram, until it is cancelled."""
    settings = client.settings
    # One made from the token is as hard to guess, needs no storing, and is the same after a restart.
    secret = settings.webhook_secret or sha256(f"webhook {settings.token}".encode()).hexdigest()

    async def receive(request: web.Request) -> web.Response:
        if not hmac.compare_digest(request.headers.get(HEADER, "").encode(errors="replace"), secret.encode()):
            return web.Response(status=403)
        try:
            update = await request.json()
        except ValueError:
            return web.Response(status=400)
        await intake.take([update])
        return web.Response()

    server = web.Application(client_max_size=4 << 20)
    server.router.add_post("/{path:.*}", receive)
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _bind(app, runner, settings.webhook_host, settings.webhook_port)
        await _keep_registered(app, client, secret)
    finally:
        await runner.cleanup()


async def _bind(app: App, runner: web.AppRunner, host: str, port: int) -> None:
    while True:
        site = web.TCPSite(runner, host, port)
        try:
            return await site.start()
        except OSError as error:
            await site.stop()
            advice = "Free that port, or set another [telegram] webhook_port."
            app.report("connection to Telegram", f"The webhook cannot listen on {host}:{port}: {error}. {advice}")
            await asyncio.sleep(5)


async def _keep_registered(app: App, client: Client, secret: str) -> None:
    url, registered = client.settings.webhook_url, False
    while True:
        try:
            if not registered:
                # With one connection, updates come in order.
                await client.call("setWebhook", url=url, secret_token=secret, allowed_updates=KINDS, max_connections=1)
            info = await client.call("getWebhookInfo")
            registered = info["url"] == url
            stuck = info.get("pending_update_count") and info.get("last_error_message")
            app.report("connection to Telegram", f"Telegram cannot reach the webhook: {stuck}" if stuck else None)
        except TelegramError as error:
            app.report("connection to Telegram", f"The webhook could not be set: {error}")
        await asyncio.sleep(CHECK_SECONDS if registered else 2)
