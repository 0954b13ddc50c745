"""Receives updates: checks the sender, stores the update, and only then confirms it. A stranger's is not stored."""

import asyncio
import json
import re
import time
from contextlib import suppress

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries.health import CONFLICT
from adapters.app.system.json_type import Json
from adapters.app.system.masking import MASK
from adapters.app.system.waiting import retry_pause
from adapters.app.usecases import mcp_setup
from adapters.app.usecases.projects import CREDENTIALS
from adapters.telegram import groups, rich
from adapters.telegram.address import chat_of
from adapters.telegram.batching import is_command
from adapters.telegram.client import Client
from adapters.telegram.errors import Flooded, Rejected, TelegramError
from adapters.telegram.incoming import full_name, parse
from domain import access, update
from domain.access import ACCESS, Access
from domain.chat import Chat
from domain.update import Update, UpdateReceived
from projections import outbox

KINDS = ["message", "edited_message", "callback_query", "my_chat_member"]
MALFORMED = (KeyError, TypeError, ValueError, IndexError, AttributeError, RecursionError)
POLL_SECONDS = 25
HANDLING_SECONDS = 0.01  # the next poll waits this long, so that a prompt reaches its engine first
CONFLICT_SECONDS = 120
PAIRING = re.compile(r"\s*/start(?:@\w+)?\s+([\w-]{1,64})\s*", re.IGNORECASE)
CLONING = re.compile(r"\s*/clone\b", re.IGNORECASE)


def _rewritten(source: Json, text: str) -> Json:
    return source | {"text": text, "entities": [], "link_preview_options": {}, "rich_message": {}}


def _without_mcp_secrets(part: Json) -> Json:
    """Masks any `/mcp add` that a reply, a quote or a forward repeats, since it may hold credentials."""
    kept = {name: _without_mcp_secrets(each) if isinstance(each, dict) else each for name, each in part.items()}
    for name in ("text", "caption"):
        if mcp_setup.may_hold_secrets(text := str(part.get(name, ""))) and not text.startswith(
            f"/mcp {mcp_setup.REFUSED} "
        ):
            kept |= {name: f"/mcp {MASK}", "entities": [], "caption_entities": [], "link_preview_options": {}}
    if part.get("rich_message") and mcp_setup.may_hold_secrets(rich.markdown(part["rich_message"])):
        kept = _rewritten(kept, f"/mcp {MASK}")
    if kept.get("reply_to_message", {}).get("text") == f"/mcp {MASK}":
        kept.pop("quote", None)
    return kept


class Intake:
    """Stores the updates of allowed users in the log."""

    def __init__(self, app: App, client: Client) -> None:
        self._app, self._client = app, client
        self._conflict_at = 0.0

    async def poll(self) -> None:
        """Fetches and stores updates by long polling, until it is cancelled."""
        offset, failures = None, 0
        seconds = max(1, int(min(POLL_SECONDS, self._client.settings.timeout_seconds)))
        while True:
            wait = seconds if self._app.polled_at else 0  # the first says at once what was waiting
            try:
                updates = await self._client.call("getUpdates", offset=offset, timeout=wait, allowed_updates=KINDS)
            except TelegramError as error:
                await self._poll_failed(error)
                await asyncio.sleep(error.seconds if isinstance(error, Flooded) else retry_pause(failures))
                failures += 1
                continue
            self._app.report("connection to Telegram", None)
            if time.monotonic() > self._conflict_at + CONFLICT_SECONDS:  # two pollers each win some polls
                self._app.report(CONFLICT, None)
            await self.take(updates)
            self._app.polled_at = time.time()
            # After a quiet week the ids start again, and an old offset would confirm them unseen.
            offset, failures = updates[-1]["update_id"] + 1 if updates else None, 0
            if updates:
                await asyncio.sleep(HANDLING_SECONDS)

    async def _poll_failed(self, error: TelegramError) -> None:
        problem = str(error)
        if isinstance(error, Rejected) and error.mentions("webhook"):
            with suppress(TelegramError):
                await self._client.call("deleteWebhook")  # which keeps the updates that wait
                return
        elif isinstance(error, Rejected) and error.mentions("conflict"):
            problem = "Telegram reports a conflict: another program polls with this bot's token. Stop that one."
            self._conflict_at = time.monotonic()
            self._app.report(CONFLICT, problem)
            return
        self._app.report("connection to Telegram", problem)

    async def take(self, updates: list[Json]) -> None:
        """Stores the updates in one commit. Once it returns, they may be confirmed to Telegram."""
        outsiders = await self._app.commit(lambda change: [raw for raw in updates if not self._admit(change, raw)])
        for raw in outsiders:
            with suppress(TelegramError, *MALFORMED):
                await groups.explain(self._app, self._client, raw)

    def _admit(self, change: Change, raw: Json) -> bool:
        """Adds the update to the change, and returns False if it is malformed or from a stranger."""
        try:
            incoming = parse(raw)
            chat = chat_of(change.load(Access, ACCESS), incoming.source)
        except MALFORMED:
            return False  # it is neither a message nor a tap, and must not hold up the others
        source, settings = incoming.source, self._client.settings
        change, group = change.by(f"telegram:{incoming.user}"), source["chat"]["id"]
        if group == incoming.user and (code := PAIRING.fullmatch(incoming.text)):
            change.do(access.pair, Access(ACCESS), code[1], incoming.user, full_name(source["from"]), time.time())
        trusted = incoming.user == group and group in settings.anonymous_admin_groups
        old, new = source.get("migrate_from_chat_id", group), source.get("migrate_to_chat_id", group)
        # Telegram reports an upgrade in the name of the group, or of any admin.
        trusted |= old != new and outbox.has_sent(self._app.views, str(old))
        if not trusted and incoming.user not in change.load(Access, ACCESS).users(settings.allowed_users):
            return False
        if old != new:
            change.do(access.move, Access(ACCESS), old, new)
        elif not incoming.empty and not incoming.is_for_another(change.load(Access, ACCESS).bot):
            key = f"{self._client.bot_id}:{raw['update_id']}"
            if (
                mcp_setup.may_hold_secrets(incoming.text)
                and is_command(incoming)
                and not incoming.edited
                and not change.load(Update, key).received
            ):
                line = mcp_setup.save_and_redact(self._app, incoming.text, change.load(Access, ACCESS).bot)
                raw = {name: _rewritten(each, line) if each is source else each for name, each in raw.items()}
            text = json.dumps(_without_mcp_secrets(raw), ensure_ascii=False)
            if CLONING.match(incoming.text) or getattr(change.load(Chat, chat).awaited, "command", "") == "/clone":
                text = CREDENTIALS.sub(f"{MASK}@", text)
            received = UpdateReceived(chat=chat, raw=text)
            change.do(update.receive, Update(key), received)
        return True
