"""Implements Tapeline's own agent tools. Each effect commits together with the use of its permit."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from inspect import isawaitable
from typing import get_args

from pydantic import ConfigDict, ValidationError, validate_call

from adapters.app.core import zone
from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import search
from adapters.app.queries.routine_history import summary
from adapters.app.system.home import service_runs
from adapters.app.usecases import gate, permits, routine_setup
from domain import permit, routine, rule_set
from domain.message import Message, markdown, message
from domain.policy import Mode
from domain.routine import Routine
from domain.rule_set import RuleSet
from domain.schedule import Schedule, meaning, reading
from domain.session import Session
from domain.session.turns import check_prompt
from domain.text import clipped, headline
from domain.turn import Prompt
from domain.values import Refused
from projections import routines
from projections import sessions as listing

MODES: tuple[Mode, ...] = get_args(Mode)  # the strictest first
PAGE = 18_000  # characters
LONGEST_NOTE = 12_000
FOUND = 20


class Caller:
    """The session that calls a tool. It is no dataclass, so that pydantic validates only the agent's arguments."""

    def __init__(self, change: Change, session: Session, chat: str | None, scope: str | None) -> None:
        self.change, self.chat, self.scope = change, chat, scope
        self.session = session  # with its mode filled in

    def say(self, said: Message) -> str:
        if not self.chat:
            raise Refused("This session has no chat. Put it in your answer instead.")
        self.change.say(self.chat, said)
        return "Sent."

    def routine(self, typed: str) -> Routine:
        found = self.change.load(Routine, routines.find(self.change.app.views, None, typed, self.scope).id)
        if found.defined.folder != self.session.place:
            raise Refused(f"That belongs to the folder {found.defined.folder}. Ask the person to change it.")
        return found

    def no_looser(self, mode: Mode) -> Mode:
        return min(mode, self.session.mode or MODES[0], key=MODES.index)

    def may_start(self, it: Routine) -> None:
        if it.defined.kind == "job" and self.no_looser(it.defined.mode) != it.defined.mode:
            raise Refused(f"That job has mode {it.defined.mode}, looser than this session's. The person can: /cron.")

    def schedule(self, typed: str) -> Schedule:
        schedule, rest = reading.read(typed, self.change.now, zone.current(self.change.app.journal.log))
        if rest:
            raise Refused(f"{rest[:60]!r} is no part of a schedule. Write it like: daily 09:00")
        return schedule


Tool = Callable[..., str | Awaitable[str]]
TOOLS: dict[str, Tool] = {}


def tool(function: Tool) -> Tool:
    """Registers a function as a tool. `adapters/mcp/tools.json` describes each to the model."""
    TOOLS[function.__name__] = function
    return function


async def call(app: App, line: bytes) -> str:
    """Carries out a tool call that `adapters/mcp/server.py` sent as JSON, and returns its result."""
    asked = json.loads(line)
    name, arguments = asked["tool"], json.loads(app.secrets.mask(json.dumps(asked["arguments"], ensure_ascii=False)))
    key = permit.digest(asked["folder"], name, arguments)

    async def work(change: Change) -> str:
        change, session, granted = permits.redeem(change, key, asked.get("launch", ""))
        if name not in TOOLS:
            raise Refused(f"Tapeline has no tool {name[:60]!r}.")
        checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(TOOLS[name])
        try:
            result = checked(
                Caller(change, replace(session, mode=granted.mode), granted.chat, granted.scope), **arguments
            )
            return await result if isawaitable(result) else result
        except ValidationError as error:
            raise Refused("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None

    return app.secrets.mask(await app.commit(work))


@tool
def list_routines(caller: Caller) -> str:
    known = routines.listed(caller.change.app.views, None, caller.scope)
    lines = (f"{each.kind} {summary(each)} · {each.url} {headline(each.prompt, 200)}" for each in known)
    return clipped("\n".join(lines), PAGE) or "There is no job and no watch."


@tool
def create_job(caller: Caller, schedule: str, name: str, prompt: str) -> str:
    when, title = caller.schedule(schedule), headline(name or prompt, 60)
    made = routine_setup.define(caller.change, caller.session, caller.chat, "job", title, prompt, when)
    return routine_setup.confirmation(caller.change, made)


@tool
async def create_watch(caller: Caller, url: str, minutes: float, name: str, look_for: str) -> str:
    text = f"{url.strip().replace(' ', '%20')} {minutes:g}; {headline(name.replace(':', ' '), 40)}: {look_for}"
    made, warning = await routine_setup.add_watch(caller.change, caller.session, caller.chat, text, typed=False)
    return f"{routine_setup.confirmation(caller.change, made)}\n{warning}"


@tool
def change_routine(caller: Caller, id: str, name: str = "", schedule: str = "", prompt: str = "") -> str:
    change, found = caller.change.about(None), caller.routine(id)  # it outlasts the session
    it, when = found.defined, found.defined.schedule
    if schedule and it.kind == "job":
        when = caller.schedule(schedule)
    elif schedule:
        when = meaning.interval(schedule.lower().removeprefix("every "), change.now)
    check_prompt(Prompt(text=prompt or it.prompt))
    words = {"name": headline(name, 60) or it.name, "prompt": prompt or it.prompt}
    changed = it.replace(**words, schedule=when, mode=caller.no_looser(it.mode))
    change.do(routine.define, found, changed, change.now, zone.current(change.app.journal.log))
    if changed.prompt != it.prompt:  # the job's Always rules were granted for the old prompt
        for number in change.load(RuleSet, book := f"job:{found.id}").rules:
            change.do(rule_set.revoke, RuleSet(book), number)
    return f"“{changed.name}” is now {when.words}, in mode {changed.mode}. It runs {reading.in_plain_words(when)}."


@tool
def toggle_routine(caller: Caller, id: str, enabled: bool) -> str:
    found = caller.routine(id)
    if enabled:
        caller.may_start(found)
    routine_setup.toggle(caller.change, found.id, enabled)
    return f"“{found.defined.name}” is {'enabled' if enabled else 'disabled'}."


@tool
def run_routine(caller: Caller, id: str) -> str:
    caller.may_start(found := caller.routine(id))
    caller.change.about(None).do(routine.request, found)
    return f"“{found.defined.name}” is due now. Its result goes to the person."


@tool
def notify(caller: Caller, text: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_NOTE:
        raise Refused(f"Give a text of 1 to {LONGEST_NOTE:,} characters. Send a longer one as a file.")
    return caller.say(message(markdown(text)))


@tool
def send_file(caller: Caller, path: str, caption: str = "") -> str:
    file = gate.file_to_send(caller.change.app, caller.session, path)
    return caller.say(message(caption[:1_000], files=(file,)))


@tool
def search_sessions(caller: Caller, words: str) -> str:
    hits = search.find(caller.change.app.journal.store, words, FOUND, caller.scope, beside=caller.session, around=200)
    lines = [f"{zone.shown(hit.event.at)} · session {hit.session.id} · {hit.snippet}" for hit in hits]
    return "\n".join(lines) or "No other session of this folder has those words."


@tool
def health(caller: Caller) -> str:
    app = caller.change.app
    known = routines.listed(app.views, None, caller.scope)
    failing = ", ".join(each.name for each in known if each.outcome == "failed") or "none"
    return (
        f"The service {'runs' if service_runs(app.home) else 'is not running'}. "
        f"The log has {app.journal.log.head().position} events. Sessions at work: {len(listing.running(app.views))}. "
        f"Jobs and watches: {len(known)}. Failing: {failing}."
    )


@tool
async def fetch(caller: Caller, url: str, start: int = 0) -> str:
    try:
        text = (await caller.change.app.pages().fetch(routine_setup.address(url))).text or ""
    except Refused as refusal:
        raise Refused(f"The page was not read: {refusal}") from None
    end = max(0, start) + PAGE
    return text[end - PAGE : end] + (f"\n[There is more, from start={end}.]" if len(text) > end else "")
