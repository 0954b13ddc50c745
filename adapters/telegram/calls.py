"""Turns a message into the Bot API calls that deliver it, with a simpler call to try when one is rejected."""

from dataclasses import dataclass, replace

from adapters.app.system.json_type import Json
from adapters.telegram.errors import Rejected
from adapters.telegram.render import render
from domain.message import Button, File, Message

REPEAT = "(possible repeat)\n"
TEXT_LIMIT = 4096 - len(REPEAT)
PHOTO_TYPES = ("image/jpeg", "image/png", "image/webp")
PHOTO_BYTES = 10 * 1024 * 1024
NO_LINK_PREVIEW = {"is_disabled": True}  # or Telegram would fetch whatever address an agent writes


@dataclass(frozen=True)
class Call:
    """One call to the Bot API."""

    method: str
    parameters: Json

    @property
    def edits(self) -> int | None:
        """The id of the message that the call edits or deletes, if any."""
        return self.parameters.get("message_id")

    @property
    def file(self) -> File | None:
        return self.parameters.get("photo") or self.parameters.get("document")

    def marked_as_repeat(self) -> "Call":
        """Returns the call with a "possible repeat" note, for when an earlier attempt may have arrived."""
        if self.edits or self.method == "createForumTopic":
            return self
        if "text" not in self.parameters:
            return replace(self, parameters=self.parameters | {"caption": REPEAT.strip()})
        entities = [each | {"offset": each["offset"] + len(REPEAT)} for each in self.parameters.get("entities") or ()]
        return replace(
            self, parameters=self.parameters | {"text": REPEAT + self.parameters["text"], "entities": entities}
        )

    def fallback(self, rejection: Rejected) -> "Call | None":
        """Returns a simpler call to try after the rejection, if any. Each drops one thing, so the attempts end."""

        def without(name: str) -> Json:
            return {key: value for key, value in self.parameters.items() if key != name}

        if self.parameters.get("entities") and rejection.mentions("entit", "url"):
            return Call(self.method, without("entities"))
        if "message_thread_id" in self.parameters and rejection.mentions("thread not found", "topic_"):
            return Call(self.method, without("message_thread_id"))
        if self.method == "editMessageText":
            return Call("sendMessage", without("message_id"))
        if self.method == "sendPhoto":
            return Call("sendDocument", without("photo") | {"document": self.parameters["photo"]})
        return None


def keyboard(delivery: str, rows: tuple[tuple[Button, ...], ...]) -> Json | None:
    """Makes an inline keyboard. A button's data is its delivery, row and column; its command stays in the log."""
    buttons = [
        [
            {"text": each.label[:100] or "…", "callback_data": f"{delivery}.{row}.{column}"}
            for column, each in enumerate(buttons_in_row)
        ]
        for row, buttons_in_row in enumerate(rows)
    ]
    return {"inline_keyboard": buttons} if buttons else None


def calls_of(delivery: str, message: Message, earlier: list[int] | None) -> list[Call]:
    """Returns the calls that deliver the message, without the chat's address.

    `earlier` has Telegram's ids for the parts of the message that this one replaces.
    """
    if message.topic:
        return [Call("createForumTopic", {"name": message.topic.name[:128]})]
    parts = render(message.blocks, TEXT_LIMIT)
    calls = []
    for number, part in enumerate(parts):
        text: Json = {"text": part.text, "entities": part.entities or None, "link_preview_options": NO_LINK_PREVIEW}
        if number == len(parts) - 1:
            text["reply_markup"] = keyboard(delivery, message.buttons)
        edits = {"message_id": earlier[number]} if earlier and number < len(earlier) else {}
        calls.append(Call("editMessageText" if edits else "sendMessage", text | edits))
    for file in message.files:
        kind = "photo" if file.mime in PHOTO_TYPES and file.size <= PHOTO_BYTES else "document"
        calls.append(Call(f"send{kind.title()}", {kind: file}))
    if not calls:
        return [Call("deleteMessage", {"message_id": each}) for each in earlier or ()]
    for number, call in enumerate(calls):
        call.parameters["disable_notification"] = (message.silent or number > 0) or None
    return calls
