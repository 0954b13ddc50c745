"""Tells a group why the bot ignores its messages: privacy mode is on, or the sender is an anonymous admin."""

import time

from adapters.app.core.app import App
from adapters.app.core.change import Change, delivery_id
from adapters.app.system.json_type import Json
from adapters.telegram.address import chat_of
from adapters.telegram.client import Client
from adapters.telegram.incoming import parse
from domain.access import ACCESS, Access
from domain.delivery import Delivery
from domain.message import message

ANONYMOUS = (
    "This message came from an anonymous admin, so Tapeline cannot tell who sent it, and did nothing. "
    "Turn off “Remain anonymous”, or add {} to anonymous_admin_groups under [telegram] to trust all of them."
)
PRIVACY_MODE = (
    "Tapeline gets only commands and replies to its own messages here, because the bot's privacy mode is on. "
    "For it to get plain messages, make it an admin of this group. Or turn the mode off with /setprivacy at "
    "@BotFather, then remove the bot from this group and add it again."
)


async def explain(app: App, client: Client, update: Json) -> None:
    """Sends such a notice, if one is due, for an update that the intake did not store."""
    if joining := update.get("my_chat_member"):
        await _explain_privacy(app, client, joining, update["update_id"])
    elif "message" in update:
        await _explain_anonymity(app, client, update)


async def _explain_privacy(app: App, client: Client, joining: Json, update_id: int) -> None:
    """Warns of privacy mode when the bot joins as a member. An admin gets every message, whatever the mode."""
    group, was, now = joining["chat"]["id"], joining["old_chat_member"]["status"], joining["new_chat_member"]["status"]
    if group > 0 or now != "member" or was in ("member", "restricted"):
        return
    if (await client.call("getMe")).get("can_read_all_group_messages"):
        return
    if joining["from"]["id"] in app.users or await _has_allowed_admin(app, client, group):
        await _say_once(app, joining, PRIVACY_MODE, delivery_id("deaf", str(group), str(update_id)))


async def _explain_anonymity(app: App, client: Client, update: Json) -> None:
    """Warns of an anonymous admin's message, once a day. Telegram's own service messages do not count."""
    incoming = parse(update)
    group = incoming.source["chat"]["id"]
    key = delivery_id("anonymous", str(group), time.strftime("%F"))
    if incoming.user != group or group > 0 or incoming.empty or incoming.is_for_another(app.load(Access, ACCESS).bot):
        return
    if not app.load(Delivery, key).queued and await _has_allowed_admin(app, client, group):
        await _say_once(app, incoming.source, ANONYMOUS.format(group), key)


async def _has_allowed_admin(app: App, client: Client, group: int) -> bool:
    for user in app.users:
        if (await client.call("getChatMember", chat_id=group, user_id=user))["status"] in ("creator", "administrator"):
            return True
    return False


async def _say_once(app: App, source: Json, text: str, key: str) -> None:
    def say(change: Change) -> None:
        if not change.load(Delivery, key).queued:
            change.say(chat_of(change.load(Access, ACCESS), source), message(text), key=key)

    await app.commit(say)
