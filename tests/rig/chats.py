"""Telegram as a person has it: what they do in a chat, and what they see there."""

import itertools
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.rig.limits import utf16
from tests.rig.waiting import PATIENCE, Changes

OWNER = 1001
STRANGER = 6666
GROUP = -1001234567890
BOT = {"id": 424242, "is_bot": True, "first_name": "Tapeline", "username": "tapeline_test_bot"}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
STATUS = re.compile("Working · .+|Waiting for you|Stopping")


class Upload(NamedTuple):
    name: str
    data: bytes


def is_preview(parameters):
    """Whether a call shows a turn's preview, which a person knows by its last line and its one button."""
    rows = parameters.get("reply_markup", {}).get("inline_keyboard", [])
    last_line = parameters.get("text", "").rpartition("\n")[2]
    return [each["text"] for row in rows for each in row] == ["Stop"] and bool(STATUS.fullmatch(last_line))


@dataclass(frozen=True)
class Shown:
    """One state of one of the bot's messages. A caption is the `text`."""

    method: str
    chat: int
    thread: int | None
    text: str
    message_id: int | None = None
    entities: list[dict] = field(default_factory=list)
    buttons: list[dict] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)
    silent: bool = False
    reply_to: int | None = None
    parameters: dict = field(default_factory=dict, repr=False)
    media: dict = field(default_factory=dict, repr=False)
    at: float = field(default_factory=time.monotonic, repr=False)

    @property
    def labels(self):
        return [button["text"] for button in self.buttons]

    @property
    def preview(self):
        return is_preview(self.parameters)

    def holds(self, marker):
        return marker in self.text or any(marker.encode() in upload.data for upload in self.uploads)

    def button(self, label):
        """The button with just that label, else the first whose label holds it, else None."""
        near = [button for button in self.buttons if label in button["text"]]
        return min(near, key=lambda button: button["text"] != label, default=None)

    def styled(self, kind):
        """The stretches of text under entities of that type."""
        units = self.text.encode("utf-16-le")
        spans = [(entity["offset"], entity["length"]) for entity in self.entities if entity["type"] == kind]
        return [units[2 * start : 2 * (start + length)].decode("utf-16-le") for start, length in spans]


@dataclass
class Call:
    method: str
    parameters: dict
    refusal: str = ""
    at: float = field(default_factory=time.monotonic, repr=False)

    @property
    def name(self):
        """What `called` and the faults know it by: its method, or "preview" if it posts or edits one."""
        return "preview" if is_preview(self.parameters) else self.method


def user_json(user):
    return {"id": user, "is_bot": False, "first_name": f"User{user}", "username": f"user{user}"}


def chat_json(chat):
    if chat < 0:
        return {"id": chat, "type": "supergroup", "title": "Work", "is_forum": True}
    return {"id": chat, "type": "private", "first_name": f"User{chat}"}


def envelope(message_id, chat, thread, sender):
    message = {"message_id": message_id, "date": int(time.time()), "chat": chat_json(chat), "from": sender}
    return message | ({"message_thread_id": thread, "is_topic_message": True} if thread else {})


def message_json(shown):
    message = envelope(shown.message_id, shown.chat, shown.thread, BOT) | shown.media
    text, entities = ("caption", "caption_entities") if shown.media else ("text", "entities")
    markup = shown.buttons and shown.parameters.get("reply_markup")
    optional = {text: shown.text, entities: shown.entities, "reply_markup": markup}
    return message | {key: value for key, value in optional.items() if value}


def text_json(text, key):
    command = [{"type": "bot_command", "offset": 0, "length": utf16(text.split()[0])}] if text[:1] == "/" else []
    return {key: text} | ({"entities" if key == "text" else "caption_entities": command} if command else {})


class Chats:
    def __init__(self):
        self.shown: list[Shown] = []  # every state of every message, previews too
        self.messages: dict[int, Shown] = {}  # the lasting messages that the chats hold now, by message id
        self.live: dict[int, Shown] = {}  # the previews that they hold now
        self.deleted: list[Shown] = []
        self.actions: list[dict] = []  # the parameters of each sendChatAction
        self.callback_answers: dict[str, str] = {}  # by the id that `tap` returns
        self.menu: list[dict] = []
        self.topics: dict[int, str] = {}
        self.calls: list[Call] = []
        self.updates: list[dict] = []  # all that were ever pushed
        self.pending: list[dict] = []  # those not yet confirmed
        self.confirmed = 0  # the highest offset that the bot has asked from
        self.files: dict[str, bytes] = {}
        self.said: dict[int, dict] = {}
        self.changes = Changes(self.describe)
        self._ids = itertools.count(100)
        self._update_ids = itertools.count(7000)

    # What a person does.

    def push(self, **content):
        update = {"update_id": next(self._update_ids)} | content
        self.updates.append(update)
        self.redeliver(update)
        return update

    def redeliver(self, update=None):
        """Hand an update (by default the latest) to the bot again, whatever offset it asks from."""
        self.pending.append(update or self.updates[-1])
        self.changes.announce()

    def say(self, text=None, *, chat=None, user=OWNER, thread=None, anonymous=False, **fields):
        """Send a message, by default in the user's private chat. With `**api.photo(...)` the text is a caption."""
        chat = chat or user
        message = envelope(next(self._ids), chat, thread, ANONYMOUS_ADMIN if anonymous else user_json(user))
        if anonymous:
            message["sender_chat"] = chat_json(chat)
        if thread:  # Telegram makes every message in a topic a reply to the topic's first
            created = {"forum_topic_created": {"name": self.topics.get(thread, "Topic"), "icon_color": 7322096}}
            message["reply_to_message"] = envelope(thread, chat, thread, user_json(OWNER)) | created
        if text is not None:
            has_media = fields.keys() & {"photo", "document", "voice", "audio", "video", "animation"}
            message |= text_json(text, "caption" if has_media else "text")
        self.said[message["message_id"]] = message = message | fields
        self.push(message=message)
        return message

    def reply(self, to, text=None, *, quote=None, **more):
        """Reply to a `Shown` or to a message that `say` returned."""
        target = message_json(to) if isinstance(to, Shown) else dict(to)
        target.pop("reply_to_message", None)
        if quote:
            before = (target.get("text") or target["caption"]).partition(quote)[0]
            more["quote"] = {"text": quote, "position": utf16(before), "is_manual": True}
        place = {"chat": target["chat"]["id"], "thread": target.get("message_thread_id")}
        return self.say(text, reply_to_message=target, **place | more)

    def edit(self, message, text):
        edited = {key: value for key, value in message.items() if not key.endswith("entities")}
        edited |= text_json(text, "text" if "text" in message else "caption") | {"edit_date": int(time.time())}
        self.push(edited_message=edited)
        return edited

    def forward(self, text=None, *, author="Pat", **more):
        origin = {"type": "user", "date": int(time.time()) - 60, "sender_user": user_json(77) | {"first_name": author}}
        return self.say(text, forward_origin=origin, **more)

    def album(self, attachments, caption=None, **more):
        group = str(next(self._ids))
        return [
            self.say(None if index else caption, media_group_id=group, **attachment, **more)
            for index, attachment in enumerate(attachments)
        ]

    def tap(self, shown, label, *, user=OWNER):
        """Tap a button of that state of a message, even a stale one. Returns the id of the callback query."""
        button = shown.button(label)
        assert button, f"No button {label!r} among {shown.labels}"
        query = {"id": str(next(self._ids)), "from": user_json(user), "chat_instance": str(shown.chat)}
        self.push(callback_query=query | {"message": message_json(shown), "data": button["callback_data"]})
        return query["id"]

    def add_bot(self, chat=GROUP, *, user=OWNER, status="member"):
        members = {
            "old_chat_member": {"user": BOT, "status": "left"},
            "new_chat_member": {"user": BOT, "status": status},
        }
        self.push(my_chat_member={"chat": chat_json(chat), "from": user_json(user), "date": int(time.time())} | members)

    # What a person attaches: `api.say("What is this?", **api.photo(data))`.

    def file(self, data, **fields):
        file_id = f"file{next(self._ids)}"
        self.files[file_id] = data
        return {"file_id": file_id, "file_unique_id": f"unique-{file_id}", "file_size": len(data)} | fields

    def document(self, name, data, mime="application/octet-stream"):
        return {"document": self.file(data, file_name=name, mime_type=mime)}

    def photo(self, data):
        return {"photo": [self.file(b"thumbnail", width=90, height=60), self.file(data, width=1280, height=853)]}

    def voice(self, data, seconds=2):
        return {"voice": self.file(data, duration=seconds, mime_type="audio/ogg")}

    def audio(self, name, data, mime="audio/mpeg", seconds=2):
        return {"audio": self.file(data, file_name=name, duration=seconds, mime_type=mime)}

    def video_note(self, data, seconds=2):
        return {"video_note": self.file(data, duration=seconds, length=240)}

    # What a person sees.

    @property
    def previews(self):
        return [shown for shown in self.shown if shown.preview]

    @property
    def refusals(self):
        return [f"{call.method}: {call.refusal}" for call in self.calls if call.refusal]

    def called(self, method):
        return [call for call in self.calls if call.name == method]

    def transcript(self, chat=None):
        """The text that the bot's messages hold now, with that of their files."""
        return "\n".join(
            "\n".join([shown.text, *(upload.data.decode(errors="replace") for upload in shown.uploads)])
            for shown in self.messages.values()
            if chat in (None, shown.chat)
        )

    def describe(self):
        lines = [
            (key, f"person: {(said.get('text') or said.get('caption'))!r:.300}") for key, said in self.said.items()
        ]
        for key, shown in self.messages.items():
            extras = shown.labels + [upload.name for upload in shown.uploads]
            lines.append((key, f"bot in {shown.chat}/{shown.thread}: {shown.text!r:.600} {extras or ''}"))
        report = ["The chats:", *(f"  {line}" for _, line in sorted(lines)[-40:])]
        report += [f"Last preview: {shown.text!r:.300}" for shown in self.previews[-1:]]
        return "\n".join(report + [f"Refused {refusal}" for refusal in self.refusals[-8:]])

    async def until(self, condition, seconds=PATIENCE, what="the condition"):
        """Wait on anything that this object records."""
        return await self.changes.until(condition, seconds, what)

    async def wait(self, match, seconds=PATIENCE, *, since=0, what="a matching message"):
        """The first state in `shown[since:]`, previews included, that satisfies `match` or holds that text."""
        if isinstance(match, str):
            return await self.wait(lambda shown: shown.holds(match), seconds, since=since, what=repr(match))
        return await self.until(lambda: next(filter(match, self.shown[since:]), None), seconds, what)

    async def callback_answer(self, query, seconds=PATIENCE):
        await self.until(lambda: query in self.callback_answers, seconds, "the answer to a tap")
        return self.callback_answers[query]
