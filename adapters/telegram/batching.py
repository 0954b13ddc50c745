"""Which messages make one prompt: the pieces of a paste, an album, a run of forwards."""

from adapters.app.chat.registry import COMMAND
from adapters.telegram.incoming import Incoming
from adapters.telegram.render.split import units

LIMIT = 4096
NEAR_LIMIT = 3_000  # clients cut a paste at a paragraph, which may lie well before the limit
TOGETHER_SECONDS = 5  # by the messages' own dates, so it also holds for a backlog


def _fresh(message: Incoming) -> bool:
    return not (message.edited or message.tap)


def _plain(message: Incoming) -> bool:
    return _fresh(message) and not is_command(message)


def is_command(message: Incoming) -> bool:
    return not (message.origin or message.media) and bool(COMMAND.fullmatch(message.text))


def is_cut(message: Incoming) -> bool:
    return units(message.source.get("text", "")) >= NEAR_LIMIT


def patience(last: Incoming) -> float:
    """How long more may follow. An ordinary message waits for nothing."""
    if is_cut(last) and _fresh(last):
        return 2
    if not _plain(last):
        return 0
    return 1 if last.origin or "media_group_id" in last.source else 0


def continues(last: Incoming, following: Incoming) -> bool:
    if (
        not (_fresh(last) and _fresh(following))
        or following.user != last.user
        or (is_command(last) and not is_cut(last))
    ):
        return False
    if "media_group_id" in last.source and following.source.get("media_group_id") == last.source["media_group_id"]:
        return True
    gap = following.source["date"] - last.source["date"]
    # A piece of a paste may begin like a command, but then it is no short line.
    piece = is_cut(last) and not following.media and (_plain(following) or len(following.text) > 200)
    return bool(gap <= TOGETHER_SECONDS and piece) or bool(gap <= 1 and following.origin)


def seam(last: Incoming) -> str:
    """Telegram trims the white space where a client cut at a break. A piece that is full was cut inside a word."""
    if not is_cut(last):
        return "\n\n"
    return "" if LIMIT in (len(last.text), units(last.text)) else "\n"


def joined(pieces: list[Incoming]) -> str:
    return "".join(each.text + seam(each) for each in pieces[:-1]) + pieces[-1].text
