"""Creates and changes jobs and watches, for the chat, the command line and the agent tools."""

import re
from hashlib import sha256
from itertools import islice
from secrets import token_hex
from urllib.parse import urlsplit

from adapters.app.core import zone
from adapters.app.core.change import Change
from adapters.app.ports.pages import Page
from adapters.app.queries import session_settings
from domain import routine
from domain.clock import CLOCK, Clock, TimezoneSet
from domain.routine import Definition, Kind, Routine, SnapshotTaken, WatchChecked
from domain.schedule import Schedule, meaning, parts, reading
from domain.session import Session
from domain.session.turns import check_prompt
from domain.text import headline
from domain.turn import Prompt
from domain.values import Refused
from projections import routines

FEW_WORDS = 50


def define(
    change: Change,
    like: Session,
    chat: str | None,
    kind: Kind,
    name: str,
    prompt: str,
    schedule: Schedule,
    url: str = "",
    private: bool = False,
) -> Routine:
    check_prompt(Prompt(text=prompt))
    change.app.secrets.refuse_altered(f"{name}\n{prompt}\n{url}", f"The {kind} was not made")
    mode, name = session_settings.mode_of(change.app, like), " ".join(name.split())
    definition = Definition(
        kind=kind,
        name=name,
        prompt=prompt,
        schedule=schedule,
        chat=chat,
        folder=like.place,
        engine=like.engine,
        tuning=like.tuning,
        mode=mode,
        url=url,
        private=private,
    )
    _owned(change).do(
        routine.define, made := Routine(token_hex(4)), definition, change.now, zone.current(change.app.journal.log)
    )
    return change.load(Routine, made.id)


def _owned(change: Change) -> Change:
    """Ties a new routine to the session only if an agent made it, so that it is erased with that session."""
    return change if change.actor.startswith("engine:") else change.about(None)


def add_job(change: Change, like: Session, chat: str | None, text: str) -> Routine:
    """Creates a job from `SCHEDULE Name: prompt`, with the folder, engine, model and mode of `like`."""
    schedule, rest = reading.read(text, change.now, zone.current(change.app.journal.log))
    name, prompt = reading.named(rest)
    return define(change, like, chat, "job", name or headline(prompt, 40), prompt, schedule)


def address(typed: str) -> str:
    url = typed.strip("<>\"'`")
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        valid = bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
    except ValueError:
        valid = False
    if not valid or not re.search(r"[.:]|localhost", typed):
        raise Refused(f"{typed[:100]!r} is not a web address. Write it like https://example.org/page.")
    if parts.password:
        raise Refused("An address with a password in it cannot be watched. Use one without.")
    return url


def observed(page: Page) -> tuple[WatchChecked, SnapshotTaken | None]:
    snapshot = SnapshotTaken(digest=sha256(page.text.encode()).hexdigest(), text=page.text) if page.text else None
    return WatchChecked(etag=page.etag, modified=page.modified), snapshot


async def add_watch(change: Change, like: Session, chat: str | None, text: str, *, typed: bool) -> tuple[Routine, str]:
    """Creates a watch from `URL MINUTES Name: what to look for`, and returns it with any warning about the page.

    A private address is allowed only if a person `typed` it.
    """
    change.app.secrets.refuse_altered(text, "The watch was not made")  # before the address is fetched
    found = re.fullmatch(
        rf"(\S+)\s+(?:every\s+)?({parts.SPAN}|[\d.]+(?:\s|(?=;)))(.+)", text.strip(), re.IGNORECASE | re.DOTALL
    )
    if not found:
        raise Refused("Write it like this: https://example.org/page 30 Name: what to look for")
    if re.fullmatch(r"[\d.]+\s+[A-Z]\w*\s*", found[2]):
        raise Refused(f"“{found[2].strip()}” may be the interval, or a number and the name. Write it like 30m or 2h.")
    url, schedule = address(found[1]), meaning.interval(found[2], change.now)
    try:
        name, question = reading.named(reading.after(found[3]))
    except Refused:
        raise Refused(
            "A watch takes only an interval, such as 30m, and more of a schedule seems to follow. If those words are "
            f"the name or what to look for, put {reading.ENDS} right after the interval."
        ) from None
    try:
        page = await change.app.pages().fetch(url, private=typed)
    except Refused as refusal:
        raise Refused(f"No watch was made, because {refusal}.") from None
    name = name or urlsplit(url).hostname or ""
    watch = define(change, like, chat, "watch", name, question, schedule, url, page.private)
    _owned(change).do(routine.check, watch, *observed(page), change.now, zone.current(change.app.journal.log))
    words = len((page.text or "")[:5_000].split())
    thin = f"⚠️ The page has only {words} words. It may need JavaScript, which a watch does not run."
    return watch, thin if words < FEW_WORDS else ""


def toggle(change: Change, key: str, enabled: bool) -> None:
    change.about(None).do(routine.toggle, Routine(key), enabled, change.now, zone.current(change.app.journal.log))


def set_zone(change: Change, name: str) -> None:
    change = change.about(None)
    change.add(Clock(CLOCK), TimezoneSet(zone=name))
    for each in routines.listed(change.app.views, "job"):
        change.do(routine.rezone, Routine(each.id), change.now, zone.named(name))


def confirmation(change: Change, made: Routine) -> str:
    it = made.defined
    times = islice(it.schedule.times(change.now, zone.current(change.app.journal.log)), 3)
    how = f"{it.engine} in {it.folder}, mode {it.mode}" if it.kind == "job" else it.url
    made_it = f"Made the {it.kind} “{it.name}” ({made.id}), {it.schedule.words}: {how}."
    understood = f"It {'runs' if it.kind == 'job' else 'is checked'} {reading.in_plain_words(it.schedule)}. Next:"
    return "\n".join((made_it, understood, *map(zone.shown, times)))
