"""Commands that list, switch, rename, archive and delete sessions."""

import re

from adapters.app.chat.dispatch import About, Reply, Request, command
from adapters.app.chat.keyboards import paged, ticked
from adapters.app.config.schema import ENGINES
from adapters.app.queries import session_settings
from adapters.app.usecases import sessions
from adapters.app.usecases.sessions import import_session_file
from adapters.app.usecases.terminal_forks import again_in_fork
from domain.event import stream_of
from domain.message import Message, button, code, message
from domain.session import Session, lifecycle
from domain.session.state import SessionStatus
from domain.text import headline
from domain.turn import Prompt, TurnQueued, TurnReworded
from domain.values import Refused
from projections import lineage
from projections import sessions as listing

_PATH = r"(?:'[^'\n]{0,999}'|\S)++\s+"  # Pi's resume command may name the folder of the session file
_DASH = r"(?:--?|[\u2013\u2014])"
RESUME_LINE = re.compile(
    rf"[\s`$]{{0,8}}(?:PI_\w+={_PATH})?(?P<engine>{'|'.join(ENGINES)})\s+(?:{_DASH}session-dir\s+{_PATH})?"
    rf"{_DASH}?(?:resume|session|r|s)[\s=]+"
    r"(?P<native>[\w-]{20,64})(?:\s?`{1,3})?(?:\s+(?P<prompt>.*))?",
    re.IGNORECASE | re.DOTALL,
)
LISTED = 200
MARKS = {"waiting": "✋ ", "running": "⏳ ", "queued": "⏳ "}
PICKERS: dict[str, tuple[str, SessionStatus]] = {
    "switch": ("Sessions. Tap one to switch to it.", "active"),
    "unarchive": ("Archived sessions. Tap one to bring it back.", "archived"),
    "delete": ("Tap the session to delete.", "active"),
}


def named(request: Request) -> Session:
    """Finds the session by the start of its id, or else by a part of its title. The default is the current one."""
    if not request.args:
        if not request.session_id:
            raise Refused("This chat has no session yet. Send a message, or see /sessions.")
        return request.session()
    words = request.args.casefold()
    titled = [each for each in _listed(request, None) if words in each.title.casefold()]
    try:
        key = listing.find(request.app.views, request.args, request.scope).id
    except Refused:
        if len(titled) != 1:
            raise Refused(
                f"{len(titled) or 'No'} sessions match {request.args[:60]!r}. /sessions lists them."
            ) from None
        key = titled[0].id
    return request.change.load(Session, key)


def _listed(request: Request, status: SessionStatus | None) -> list[listing.SessionRow]:
    found = listing.with_status(request.app.views, status, request.scope, LISTED)
    return [each for each in found if each.state != "forgotten"]


def label(each: listing.SessionRow) -> str:
    """Returns the text of the session's button in a list."""
    return f"{MARKS.get(each.state, '')}{headline(each.title or 'Untitled', 36)} · {each.engine} · {each.id[:4]}"


def _picker(request: Request, verb: str, page: int) -> Message | str:
    (title, status), current = PICKERS[verb], request.settings.session
    found = _listed(request, status)
    buttons = [button(ticked(label(each), each.id == current), f"/{verb} {each.id}") for each in found]
    return paged(title, buttons, page, f"/sessions_page {verb}") if found else f"There is no {status} session."


@command("sessions", "Sessions", "List and switch sessions", in_menu=True)
def sessions_(request: Request) -> Message | str:
    return _picker(request, "switch", 1)


@command("sessions_page")
def sessions_page(request: Request) -> Message | str:
    """Shows another page of the sessions for /switch, /unarchive or /delete."""
    verb, page = request.args.split()
    return _picker(request, verb, int(page))


@command("current", "Sessions", "Show this chat's session")
def current(request: Request) -> About:
    return _described(request, named(request))


def _described(request: Request, session: Session) -> About:
    resume_command = session_settings.resume_line(request.app, session)
    about = f"“{session.title or 'Untitled'}” ({session.id})\n{session.engine} in {session.place}"
    return About(session.id, message(about, code(resume_command) if resume_command else ""))


@command(
    "switch",
    "Sessions",
    "Switch to another session",
    usage="[id]",
    example="/switch 3f2a",
    details="Give the start of its id, or a part of its title.",
)
def switch(request: Request) -> Reply:
    if not request.args:
        return _picker(request, "switch", 1)
    return _described(request, sessions.select(request.change, request.chat, named(request).id))


@command("resume")
def resume(request: Request) -> Reply:
    """Switches to the session of a resume command that was sent to the chat, and queues any prompt after it."""
    engine, native, *prompt = request.args.split(maxsplit=2)
    if request.scope is None:
        import_session_file(request.app, engine, native, request.peek().folder)
    key = lineage.session_of(request.app.views, native)
    if not key or not request.sees(listing.find(request.app.views, key).chat):
        raise Refused(
            "This chat knows no session with that id. To continue a terminal session, use the owner's private chat."
        )
    session = sessions.select(request.change, request.chat, key)
    if not prompt:
        return _described(request, session)
    sessions.ask(request.change, session, sessions.prompt_of(request.app, Prompt(text=prompt[0])), request.chat)
    return None


@command("continue_in_fork")
def continue_in_fork(request: Request) -> None:
    """Runs a turn again in a fork, after it failed because a terminal has its session open."""
    key, turn = request.args.split()
    request.run_at(request.change.load(Session, key).place)
    events = request.app.journal.log.stream(stream_of(Session, key), kinds=(TurnQueued, TurnReworded))
    prompts = {each.turn: each.prompt for each in events if isinstance(each, TurnQueued | TurnReworded)}
    fork = again_in_fork(request.change, key, prompts[turn], request.chat)
    said = f"You are now in a fork ({fork.id[:4]}). /switch {key[:6]} goes back to the original."
    request.change.about(fork.id).say(request.chat, message(said))


@command(
    "rename",
    "Sessions",
    "Give this session a title",
    usage="[title]",
    example="/rename Login page",
    asks="What should the title be?",
)
def rename(request: Request) -> str:
    request.change.do(lifecycle.rename, request.session(), request.args)
    return f"The title is “{request.session().title}”."


@command(
    "archive",
    "Sessions",
    "Archive a session",
    usage="[id]",
    example="/archive 3f2a",
    details="Without an id, it archives the current session.",
    risky=True,
)
def archive(request: Request) -> str:
    session = named(request)
    sessions.set_status(request.change, session, "archived")
    return f"Archived “{session.title or 'Untitled'}” ({session.id}). /unarchive brings it back."


@command("unarchive", "Sessions", "Bring an archived session back", usage="[id]", example="/unarchive 3f2a")
def unarchive(request: Request) -> Reply:
    if not request.args:
        return _picker(request, "unarchive", 1)
    sessions.set_status(request.change, named(request), "active")
    return switch(request)


@command(
    "delete",
    "Sessions",
    "Delete a session from the lists; its text stays in the log",
    usage="[id]",
    example="/delete 3f2a",
    risky=True,
)
def delete(request: Request) -> Message | str:
    if not request.args and not request.target:
        return _picker(request, "delete", 1)
    session = named(request)
    buttons = [[button("Delete", f"/delete_confirmed {session.id}"), button("Keep", "/dismiss Kept.")]]
    return message(f"Delete “{session.title or session.id}”?", buttons=buttons)


@command("delete_confirmed")
def delete_confirmed(request: Request) -> str:
    """Deletes the session, once that is confirmed."""
    sessions.set_status(request.change, session := named(request), "deleted")
    return f"The session is hidden. Its text is still in the log: `tapeline forget {session.id} --yes` erases it."


@command("dismiss")
def dismiss(request: Request) -> str:
    """Replaces a question and its buttons with the text that the tapped button holds."""
    return request.args
