"""The table of chat commands, and how a command is parsed and run. Telegram's menu and /help are made from it."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from inspect import isawaitable
from typing import Literal, NamedTuple, TypeVar

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import machines, session_settings
from adapters.app.system.logs import logger
from adapters.app.usecases import sessions
from adapters.app.usecases.operations import request_operation
from domain import access
from domain.chat import ArgumentAwaited, Chat
from domain.message import File, Message, message
from domain.operation import DeferredCommand, Work
from domain.session import Session, lifecycle
from domain.text import quotation
from domain.values import Refused

Group = Literal["Chat", "Agent", "Approvals", "Sessions", "Folders", "Audit", "Automation", "Service"]


class About(NamedTuple):
    """A reply that belongs to another session than the command's own, and is erased with that one."""

    session_id: str | None
    reply: Message | str


Reply = Message | str | About | None
Handler = Callable[["Request"], Reply | Awaitable[Reply]]
H = TypeVar("H", bound=Handler)

COMMAND = re.compile(r"\s*/(?P<name>[A-Za-z][\w-]*)(?:@(?P<bot>\w+))?(?:\s+(?P<args>.*))?", re.DOTALL)
DASHES = r"(?:--|[\u2013\u2014\u2015]-?)"  # phones turn -- into a long dash
FLAG = re.compile(rf"(?<!\S){DASHES}([A-Za-z][\w-]*)(?!\S)")


class DeferCommand(Exception):
    """Raised to have a worker run the command later, on the machine of the place that is the exception's argument."""


@dataclass(frozen=True)
class Request:
    """One use of a chat command: who sent it where, its arguments, and the change that collects its events.

    A handler may run twice if another change is stored first, so it must have no effect but its events.
    """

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
    files: tuple[File, ...] = ()  # of that message or its own, for a command that `takes_quote`
    unread_file: bool = False  # it replies to a file, which only commands that have `takes_quote` get

    @property
    def app(self) -> App:
        return self.change.app

    @property
    def settings(self) -> Chat:
        """The chat's state, with its current session and its defaults."""
        return self.change.load(Chat, self.chat)

    @property
    def scope(self) -> str | None:
        """The chat that listings are limited to, or None where every chat's sessions may be shown."""
        return self.app.scope(self.chat)

    def sees(self, chat: str | None) -> bool:
        """Whether this chat may see what belongs to that one."""
        return access.may_see(self.scope, chat)

    def words(self, count: int) -> list[str]:
        """Splits the arguments into `count` parts: single words, then the rest as typed. Missing ones are empty."""
        found = self.args.split(maxsplit=count - 1)
        return found + [""] * (count - len(found))

    def owner_only(self, verb: str = "do that") -> None:
        """Refuses the command unless the bot's owner sent it."""
        access.check_owner(self.user, self.app.owner, verb)

    def option(self, name: str) -> tuple[str, str | None]:
        """Returns the arguments without `--name VALUE`, and the value. Other options are left in the arguments."""
        found = re.search(rf"(?<!\S){DASHES}{name}(?:[=\s]+(\S+)|$)", self.args, re.IGNORECASE)
        rest = f"{self.args[: found.start()].rstrip()} {self.args[found.end() :].lstrip()}" if found else self.args
        return rest.strip(), found and (found[1] or "")

    @property
    def session_id(self) -> str | None:
        return self.target or self.settings.session

    @property
    def with_quote(self) -> str:
        """The arguments, followed by the text of the message that the command replies to."""
        if self.unread_file:
            raise Refused("Nothing was done: that command cannot pass a file on. Send the file as a prompt instead.")
        return f"{self.args}\n\n{quotation(self.quoted)}".strip()

    def peek(self) -> Session:
        """Returns the session that the command concerns. If there is none yet, it is what a new one would be like."""
        if not self.session_id:
            return session_settings.upcoming(self.app, self.settings)
        session = self.change.load(Session, self.session_id)
        if self.session_id != self.settings.session:
            lifecycle.check_not_deleted(session)
        return session

    def session(self) -> Session:
        """Returns the session that the command concerns, and opens one if there is none yet."""
        return self.peek() if self.target else sessions.current(self.change, self.chat)

    def aimed_at(self, session_id: str | None) -> "Request":
        """Makes the command concern that session, without making it the chat's current one."""
        return replace(self, target=session_id, change=self.change.about(session_id)) if session_id else self

    def start_operation(self, work: Work) -> None:
        """Has a worker do something in the session's folder."""
        session = self.session()
        request_operation(self.change.about(session.id), self.chat, session.place, work)

    def run_at(self, place: str, *, needed: bool = True) -> None:
        """Moves the command to the machine that has `place`, by raising `DeferCommand` if that is another one.

        A handler that needs a machine's disk or engines calls this before it changes anything. If the machine is
        offline, the command is refused, or with `needed=False` it goes on here.
        """
        if not self.app.is_local(place) and not machines.asleep(self.app, place):
            raise DeferCommand(place)
        if needed and not self.app.is_local(place):
            raise Refused(machines.unreachable(self.app, place))

    def run_in_background(self, note: str) -> None:
        """Replies with the note, and has a worker run the command again, so that it does not hold up the chat."""
        if not self.deferred:
            self.change.say(self.chat, message(note, silent=True))
            raise DeferCommand(self.app.place("/"))

    def local(self, *, needed: bool = True) -> Session:
        """Returns the session as `peek` does, after moving the command to that session's machine."""
        self.run_at((session := self.peek()).place, needed=needed)
        return session


@dataclass(frozen=True)
class Command:
    """An entry of the command table."""

    name: str
    handler: Handler
    group: Group | None  # None if only a button runs it
    summary: str
    usage: str = ""
    example: str = ""  # a whole command as it could be typed; every command with a `usage` has one
    details: str = ""  # what `/help NAME` says after the summary
    aliases: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    asks: str = ""  # the question, if the argument is needed and missing
    in_menu: bool = False  # an everyday command: Telegram's menu and the first page of /help show it
    risky: bool = False  # it changes or ends something, so it is never suggested for a typo
    urgent: bool = False  # it runs at once, even during a download, and with any text after its name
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
    """Returns a decorator that adds a handler to the command table. See `Command` for the arguments."""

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
    """Returns the commands that a person can type, without their aliases."""
    return [entry for name, entry in TABLE.items() if entry.group and name == entry.name]


def error_message(error: Exception) -> str:
    """Returns the chat message for an error in a handler, and logs the error if it is unexpected."""
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, OSError):
        return f"⚠️ That could not be done: {error}. Fix that on the machine, and send it again."
    logger().exception("A command could not be handled.")
    return f"⚠️ Tapeline failed on that ({type(error).__name__}). The service log has the details."


async def run(request: Request, line: str, *, typed: bool = False) -> str | None:
    """Runs the command in `line`, queues its reply, and returns the session that both belong to.

    A `typed` command may not be one that only buttons run.
    """
    before = request.settings.session
    try:
        reply = await _dispatch(request, line, typed=typed)
    except DeferCommand as deferral:
        deferred = DeferredCommand(
            line=line, user=request.user, forum=request.forum, picker=request.picker, target=request.session_id
        )
        request_operation(request.change, request.chat, deferral.args[0], deferred)
        return request.change.session_id
    after = request.settings.session
    session_id = after if after and after != before else request.change.session_id
    if isinstance(reply, About):
        session_id, reply = reply
    if said := message(reply) if isinstance(reply, str) else reply:
        if request.picker and not said.files:
            request.change.about(session_id).revise(request.picker, said, unseen=True)
        else:
            request.change.about(session_id).say(request.chat, said)
    return session_id


async def _engine_command(request: Request, name: str) -> str | None:
    """Finds the engine's own command of that name. Telegram's menus and links spell a dash as an underscore."""
    with suppress(Refused):
        session = request.local()
        known = (await request.app.warm_pool.catalog(session.engine, session.folder)).commands
        return next((each for each, _ in known if each.lower().replace("-", "_") == name.replace("-", "_")), None)
    return None


def _suggestion(name: str) -> str:
    close = get_close_matches(name[:40], [each for each, known in TABLE.items() if known.group], n=1, cutoff=0.7)
    return f"Did you mean /{close[0]}?" if close and not TABLE[close[0]].risky else "/help lists them all."


async def _dispatch(request: Request, line: str, *, typed: bool) -> Reply:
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
    if entry.asks and not (args or flags or (entry.takes_quote and (request.quoted or request.files))):
        request.change.add(request.settings, ArgumentAwaited(command=f"/{entry.name}"))
        return message(entry.asks)
    reply = entry.handler(replace(request, args=args, flags=flags))
    return await reply if isawaitable(reply) else reply
