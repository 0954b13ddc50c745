"""What Tapeline says in a chat, apart from how Telegram wants it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field, InstanceOf, field_serializer

from domain.values import Value

LONGEST_OUTPUT = 3_500


class Block(Value):
    """A paragraph. Only `markdown` is interpreted: in every other style the text stays text."""

    text: str
    style: Literal["plain", "markdown", "bold", "italic", "code", "folded"] = "plain"
    language: str = ""


class Button(Value):
    """A tap runs `command` as if it were typed. Telegram carries only the button's place in the log."""

    label: str
    command: str


@dataclass(frozen=True)
class StoredBytes:
    """A large file's bytes, which stay in the log until they are used."""

    size: int
    read: Callable[[], bytes]


class File(Value):
    model_config = ConfigDict(serialize_by_alias=True)

    name: str
    content: bytes | InstanceOf[StoredBytes] = Field(alias="data")
    mime: str = "application/octet-stream"
    is_text: bool | None = None  # Tapeline wrote it, so the log masks it. Any other is stored byte for byte

    @classmethod
    def of_text(cls, name: str, text: str, mime: str = "text/plain") -> "File":
        return cls(name=name, data=text.encode(errors="replace"), mime=mime, is_text=True)

    @property
    def data(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read()

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.size

    @field_serializer("content")
    def _dumped(self, _: object) -> bytes:
        return self.data


class Topic(Value):
    """A forum topic to open, and the session to begin in it."""

    name: str
    folder: str
    project: str = ""
    prompt: str = ""


class Message(Value):
    blocks: tuple[Block, ...] = ()
    buttons: tuple[tuple[Button, ...], ...] = ()
    files: tuple[File, ...] = ()
    on_reply: str = ""  # the command that a reply runs, with the reply's text as its last argument
    silent: bool = False
    topic: Topic | None = None  # in place of any text


def message(
    *blocks: Block | str,
    buttons: list[list[Button]] | None = None,
    files: tuple[File, ...] = (),
    on_reply: str = "",
    silent: bool = False,
) -> Message:
    return Message(
        blocks=tuple(Block(text=block) if isinstance(block, str) else block for block in blocks if block),
        buttons=tuple(tuple(row) for row in buttons or () if row),
        files=files,
        on_reply=on_reply,
        silent=silent,
    )


def output(text: str, name: str, language: str = "", title: str = "") -> Message:
    """A program's output or a file's text: as it is if it is short, or else its start and a file."""
    if len(text) <= LONGEST_OUTPUT:
        return message(title, code(text, language))
    whole = File.of_text(name, text)
    return message(title, code(text[:1000], language), f"This is only the start. See {name} for all.", files=(whole,))


def bold(text: str) -> Block:
    return Block(text=text, style="bold")


def code(text: str, language: str = "") -> Block:
    return Block(text=text, style="code", language=language)


def markdown(text: str) -> Block:
    return Block(text=text, style="markdown")


def button(label: str, command: str) -> Button:
    return Button(label=label, command=command)
