"""Describes a chat message, independently of Telegram's formats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field, InstanceOf, field_serializer

from domain.values import Value

LONGEST_OUTPUT = 3_500


class Block(Value):
    """A paragraph. Only the `markdown` style is parsed; every other style shows the text literally."""

    text: str
    style: Literal["plain", "markdown", "bold", "italic", "code", "folded"] = "plain"
    language: str = ""


class Button(Value):
    """A button that runs `command` as if it were typed. Telegram gets only a reference to the button in the log."""

    label: str
    command: str


@dataclass(frozen=True)
class StoredBytes:
    """The content of a large file, which is read from the log only when it is needed."""

    size: int
    read: Callable[[], bytes]


class File(Value):
    model_config = ConfigDict(serialize_by_alias=True)

    name: str
    content: bytes | InstanceOf[StoredBytes] = Field(alias="data")
    mime: str = "application/octet-stream"
    is_text: bool | None = None  # Tapeline wrote it, so secrets are masked; other files are stored unchanged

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
    topic: Topic | None = None  # if set, a topic is opened and no text is sent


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
    """Builds a message that shows text as code. Long text is cut short, and attached whole as a file."""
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
