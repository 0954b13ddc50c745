"""Between the log's name for a chat and Telegram's ids."""

from typing import Any

from domain.access import Access

GENERAL = 1  # messages to this topic must not name it


def chat_of(access: Access, source: dict[str, Any]) -> str:
    """A thread id can also mean a chain of replies, which is no topic."""
    chat = next((old for old, new in access.moved.items() if new == source["chat"]["id"]), source["chat"]["id"])
    thread = source.get("message_thread_id") if source.get("is_topic_message") else None
    return f"{chat}:{thread}" if thread and thread != GENERAL else str(chat)


def address_of(access: Access, chat: str) -> dict[str, int]:
    number, _, thread = chat.partition(":")
    address = {"chat_id": access.moved.get(int(number), int(number))}
    return address | {"message_thread_id": int(thread)} if thread else address
