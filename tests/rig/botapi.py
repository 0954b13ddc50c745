"""A Bot API server on loopback: HTTP, long polls, webhooks, and the ways in which they fail."""

import asyncio
import contextlib
import json
import math
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from tests.rig.chats import Call, Upload
from tests.rig.limits import MEGABYTE, Refused, require, too_many_requests
from tests.rig.methods import Methods

TOKEN = "424242:AAtest-token-for-the-simulator-0123456"
# A form carries every value as text. These stay text, and the others are JSON.
TEXTS = {"text", "caption", "name", "url", "secret_token", "file_id", "callback_query_id", "description"}
OPT_IN_UPDATES = {"chat_member", "message_reaction", "message_reaction_count"}
OTHER_POLLER = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


@dataclass
class Fault:
    """Meets the next `times` calls of `method` (None: of any), until `end()` or `api.heal()`."""

    effect: Refused | str
    method: str | None
    times: float
    hits: int = 0

    def end(self):
        self.times = 0


def decoded(key, value):
    if isinstance(value, web.FileField):
        with value.file:
            return Upload(value.filename, value.file.read())
    if key not in TEXTS:
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return value


async def parameters_of(request):
    if request.content_type == "application/json":
        return {key: value for key, value in (await request.json()).items() if value is not None}
    return {key: decoded(key, value) for key, value in {**request.query, **await request.post()}.items()}


class BotApi(Methods):
    def __init__(self):
        super().__init__()
        self.token, self.url = TOKEN, ""
        self.webhook = {}  # the parameters of setWebhook, while one is set
        self.webhook_statuses = []  # the answer to each push; 0 when none came
        self._allowed_updates = []
        self._handed_out = []
        self._faults = []
        self._latest_poll = None
        self._port_holder = socket.socket()
        self._runner = self._pusher = None

    async def __aenter__(self):
        # Bound but never listening, it keeps the port ours while connections are being refused.
        self._port_holder.bind(("127.0.0.1", 0))
        self._port_holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.port = self._port_holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        await self.accept_connections()
        self._pusher = asyncio.create_task(self._push_to_webhook())
        return self

    async def __aexit__(self, *error):
        self._pusher.cancel()
        await asyncio.wait([self._pusher])
        await self.refuse_connections()
        self.close()

    def close(self):
        self._port_holder.close()

    @property
    def polls(self):
        return len(self.called("getUpdates"))

    # Faults.

    async def refuse_connections(self):
        """Cut every open connection and refuse new ones, until `accept_connections`."""
        if runner := self._runner:
            self._runner = None
            await runner.cleanup()

    async def accept_connections(self):
        app = web.Application(client_max_size=100 * MEGABYTE)
        app.router.add_route("*", "/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/files/{file}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, reuse_port=True).start()

    def outage(self, method=None, times=math.inf):
        """502 with a gateway's HTML page. File downloads go by the method name "download"."""
        return self._add(Fault(Refused(502, "Bad Gateway"), method, times))

    def flood(self, retry_after, method="sendMessage", times=1):
        return self._add(Fault(too_many_requests(retry_after), method, times))

    def conflict(self, times=1):
        return self._add(Fault(Refused(409, OTHER_POLLER), "getUpdates", times))

    def reject(self, description, method="sendMessage", times=1, code=400, **parameters):
        return self._add(Fault(Refused(code, description, **parameters), method, times))

    def swallow(self, method="sendMessage", times=1):
        """The call takes effect, but its answer never comes."""
        return self._add(Fault("swallow", method, times))

    def cut(self, method="sendMessage", times=1):
        """The call takes effect, and the connection closes in place of its answer."""
        return self._add(Fault("cut", method, times))

    def restart(self, method="sendMessage", times=1):
        """The call takes effect, and is answered with 500, as when the API's server restarts."""
        return self._add(Fault("restart", method, times))

    def hang(self, method="getUpdates", times=1):
        """The call has no effect and no answer."""
        return self._add(Fault("hang", method, times))

    def heal(self):
        self._faults.clear()

    def _add(self, fault):
        self._faults.append(fault)
        self.changes.announce()  # a poll that is already open meets it too
        return fault

    async def _meet_fault(self, method):
        fault = next((f for f in self._faults if f.method in (None, method) and f.hits < f.times), None)
        if not fault:
            return None
        fault.hits += 1
        self.changes.announce()
        if isinstance(fault.effect, Refused):
            raise fault.effect
        if fault.effect == "hang":
            await asyncio.Future()
        return fault.effect

    # Serving.

    async def _serve(self, request):
        return await self.respond(request.match_info.get("method", "download"), await parameters_of(request), request)

    async def respond(self, method, parameters, request=None):
        """The HTTP response to one call. With no `request`, the call comes from within this process."""
        call = Call(method, parameters)
        self.calls.append(call)
        self.changes.announce()
        try:
            effect = await self._meet_fault(call.name)
            response = await self._respond(request, call)
        except Refused as refusal:
            call.refusal = refusal.description
            if refusal.code == 502:
                return web.Response(status=502, text="<html><h1>502 Bad Gateway</h1></html>", content_type="text/html")
            return web.json_response(refusal.body, status=refusal.code)
        finally:
            self.changes.announce()
        if effect == "restart":
            return web.json_response(Refused(500, "Internal Server Error: restart").body, status=500)
        if effect == "cut":
            request.transport.abort()
        if effect:
            await asyncio.Future()
        return response

    async def _respond(self, request, call):
        if request is not None and request.match_info["token"] != self.token:
            raise Refused(401, "Unauthorized")
        if request is not None and request.match_info.get("file") in self.files:
            return web.Response(body=self.files[request.match_info["file"]])
        if not (method := getattr(self, f"_{call.method}", None)):
            raise Refused(404, "Not Found: the simulator has no such method or file")
        result = method(call.parameters)
        return web.json_response({"ok": True, "result": await result if asyncio.iscoroutine(result) else result})

    def _deliverable(self):
        def is_wanted(update):
            kinds = update.keys() - {"update_id"}
            return kinds & set(self._allowed_updates) if self._allowed_updates else kinds - OPT_IN_UPDATES

        self.pending[:] = filter(is_wanted, self.pending)
        return self.pending

    async def _getUpdates(self, parameters):
        self._latest_poll = parameters
        self._allowed_updates = parameters.get("allowed_updates", self._allowed_updates)
        offset, deadline = parameters.get("offset", 0), time.monotonic() + parameters.get("timeout", 0)
        self.confirmed = max(self.confirmed, offset)
        if offset < 0:
            del self.pending[:offset]
        # Only what was handed out can be confirmed, so a redelivered update gets past the offset once.
        for update in self._handed_out:
            if update["update_id"] < offset and update in self.pending:
                self.pending.remove(update)
        self._handed_out = [update for update in self._handed_out if update["update_id"] >= offset]
        self.changes.announce()
        while True:
            if self.webhook:
                raise Refused(409, "Conflict: can't use getUpdates method while webhook is active")
            if self._latest_poll is not parameters:
                raise Refused(409, OTHER_POLLER)
            if self._deliverable() or time.monotonic() >= deadline:
                self._handed_out = self.pending[: parameters.get("limit", 100)]
                return self._handed_out
            await self.changes.next(deadline - time.monotonic())
            await self._meet_fault("getUpdates")

    def _setWebhook(self, parameters):
        self._deleteWebhook(parameters)
        if parameters.get("url"):
            on_loopback = urlsplit(parameters["url"]).hostname in {"127.0.0.1", "localhost"}
            require(on_loopback, "bad webhook: the simulator pushes to loopback only")
            self._allowed_updates = parameters.get("allowed_updates", self._allowed_updates)
            self.webhook = parameters
        return True

    def _deleteWebhook(self, parameters):
        self.webhook = {}
        if parameters.get("drop_pending_updates"):
            self.pending.clear()
        return True

    def _getWebhookInfo(self, parameters):
        url = self.webhook.get("url", "")
        return {"url": url, "has_custom_certificate": False, "pending_update_count": len(self.pending)}

    async def _push_to_webhook(self):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as http:
            while True:
                await self.changes.until(lambda: self.webhook and self._deliverable(), math.inf)
                update, url, status = self.pending[0], self.webhook["url"], 0
                secret = self.webhook.get("secret_token")
                headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
                with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                    async with http.post(url, json=update, headers=headers, allow_redirects=False) as response:
                        status = response.status
                self.webhook_statuses.append(status)
                self.changes.announce()
                if not 200 <= status < 300:
                    await asyncio.sleep(0.2)
                elif update in self.pending:
                    self.pending.remove(update)
                    self.confirmed = max(self.confirmed, update["update_id"] + 1)
