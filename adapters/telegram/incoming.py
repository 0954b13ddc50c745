"""Parses a raw Telegram update into the parts that Tapeline needs."""

import json
import mimetypes
from collections.abc import Mapping
from dataclasses import dataclass

from adapters.app.system.json_type import Json
from adapters.telegram import rich

SPOKEN = {"voice": "audio/ogg", "audio": "audio/mpeg", "video_note": "video/mp4"}
FILES = {"photo": "image/jpeg", "animation": "video/mp4", "video": "video/mp4", "document": "application/octet-stream"}
# Telegram's apps turn these into styles as one types, so that __init__.py would arrive as init.py.
MARKS = {"bold": ("**", "**"), "italic": ("__", "__"), "strikethrough": ("~~", "~~"), "spoiler": ("||", "||")}
CODE_MARKS = {"code": ("`", "`"), "pre": ("```\n", "\n```")}
DESCRIBED = ("venue", "location", "contact", "poll", "checklist", "dice")


@dataclass(frozen=True)
class Media:
    """A file in a message, not downloaded yet."""

    kind: str
    file_id: str
    name: str
    mime: str
    identity: str

    @property
    def spoken(self) -> bool:
        return self.kind in SPOKEN


@dataclass(frozen=True)
class Incoming:
    """A message, an edit of one, or a tap on a button."""

    source: Json  # the message, or what stands for it
    user: int  # for an anonymous admin, the group
    text: str = ""
    media: tuple[Media, ...] = ()  # only a rich message has more than one
    edited: bool = False
    tap: Json | None = None

    @property
    def empty(self) -> bool:
        return not (self.text or self.media or self.tap)

    @property
    def prose(self) -> str:
        """The text with its code marked too, as an agent should read it."""
        return _text(self.source, MARKS | CODE_MARKS) if self.text == _text(self.source) else self.text

    @property
    def content(self) -> tuple[str, ...]:
        """The text and the files' ids, for telling whether an edit changed anything."""
        return self.prose, *(each.identity for each in self.media)

    def is_for_another(self, bot: str) -> bool:
        """Whether a group message replies to or mentions another person, and does not name the bot."""
        if (
            self.tap
            or self.source["chat"]["id"] > 0
            or f"@{bot}".lower() in self.text.lower()
            or self.text.startswith("/")
        ):
            return False
        author = self.replied.source.get("from", {}) if self.replied else {}
        answers = author and author["id"] != self.user and author.get("username") != bot
        mentions = any(
            each["type"] in ("mention", "text_mention") and not each["offset"]
            for each in self.source.get("entities", ())
        )
        return bool(answers or mentions)

    @property
    def origin(self) -> str | None:
        """The name of the original sender, if the message was forwarded."""
        if not (origin := self.source.get("forward_origin")):
            return None
        sender = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
        return str(origin.get("sender_user_name") or full_name(sender))

    @property
    def replied(self) -> "Incoming | None":
        """The message that this one replies to. In a topic every message replies to its opening, which is ignored."""
        source = self.source.get("reply_to_message") or self.source.get("external_reply") or {}
        if "forum_topic_created" in source or not (source or "quote" in self.source):
            return None
        return Incoming(source, 0, self.source.get("quote", {}).get("text") or _text(source), _media(source))


def parse(raw: Json) -> Incoming:
    """Reads an update that holds a message, an edit or a tap. Any other raises `KeyError`."""
    if tap := raw.get("callback_query"):
        return Incoming(tap["message"], tap["from"]["id"], tap=tap)
    source, edited = raw.get("message") or raw["edited_message"], "edited_message" in raw
    user = source["sender_chat"]["id"] if "sender_chat" in source else source["from"]["id"]
    if edited and "location" in source:  # a live location moves by edits
        return Incoming(source, user)
    return Incoming(source, user, _text(source), _media(source), edited)


def full_name(sender: Json) -> str:
    name = sender.get("title") or " ".join(filter(None, (sender.get("first_name"), sender.get("last_name"))))
    return f"{name} (@{sender['username']})" if sender.get("username") else name or "someone"


def _marked(text: str, entities: list[Json], marks: Mapping[str, tuple[str, str]]) -> str:
    """Puts Markdown marks back around the text's styled parts."""
    cuts = []
    for number, each in enumerate(entities):
        if each.get("type") in marks and (each["offset"] or not text.startswith("/")):
            opening, closing = marks[each["type"]]
            cuts += [(each["offset"], number, opening), (each["offset"] + each["length"], -1 - number, closing)]
    units, pieces, done = text.encode("utf-16-le", "surrogatepass"), [], 0
    for offset, _, mark in sorted(cuts):
        pieces += [units[done : 2 * offset], mark.encode("utf-16-le")]
        done = 2 * offset
    return b"".join((*pieces, units[done:])).decode("utf-16-le", "replace")


def _text(source: Json, marks: Mapping[str, tuple[str, str]] = MARKS) -> str:
    if text := source.get("text") or source.get("caption"):
        entities = source.get("entities") or source.get("caption_entities") or []
        text = _marked(text, entities, marks)
        hidden = [each["url"] for each in entities if each.get("type") == "text_link"]
        return f"{text}\n\n[Links: {' '.join(hidden)}]" if hidden else str(text)
    if "rich_message" in source:
        return rich.markdown(source["rich_message"])
    if "sticker" in source:
        return f"[A sticker] {source['sticker'].get('emoji', '')}"
    kind = next((each for each in DESCRIBED if each in source), None)
    return f"[A {kind}] {json.dumps(source[kind], ensure_ascii=False)}" if kind else ""


def _media(source: Json) -> tuple[Media, ...]:
    return tuple(filter(None, map(_file, (source, *rich.media(source.get("rich_message", {}))))))


def _file(source: Json) -> Media | None:
    for kind, usual in (SPOKEN | FILES).items():
        if file := source.get(kind):
            file = file[-1] if kind == "photo" else file  # the largest size
            mime = file.get("mime_type") or usual
            name = file.get("file_name") or kind + (mimetypes.guess_extension(mime) or "")
            return Media(kind, file["file_id"], name, mime, file.get("file_unique_id", ""))
    return None
