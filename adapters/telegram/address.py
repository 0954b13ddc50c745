"""Converts between the log's name for a chat (`CHAT` or `CHAT:TOPIC`) and Telegram's ids."""

from typing import Any

from domain.access import Access

GENERAL = 1  # messages to this topic must not name it


def chat_of(access: Access, source: dict[str, Any]) -> str:
    """Returns the log's name for a message's chat. A thread id counts only if it is a topic, not a reply chain."""
    chat = next((old for old, new in access.moved.items() if new == source["chat"]["id"]), source["chat"]["id"])
    thread = source.get("message_thread_id") if source.get("is_topic_message") else None
    return f"{chat}:{thread}" if thread and thread != GENERAL else str(chat)


def address_of(access: Access, chat: str) -> dict[str, int]:
    """Returns the Bot API parameters that address the chat, following its upgrade to a supergroup."""
    number, _, thread = chat.partition(":")
    address = {"chat_id": access.moved.get(int(number), int(number))}
    return address | {"message_thread_id": int(thread)} if thread else address
