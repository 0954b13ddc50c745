"""Decides which messages make one prompt: the pieces of a long paste, an album, or several forwards."""

from adapters.app.chat.registry import COMMAND
from adapters.telegram.incoming import Incoming
from adapters.telegram.render.split import units

LIMIT = 4096
NEAR_LIMIT = 3_000  # clients cut a paste at a paragraph, which may lie well before the limit
TOGETHER_SECONDS = 5  # by the messages' own dates, so it also holds for a backlog


def _is_new(message: Incoming) -> bool:
    return not (message.edited or message.tap)


def _plain(message: Incoming) -> bool:
    return _is_new(message) and not is_command(message)


def is_command(message: Incoming) -> bool:
    return not (message.origin or message.media) and bool(COMMAND.fullmatch(message.text))


def may_be_split(message: Incoming) -> bool:
    """Whether the message is so long that it may be one piece of a paste that the client has split."""
    return units(message.source.get("text", "")) >= NEAR_LIMIT


def seconds_to_wait(last: Incoming) -> float:
    """Returns how many seconds to wait for more messages of the same prompt. For an ordinary message it is 0."""
    if may_be_split(last) and _is_new(last):
        return 2
    if not _plain(last):
        return 0
    return 1 if last.origin or "media_group_id" in last.source else 0


def continues(last: Incoming, following: Incoming) -> bool:
    """Whether the following message belongs to the same prompt as the last one."""
    if (
        not (_is_new(last) and _is_new(following))
        or following.user != last.user
        or (is_command(last) and not may_be_split(last))
    ):
        return False
    if "media_group_id" in last.source and following.source.get("media_group_id") == last.source["media_group_id"]:
        return True
    gap = following.source["date"] - last.source["date"]
    # A piece of a paste may begin like a command, but then it is no short line.
    piece = may_be_split(last) and not following.media and (_plain(following) or len(following.text) > 200)
    return bool(gap <= TOGETHER_SECONDS and piece) or bool(gap <= 1 and following.origin)


def separator(last: Incoming) -> str:
    """Returns what goes between this message and the next in a prompt.

    Telegram trims the white space where a client split at a break. A piece that is full was split inside a word.
    """
    if not may_be_split(last):
        return "\n\n"
    return "" if LIMIT in (len(last.text), units(last.text)) else "\n"


def joined(pieces: list[Incoming]) -> str:
    """Returns the messages' texts as one."""
    return "".join(each.text + separator(each) for each in pieces[:-1]) + pieces[-1].text
