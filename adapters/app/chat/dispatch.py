"""The one table of chat commands. It feeds dispatch, the menu and /help."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from inspect import isawaitable
from typing import Literal, TypeVar

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import machines, session_settings
from adapters.app.system.logs import logger
from adapters.app.usecases import operations as operation_usecases
from adapters.app.usecases import sessions
from domain.chat import ArgumentAwaited, Chat, root_chat
from domain.message import Message, message
from domain.operation import DeferredCommand
from domain.session import Session
from domain.text import quotation
from domain.values import Refused

Group = Literal["Chat", "Agent", "Approvals", "Sessions", "Folders", "Audit", "Automation", "Service"]
Reply = Message | str | None
Handler = Callable[["Request"], Reply | Awaitable[Reply]]
H = TypeVar("H", bound=Handler)

COMMAND = re.compile(r"\s*/(?P<name>[A-Za-z][\w-]*)(?:@(?P<bot>\w+))?(?:\s+(?P<args>.*))?", re.DOTALL)
DASHES = r"(?:--|[\u2013\u2014\u2015]-?)"  # phones turn -- into a long dash
FLAG = re.compile(rf"(?<!\S){DASHES}([A-Za-z][\w-]*)(?!\S)")


class DeferCommand(Exception):
    """The command has to be run as an errand, on the machine of that place."""


@dataclass(frozen=True)
class Request:
    """A handler may run twice if another change comes first, so it has no effect but its events."""

    change: Change
    chat: str
    user: int
    args: str = ""
    flags: frozenset[str] = frozenset()
    forum: bool = False
    deferred: bool = False  # a worker runs it, apart from the chat's other commands
    picker: str | None = None  # the delivery whose button was tapped, if the reply is to take its place
    target: str | None = None  # the session that the command concerns, if that may not be the chat's current one
    quoted: str = ""  # the text of the message that the command replies to

    @property
    def app(self) -> App:
        return self.change.app

    @property
    def settings(self) -> Chat:
        return self.change.load(Chat, self.chat)

    @property
    def scope(self) -> str | None:
        return self.app.scope(self.chat)

    def sees(self, chat: str | None) -> bool:
        return self.scope in (None, root_chat(chat))

    def words(self, count: int) -> list[str]:
        """So many parts of the arguments: single words, then the rest as it was typed. Missing ones are empty."""
        return [*self.args.split(maxsplit=count - 1), *[""] * count][:count]

    def owner_only(self, verb: str = "do that") -> None:
        if str(self.user) != self.app.owner:
            raise Refused(f"Only the owner can {verb}.")

    def option(self, name: str) -> tuple[str, str | None]:
        """The arguments less `--name VALUE`, and the value. Other words that look like options are left alone."""
        found = re.search(rf"(?<!\S){DASHES}{name}(?:[=\s]+(\S+)|$)", self.args, re.IGNORECASE)
        rest = f"{self.args[: found.start()].rstrip()} {self.args[found.end() :].lstrip()}" if found else self.args
        return rest.strip(), found and (found[1] or "")

    @property
    def session_id(self) -> str | None:
        return self.target or self.settings.session

    @property
    def with_quote(self) -> str:
        """The arguments, and after them the text that they reply to."""
        return f"{self.args}\n\n{quotation(self.quoted)}".strip()

    def peek(self) -> Session:
        """The session that the command concerns. It may not be opened yet."""
        key = self.session_id
        return self.change.load(Session, key) if key else session_settings.upcoming(self.app, self.settings)

    def session(self) -> Session:
        """As `peek`, and opened if need be."""
        if not self.target:
            return sessions.current(self.change, self.chat)
        self.change.session = self.target
        return self.peek()

    def be_at(self, place: str, *, needed: bool = True) -> None:
        """A handler that needs a machine's disk or engines calls this before it changes anything."""
        if not self.app.is_local(place) and not machines.asleep(self.app, place):
            raise DeferCommand(place)
        if needed and not self.app.is_local(place):
            raise Refused(machines.unreachable(self.app, place))

    def take_time(self, note: str) -> None:
        """A handler that is about to be slow answers with the note, and runs again as an errand on this machine."""
        if not self.deferred:
            self.change.say(self.chat, message(note, silent=True))
            raise DeferCommand(self.app.place("/"))

    def local(self, *, needed: bool = True) -> Session:
        """As `peek`, on that session's machine."""
        self.be_at((session := self.peek()).place, needed=needed)
        return session


@dataclass(frozen=True)
class Command:
    name: str
    handler: Handler
    group: Group | None  # none for one that only a button runs
    summary: str
    usage: str = ""
    example: str = ""  # a whole command as it could be typed; every command with a `usage` has one
    details: str = ""  # what `/help NAME` says after the summary
    aliases: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    asks: str = ""  # the question, if the argument is needed and missing
    in_menu: bool = False  # an everyday command: Telegram's menu and the first page of /help show it
    risky: bool = False  # it changes or ends something, so it is never suggested for a slip of the finger
    urgent: bool = False  # it is run at once and whatever follows its name, even while a download holds up the chat
    takes_quote: bool = False  # the text that it replies to can stand for its argument


TABLE: dict[str, Command] = {}


def command(
    name: str,
    group: Group | None = None,
    summary: str = "",
    *,
    usage: str = "",
    example: str = "",
    details: str = "",
    aliases: tuple[str, ...] = (),
    flags: tuple[str, ...] = (),
    asks: str = "",
    in_menu: bool = False,
    risky: bool = False,
    urgent: bool = False,
    takes_quote: bool = False,
) -> Callable[[H], H]:
    def register(handler: H) -> H:
        entry = Command(
            name,
            handler,
            group,
            summary,
            usage,
            example,
            details,
            aliases,
            flags,
            asks,
            in_menu,
            risky,
            urgent,
            takes_quote,
        )
        for each in (name, *aliases):
            if TABLE.setdefault(each, entry) is not entry:
                raise TypeError(f"two commands are named {each}")
        return handler

    return register


def listed() -> list[Command]:
    return [entry for name, entry in TABLE.items() if entry.group and name == entry.name]


def explained(error: Exception) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, OSError):
        return f"⚠️ That could not be done: {error}. Fix that on the machine, and send it again."
    logger().exception("A command could not be handled.")
    return f"⚠️ Tapeline failed on that ({type(error).__name__}). The service log has the details."


async def run(request: Request, line: str, *, typed: bool = False) -> None:
    """Runs a line that `COMMAND` matches. Only a line from a button may name a button's command."""
    try:
        reply = await _dispatch(request, line, typed=typed)
    except DeferCommand as there:
        deferred = DeferredCommand(
            line=line, user=request.user, forum=request.forum, picker=request.picker, target=request.session_id
        )
        operation_usecases.request(request.change, request.chat, there.args[0], deferred)
    else:
        if reply and request.picker and not reply.files:
            request.change.revise(request.picker, reply, unseen=True)
        elif reply:
            request.change.say(request.chat, reply)


async def _engine_command(request: Request, name: str) -> str | None:
    """The engine's own command of that name. Telegram's menus and links spell a dash as an underscore."""
    with suppress(Refused):
        session = request.local()
        known = (await request.app.warm_pool.catalog(session.engine, session.folder)).commands
        return next((each for each, _ in known if each.lower().replace("-", "_") == name.replace("-", "_")), None)
    return None


def _suggestion(name: str) -> str:
    close = get_close_matches(name[:40], [each for each, known in TABLE.items() if known.group], n=1, cutoff=0.7)
    return f"Did you mean /{close[0]}?" if close and not TABLE[close[0]].risky else "/help lists them all."


async def _dispatch(request: Request, line: str, *, typed: bool) -> Message | None:
    parsed = COMMAND.fullmatch(line)
    name, args = (parsed["name"].lower(), (parsed["args"] or "").strip()) if parsed else ("", "")
    if "\0" in args:
        raise Refused("That holds a NUL character, which no name or command can. Type it again.")
    if not (entry := TABLE.get(name)) and (own := await _engine_command(request, name)):
        entry, args = TABLE["cmd"], f"{own} {args}".strip()
    if not entry or (typed and not entry.group):
        raise Refused(f"There is no command /{name[:40]}. {_suggestion(name)}")
    if typed and args and entry.urgent:
        request.change.say(
            request.chat, message(f"The text after /{name} was not sent to the agent. Send it on its own.")
        )
    elif typed and args and not entry.usage:
        raise Refused(f"Nothing was done: /{entry.name} takes no arguments. On its own, it does this: {entry.summary}.")
    flags = frozenset(flag.lower() for flag in FLAG.findall(args)) if entry.flags else frozenset()
    if unknown := flags - set(entry.flags):
        raise Refused(f"/{entry.name} has no option --{min(unknown)}. Use: /{entry.name} {entry.usage}")
    if flags:
        args = FLAG.sub("", args).strip()
    if entry.asks and not (args or flags or (entry.takes_quote and request.quoted)):
        request.change.add(request.settings, ArgumentAwaited(command=f"/{entry.name}"))
        return message(entry.asks)
    reply = entry.handler(replace(request, args=args, flags=flags))
    if isawaitable(reply):
        reply = await reply
    return message(reply) if isinstance(reply, str) else reply
