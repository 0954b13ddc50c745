"""Routes an update to a command, to the card or question that it answers, or to a session as a prompt."""

from contextlib import suppress
from dataclasses import replace

from adapters.app.chat.commands.sessions import RESUME_LINE
from adapters.app.chat.dispatch import TABLE
from adapters.app.chat.registry import COMMAND, Request, run
from adapters.app.reactions import cards
from adapters.app.usecases import sessions
from adapters.telegram.incoming import Incoming
from adapters.telegram.prompts import Composer
from domain.access import ACCESS, Access
from domain.chat import ArgumentAwaited, root_chat
from domain.delivery import Delivery, DeliveryQueued
from domain.message import Block, Message, message
from domain.session import Session, turns
from domain.typed import is_bare_yes
from domain.values import Refused
from projections import inbox, outbox

ARGUMENT_SECONDS = 300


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


async def control(request: Request, incoming: Incoming) -> None:
    """Runs the command that was typed, or the one behind the button that was tapped."""
    if incoming.tap:
        await _tapped(request, incoming.tap.get("data", ""))
    elif typed := COMMAND.fullmatch(incoming.text):
        bot = request.change.load(Access, ACCESS).bot
        if not typed["bot"] or typed["bot"].lower() == bot.lower():
            if not is_stop(incoming):
                _awaited(request)
            quoted = incoming.replied.prose if incoming.replied else ""
            request = _targeting(replace(request, quoted=quoted), _session_of_reply(request, incoming))
            await run(request, incoming.text, typed=True)


def _session_of_reply(request: Request, incoming: Incoming) -> str | None:
    """Returns the session of the message that this one replies to, whether the bot's or a person's."""
    if not incoming.replied or not (replied := incoming.source.get("reply_to_message")):
        return None
    found = _replied_to(request, incoming) or inbox.earlier(request.app.views, request.chat, replied["message_id"])
    return found.session if found else None


def _targeting(request: Request, session: str | None) -> Request:
    """Makes the command concern that session, without making it the chat's current one."""
    if not session or session == request.settings.session:
        return request
    if (state := request.change.load(Session, session)).forgotten or state.shelf == "deleted":
        raise Refused("That message's session was deleted. Send the command on its own for the current one.")
    request.change.session = session
    return replace(request, target=session)


async def _tapped(request: Request, data: str) -> None:
    key, *position = data.split(".")
    queued = request.change.load(Delivery, key).queued
    rows = queued.message.buttons if queued and root_chat(queued.chat) == root_chat(request.chat) else ()
    buttons = {(str(row), str(column)): each for row, cells in enumerate(rows) for column, each in enumerate(cells)}
    if not queued or not (button := buttons.get(tuple(position))):  # type: ignore[arg-type]
        raise Refused("That button no longer works.")
    _awaited(request)
    request.change.session = queued.session
    # The reply replaces the message that had the button, unless that is an agent's answer.
    await run(replace(request, picker=None if _is_answer(queued) else key), button.command)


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


async def prompt(request: Request, incoming: Incoming, composer: Composer, earlier: inbox.Earlier | None) -> str | None:
    """Handles a message that is not a command, and returns the id of the turn that it became, if any."""
    change, chat, replied = request.change, request.chat, _replied_to(request, incoming)
    awaited, plain = _awaited(request), not (incoming.edited or incoming.origin or composer.files)
    command = _command_awaiting_reply(request, replied, awaited) if plain else None
    if command and not composer.transcripts and composer.words == incoming.prose:
        composer.words = incoming.text  # backticks would mean something else to a shell
    if not command and not incoming.origin and (resumed := RESUME_LINE.fullmatch(composer.words)):
        command, composer.words = f"/resume {resumed['engine'].lower()} {resumed['native']}", resumed["prompt"] or ""
    if not command and plain and not replied and is_bare_yes(composer.words) and request.peek().approvals:
        raise Refused(cards.tap_to_allow(request.peek().approvals[0]))
    if not command:
        if earlier and earlier.turn:
            change.session = earlier.session
        elif replied and replied.session and _invites_reply(request, replied):
            _return_to(request, replied.session, away=replied.away)
        else:
            request.session()
    for text in composer.transcripts:
        change.say(chat, Message(blocks=(Block(text=f"🎤 {text}", style="italic"),), silent=True))
    if composer.left_out:
        change.say(chat, message(*composer.left_out))
    if command:
        about = awaited.session if awaited and command == awaited.command else None
        await run(_targeting(request, about), f"{command} {composer.words}")
        return None
    assert change.session
    session = change.load(Session, change.session)
    if earlier and earlier.turn and any(each.id == earlier.turn for each in session.queue):
        change.do(turns.reword, session, earlier.turn, sessions.prompt_of(request.app, composer.prompt()))
        return earlier.turn
    asked = sessions.prompt_of(request.app, composer.prompt(correction=incoming.edited))
    turn = sessions.ask(change, session, asked, chat)
    if session.running and session.running.asked:  # it is taken for the reply
        with suppress(Refused):  # then it waits in the queue
            change.do(turns.steer, session, turn)
    return turn


def _return_to(request: Request, session: str, *, away: bool) -> None:
    state = request.change.load(Session, session)
    if state.shelf == "apart" or (away and state.chat not in (None, request.chat)):  # only this message goes there
        request.change.session = session
        return
    moved = request.settings.session != session
    sessions.select(request.change, request.chat, session)
    if moved:
        notice = message(f"Back in the session “{request.change.load(Session, session).title}”.", silent=True)
        request.change.say(request.chat, notice)
