"""Erases a session's text. After `session.forgotten` the erasure is pending, and each step is safe to repeat."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.store import EventFilter, Log
from adapters.app.queries import causes
from adapters.app.usecases import local_erasure
from adapters.app.usecases.attachments import UPLOADS
from domain import delivery, routine, rule_set
from domain.chat import Chat, SessionLeft, SessionSelected
from domain.delivery import Delivery, DeliveryCompleted, DeliveryQueued, PartDelivered
from domain.engine import EngineIdentified, EngineLaunched, ToolFinished
from domain.event import Event, stream_of
from domain.maintenance import LOG, BodiesErased, ErasureCompleted, Maintenance
from domain.routine import Routine, RoutineDefined
from domain.rule_set import RuleGranted, RuleSet
from domain.session import Session, SessionTitled, lifecycle, turns
from domain.session.state import SessionForgotten
from domain.task import TaskAdded, TaskStarted
from domain.turn import TurnQueued, TurnReworded
from domain.update import UpdateHandled, UpdateReceived
from domain.values import Refused
from projections import outbox

MESSAGE_ID = re.compile(r'"message_id": ?(\d+)')
CARRIERS = (
    *(UpdateReceived, UpdateHandled, DeliveryQueued, PartDelivered, DeliveryCompleted),
    *(TurnQueued, TurnReworded, SessionTitled, ToolFinished, TaskAdded),
)


async def forget(app: App, key: str, progress: Callable[[int], None]) -> list[str]:
    """Stops and erases a session. Returns lines that say what else was erased, and which copies remain."""

    def stop(change: Change) -> None:
        session = change.load(Session, key)
        change.do(turns.stop_all, session)
        change.do(turns.end_engine, session, session.launch, "", keep_wakeups=False)
        change.do(lifecycle.abandon_pending, session, "")
        change.add(session, SessionForgotten())

    await app.commit(stop, actor="cli")
    return await erase(app, key, progress) + _remaining(app, app.load(Session, key))


async def erase(app: App, key: str, progress: Callable[[int], None]) -> list[str]:
    log = app.journal.log
    head = log.head().position
    positions, quotes = _copies(log, key, head)
    for quote in quotes:
        if isinstance(quote, TurnQueued | TurnReworded):
            with suppress(Refused):  # it has run already
                await app.do(turns.drop, Session(quote.session or ""), quote.turn)
    for other in {each.session or "" for each in quotes}:  # its engine's spool has the quote
        if launch := app.load(Session, other).launch:
            await app.do(turns.end_engine, Session(other), launch, "It quoted a session that was erased.")
            await _remove_spools(app, launch)
    notes = [f"Erased too, for quoting it: {each.TYPE} at {each.position}, in {each.session}" for each in quotes]
    settings: list[Event] = []
    for event in log.select(EventFilter(session=key), 0, head):
        positions.add(event.position)
        if isinstance(event, EngineLaunched):
            await _remove_spools(app, event.launch)
        elif isinstance(event, SessionSelected | RuleGranted | RoutineDefined):
            settings.append(event)
    rules = [each.rule.describe() for each in settings if isinstance(each, RuleGranted) and each.rule]

    made = [each.definition for each in settings if isinstance(each, RoutineDefined) and each.definition]
    notes += [f"Deleted with it, since its agent wrote it: the {each.kind} {each.name}" for each in made]

    def erase(change: Change) -> None:
        for pending in outbox.pending(app.views):
            if (queued := change.load(Delivery, pending).queued) and queued.position in positions:
                change.do(delivery.give_up, Delivery(pending))
        for event in settings:
            name = event.key
            if isinstance(event, RuleGranted) and event.version in change.load(RuleSet, name).rules:
                change.do(rule_set.revoke, RuleSet(name), event.version)
            elif isinstance(event, RoutineDefined) and change.load(Routine, name).definition:
                change.do(routine.delete, Routine(name))
            elif isinstance(event, SessionSelected) and change.load(Chat, name).session == key:
                change.add(Chat(name), SessionLeft())
        change.add(Maintenance(LOG), BodiesErased(session=key, positions=tuple(sorted(positions))))

    await app.commit(erase)
    if app.cluster:
        await asyncio.to_thread(app.cluster.scrub)
    local_erasure.wipe(app.journal.store, app.home, app.git, progress)
    await app.commit(lambda change: change.add(Maintenance(LOG), ErasureCompleted(session=key)))
    return notes + [f"Revoked with it, the Always rule: {rule}" for rule in rules]


def _copies(log: Log, key: str, head: int) -> tuple[set[int], list[Event]]:
    """Finds a session's text outside its own events: in raw updates, messages that name it, and replies to those.

    Returns their positions, and the events of other sessions that quote it.
    """
    positions: set[int] = set()
    messages: set[tuple[str | None, int | None]] = set()
    chats: dict[str, str] = {}  # of each delivery that has its text
    quoting: set[str | None] = set()
    quotes: list[Event] = []
    names = [key]
    for event in list(log.select(EventFilter((TaskStarted, RoutineDefined, TurnQueued), session=key), 0, head)):
        if not isinstance(event, TurnQueued):  # a task's title is the session's prompt, and an agent can make a job
            names.append(event.key)
            positions.add(log.position_of(f"{event.stream}@1") or event.position)
        else:  # a prompt for a new topic came by way of a delivery
            sources = causes.causes(log, event.position)
            positions |= {each.position for each in sources if isinstance(each, UpdateReceived | DeliveryQueued)}
    for event in log.select(EventFilter(CARRIERS), 0, head):
        match event:
            case UpdateReceived() if any((event.chat, int(n)) in messages for n in MESSAGE_ID.findall(event.raw)):
                quoting.add(event.ref)
                positions.add(event.position)
            case UpdateHandled() if event.session == key:
                messages.add((event.chat, event.message_id))
                positions.add(log.position_of(f"{event.stream}@1") or event.position)
            case DeliveryQueued() if event.session == key or event.cause in quoting or _names(event, names):
                chats[event.stream] = event.chat
                positions.add(event.position)
                if event.cause and event.cause.startswith("update:"):  # the words that were searched for
                    positions.add(log.position_of(event.cause) or event.position)
            case PartDelivered() | DeliveryCompleted() if event.stream in chats:
                messages.add((chats[event.stream], event.message_id))
            case TaskAdded() if event.cause in quoting:
                positions.add(event.position)
            case ToolFinished() if event.session != key and key in event.output:  # an agent searched past sessions
                positions.add(event.position)
                quotes.append(event)
            case TurnQueued() | TurnReworded() | SessionTitled() if event.cause in quoting and event.session != key:
                quoting.add(event.ref)
                positions.add(event.position)
                quotes.append(event)
    return positions, quotes


def _names(queued: DeliveryQueued, names: list[str]) -> bool:
    said = queued.message
    buttons = (each.command for row in said.buttons for each in row)
    texts = (*(each.text for each in said.blocks), *(each.name for each in said.files), *buttons)
    return any(name in text for text in texts for name in names)


async def _remove_spools(app: App, launch: str) -> None:
    """Ends a launch and deletes its files. If a service holds it, this waits for that service to do so."""
    with suppress(FileNotFoundError):
        for _ in range(600):
            if held := app.engines.attach(launch):
                await held.end()
                return
            await asyncio.sleep(0.05)
        raise Refused("Another Tapeline process still holds the session's engine. Stop it, and run this again.")


def _remaining(app: App, session: Session) -> list[str]:
    events = list(app.journal.log.stream(stream_of(Session, session.id), kinds=(EngineIdentified, TurnQueued)))
    natives = dict.fromkeys(each.native for each in events if isinstance(each, EngineIdentified))
    uploads = [Path(session.folder, UPLOADS, each.turn) for each in events if isinstance(each, TurnQueued)]
    copies = [
        *(f"{session.engine}'s own session file for {native}, and what its provider keeps" for native in natives),
        *([f"the messages in the Telegram chat {session.chat}"] if session.chat else []),
        *(f"the files that you sent, in {path}" for path in uploads if path.exists()),
        *([f"the {session.purpose} {session.routine}, with its own prompt"] if session.routine else []),
        f"whatever the agent wrote in {session.place}",
        *(
            ["the database's write-ahead log, and each machine's home until its service next runs"]
            if app.cluster
            else []
        ),
        *(
            [f"{old}, the log as it was before `tapeline migrate`"]
            if app.cluster and (old := app.home / "log.db").exists()
            else []
        ),
        "forks, reruns with their scratch folders, backups and exports that were made before now",
    ]
    return ["These copies remain:", *(f"  - {copy}" for copy in copies)]
