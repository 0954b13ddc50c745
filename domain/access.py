"""Who may use the bot, beside the users in the config."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Self

from domain.chat import root_chat
from domain.event import Body, Event, State
from domain.values import Refused

ACCESS = "all"
PAIRING_SECONDS = 15 * 60


class PairingOffered(Event, name="pairing.offered"):
    digest: str  # of a code of 128 random bits, which is shown once and not kept
    expires: float


class UserPaired(Event, name="user.paired"):
    user: int
    digest: str
    name: Body[str] = ""


class UserRemoved(Event, name="user.removed"):
    user: int


class BotIdentified(Event, name="bot.identified"):
    username: str


class GroupMoved(Event, name="group.moved"):
    """A group became a supergroup. The log goes on under the old id."""

    old: int
    new: int


@dataclass(frozen=True)
class Access(State):
    KIND = "access"

    bot: str = ""
    paired: Mapping[int, str] = field(default_factory=dict)
    offers: Mapping[str, float] = field(default_factory=dict)
    moved: Mapping[int, int] = field(default_factory=dict)

    def users(self, configured: Sequence[int]) -> list[int]:
        """Lists the configured and the paired users, with the owner first."""
        return list(dict.fromkeys((*configured, *self.paired)))

    def offers_code(self, code: str, now: float) -> bool:
        return self.offers.get(digest(code), 0) > now

    def evolve(self, event: Event) -> Self:
        match event:
            case PairingOffered():
                live = {key: expires for key, expires in self.offers.items() if expires > event.at}
                return replace(self, offers=live | {event.digest: event.expires})
            case UserPaired():
                offers = {key: expires for key, expires in self.offers.items() if key != event.digest}
                return replace(self, offers=offers, paired={**self.paired, event.user: event.name})
            case UserRemoved():
                return replace(self, paired={user: name for user, name in self.paired.items() if user != event.user})
            case BotIdentified():
                return replace(self, bot=event.username)
            case GroupMoved():
                return replace(self, moved={**self.moved, event.old: event.new})
        return self


def digest(code: str) -> str:
    return sha256(code.encode(errors="replace")).hexdigest()


def offer(access: Access, code: str, now: float) -> Iterator[Event]:
    yield PairingOffered(digest=digest(code), expires=now + PAIRING_SECONDS)


def pair(access: Access, code: str, user: int, name: str, now: float) -> Iterator[Event]:
    if access.offers_code(code, now):
        yield UserPaired(user=user, name=name, digest=digest(code))


def remove(access: Access, user: int) -> Iterator[Event]:
    if user not in access.paired:
        raise Refused(f"No user {user} is paired. `tapeline users list` shows who is.")
    yield UserRemoved(user=user)


def identify(access: Access, username: str) -> Iterator[Event]:
    if access.bot != username:
        yield BotIdentified(username=username)


def move(access: Access, old: int, new: int) -> Iterator[Event]:
    if access.moved.get(old) != new:
        yield GroupMoved(old=old, new=new)


def scope_of(chat: str | None, owner: str | None) -> str | None:
    """Returns the chat whose sessions and jobs `chat` may see.

    The owner's private chat and the CLI get None, which means all of them.
    """
    return None if not chat or root_chat(chat) == owner else root_chat(chat)


def may_see(scope: str | None, chat: str | None) -> bool:
    """Whether someone with that scope may see what belongs to that chat."""
    return scope in (None, root_chat(chat))


def check_owner(user: int, owner: str | None, action: str) -> None:
    if str(user) != owner:
        raise Refused(f"Only the owner can {action}.")
