"""Routes an update to a command, to the card or question that it answers, or to a session as a prompt."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from adapters.app.chat.commands.sessions import RESUME_LINE
from adapters.app.chat.dispatch import TABLE
from adapters.app.chat.registry import COMMAND, Request, run
from adapters.app.reactions import cards
from adapters.app.usecases import sessions
from adapters.telegram.incoming import Incoming
from adapters.telegram.prompts import Composer
from domain.access import ACCESS, Access
from domain.chat import ARGUMENT_SECONDS, ArgumentAwaited, root_chat
from domain.delivery import Delivery, DeliveryQueued
from domain.message import Block, Message, message
from domain.session import Session, turns
from domain.typed import is_bare_yes
from domain.values import Refused
from projections import desk, inbox, outbox


class Handled(NamedTuple):
    """What became of an update."""

    session_id: str | None  # it is erased with this session
    turn: str | None = None


def is_stop(incoming: Incoming) -> bool:
    """Whether the message is /stop or /cancel."""
    typed = COMMAND.fullmatch(incoming.text)
    entry = TABLE.get(typed["name"].lower()) if typed and not incoming.edited else None
    return bool(entry and entry.urgent)


def is_urgent(incoming: Incoming) -> bool:
    """Whether the update is handled at once, even while a download holds up the chat."""
    return bool(incoming.tap or is_stop(incoming))


def _awaited(request: Request) -> ArgumentAwaited | None:
    """Returns the question that this person was asked, and closes it, so no later prompt is taken for its answer."""
    awaited = request.settings.awaited
    if not awaited or awaited.actor != request.change.actor:
        return None
    request.change.add(request.settings, ArgumentAwaited())
    return awaited if awaited.at > request.change.now - ARGUMENT_SECONDS else None


def takes_files(incoming: Incoming) -> bool:
    """Whether it is a command that hands the agent the files that come with it."""
    typed = None if incoming.origin else COMMAND.fullmatch(incoming.text)
    return bool(typed and (entry := TABLE.get(typed["name"].lower())) and entry.takes_quote)


async def control(request: Request, incoming: Incoming, composer: Composer | None = None) -> Handled:
    """Runs a tapped button or a typed command. A `composer` has fetched the files and speech that come with it."""
    if incoming.tap:
        return Handled(await _tapped(request, incoming.tap.get("data", "")))
    typed = COMMAND.fullmatch(incoming.text)
    if not typed or (typed["bot"] and typed["bot"].lower() != request.change.load(Access, ACCESS).bot.lower()):
        return Handled(request.change.session_id)
    if not is_stop(incoming):
        _awaited(request)
    if composer:
        request = replace(request, quoted=composer.quoted, files=tuple(composer.files))
    elif incoming.replied:
        request = replace(request, quoted=incoming.replied.prose, unread_file=bool(incoming.replied.media))
    return Handled(await run(request.aimed_at(_session_of_reply(request, incoming)), incoming.text, typed=True))


def _session_of_reply(request: Request, incoming: Incoming) -> str | None:
    """Returns the session of the message that this one replies to, whether the bot's or a person's."""
    if not incoming.replied or not (replied := incoming.source.get("reply_to_message")):
        return None
    found = _replied_to(request, incoming) or inbox.earlier(request.app.views, request.chat, replied["message_id"])
    return found.session if found else None


async def _tapped(request: Request, data: str) -> str | None:
    key, *position = data.split(".")
    queued = request.change.load(Delivery, key).queued
    rows = queued.message.buttons if queued and root_chat(queued.chat) == root_chat(request.chat) else ()
    buttons = {(str(row), str(column)): each for row, cells in enumerate(rows) for column, each in enumerate(cells)}
    if not queued or not (button := buttons.get(tuple(position))):  # type: ignore[arg-type]
        raise Refused("That button no longer works.")
    _awaited(request)
    # The reply replaces the message that had the button, unless that is an agent's answer.
    return await run(
        replace(request.aimed_at(queued.session), picker=None if _is_answer(queued) else key), button.command
    )


def _is_answer(queued: DeliveryQueued) -> bool:
    return any(block.style == "markdown" for block in queued.message.blocks)


def _invites_reply(request: Request, queued: DeliveryQueued) -> bool:
    """Whether a reply to this message goes to its session: it is an answer or a card, and not from a watch."""
    first = request.change.load(Delivery, queued.replaces).queued if queued.replaces else queued
    spoken = _is_answer(queued) or bool(first and first.approval)
    return spoken and request.change.load(Session, queued.session or "").purpose != "watch"


def _replied_to(request: Request, incoming: Incoming) -> DeliveryQueued | None:
    replied = incoming.source.get("reply_to_message", {}).get("message_id")
    key = outbox.delivery_of(request.app.views, request.chat, replied) if replied else None
    return request.change.load(Delivery, key).queued if key else None


def _command_awaiting_reply(
    request: Request, replied: DeliveryQueued | None, awaited: ArgumentAwaited | None
) -> str | None:
    """Returns the command that takes this message as its last argument, if there is one."""
    if awaited and (not replied or replied.cause == awaited.cause):
        return awaited.command
    if replied:
        return replied.message.on_reply
    chat = request.settings
    for asked in request.change.load(Session, chat.session).approvals if chat.session else ():
        if asked.action.kind == "question":
            return f"/answer {chat.session} {asked.id} {len(asked.answers)}"
    return None


async def prompt(request: Request, incoming: Incoming, composer: Composer, earlier: inbox.Earlier | None) -> Handled:
    """Takes a message as the argument that a command or a card waits for, or else as a prompt."""
    replied, awaited = _replied_to(request, incoming), _awaited(request)
    plain = not (incoming.edited or incoming.origin or composer.files)
    command = _command_awaiting_reply(request, replied, awaited) if plain else None
    words = composer.words  # the composer stays as it is, since a conflict runs this again
    if command and not composer.transcripts and words == incoming.prose:
        words = incoming.text  # backticks would mean something else to a shell
    if not command and not incoming.origin and (resumed := RESUME_LINE.fullmatch(words)):
        command, words = f"/resume {resumed['engine'].lower()} {resumed['native']}", resumed["prompt"] or ""
    if command:
        asker = awaited if awaited and command == awaited.command else replied
        request = request.aimed_at(asker.session if asker else None)
        _show_transcripts(request, composer)
        return Handled(await run(request, f"{command} {words}"))
    if plain and not replied and is_bare_yes(words):
        _point_to_card(request)
    session = _session_for(request, replied, earlier)
    _show_transcripts(request.aimed_at(session.id), composer)
    if earlier and earlier.turn and any(each.id == earlier.turn for each in session.queue):
        request.change.do(turns.reword, session, earlier.turn, sessions.prompt_of(request.app, composer.prompt()))
        return Handled(session.id, earlier.turn)
    asked = sessions.prompt_of(request.app, composer.prompt(correction=incoming.edited))
    turn = sessions.ask(request.change, session, asked, request.chat)
    if session.running and session.running.asked:  # the agent waits for no reply, but this is taken for it
        with suppress(Refused):  # then it stays in the queue
            request.change.do(turns.steer, session, turn)
    return Handled(session.id, turn)


def _show_transcripts(request: Request, composer: Composer) -> None:
    for text in composer.transcripts:
        request.change.say(request.chat, Message(blocks=(Block(text=f"🎤 {text}", style="italic"),), silent=True))
    if composer.left_out:
        request.change.say(request.chat, message(*composer.left_out))


def _point_to_card(request: Request) -> None:
    """Refuses a bare yes while the current session's card waits. Another session's card only earns a hint."""
    if approvals := request.peek().approvals:
        raise Refused(cards.tap_to_allow(approvals[0]))
    for row in desk.waiting(request.app.views, request.scope, 1):
        for asked in request.app.load(Session, row.id).approvals[:1] if row.chat == request.chat else ():
            hint = f"That went to the current session. {cards.tap_to_allow(asked)}"
            request.change.about(row.id).say(request.chat, message(hint))


def _session_for(request: Request, replied: DeliveryQueued | None, earlier: inbox.Earlier | None) -> Session:
    """The session of the prompt that a message corrects, or of the answer that it replies to, or else the chat's."""
    if earlier and earlier.turn and earlier.session:
        return request.change.load(Session, earlier.session)
    if not (replied and replied.session and _invites_reply(request, replied)):
        return request.session()
    session = request.change.load(Session, replied.session)
    if session.shelf == "apart" or (replied.away and session.chat not in (None, request.chat)):
        return session  # only this message goes there
    moved = request.settings.session != session.id
    chosen = sessions.select(request.change, request.chat, session.id)
    if moved:
        notice = message(f"Back in the session “{session.title}”.", silent=True)
        request.change.about(chosen.id).say(request.chat, notice)
    return chosen
