"""/cron, /watch and /timezone. A command that lacks a part asks for it, which gives the step-by-step forms."""

import re
from datetime import datetime
from difflib import get_close_matches
from zoneinfo import available_timezones

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import grid, on_page, one_of, paged
from adapters.app.core import zone
from adapters.app.queries.routine_history import history_of, summary
from adapters.app.usecases import routine_setup
from domain import routine
from domain.chat import ArgumentAwaited
from domain.message import Button, Message, button, message, output
from domain.routine import Kind, Routine
from domain.rule_set import RuleSet
from domain.schedule import meaning, parts, reading
from domain.text import headline
from domain.values import Refused
from projections import routines

COMMANDS: dict[Kind, str] = {"job": "/cron", "watch": "/watch"}
VERBS = {"on": "enable", "off": "disable", "pause": "disable", "check": "run", "remove": "delete", "rm": "delete"}
TIMES = ("07:00", "09:00", "12:00", "15:00", "18:00", "21:00")
STEPS = {
    r"": ("How often? Tap one, or type a schedule.", ("daily", "weekly", "every", "once")),
    r"every": ("At what interval? Tap or type one.", ("15m", "30m", "1h", "2h", "6h", "12h")),
    r"weekly": ("On which days? Tap, or type several.", ("weekdays", "weekends", *parts.DAYS[1:], "sun")),
    rf"daily|once(\s+{parts.DATE})?|weekly\s+{parts.DAY_LIST}": ("At what time? Tap or type one.", TIMES),
}


def _step(request: Request, so_far: str, question: str, options: tuple[str, ...] = ()) -> Message:
    """Asks for the next part of a command. The answer is appended to `so_far`."""
    request.change.add(request.settings, ArgumentAwaited(command=so_far))
    buttons = [button(each, f"{so_far} {each}") for each in options]
    return message(question, buttons=grid(buttons))


@command(
    "cron",
    "Automation",
    "List scheduled jobs, or add one",
    usage="[add SCHEDULE Name: prompt]",
    example="/cron add daily 09:00 Git summary: Summarize recent commits",
    details="/cron add alone asks for each part in turn.",
    aliases=("jobs",),
)
def cron(request: Request) -> Message | str:
    verb, rest = _verb(request)
    if verb != "add":
        return _manage(request, "job", verb, rest)
    for pattern, (question, options) in STEPS.items():
        if re.fullmatch(pattern, rest, re.IGNORECASE):
            return _step(request, f"/cron add {rest}".strip(), question, options)
    schedule, words = reading.read(rest, request.change.now, zone.current(request.app.journal.log))
    if not words:
        asked = "What should it do? Send it like this: Name: the prompt for the agent"
        return _step(
            request, f"/cron add {rest}{reading.ENDS}", f"It will run {reading.in_plain_words(schedule)}. {asked}"
        )
    job = routine_setup.add_job(request.change, request.peek(), request.chat, rest)
    trial = "It may need approvals while you are away. In a trial run, tap Always to allow a tool for this job only."
    buttons = [[button("Trial run", f"/cron run {job.id}")]]
    return message(
        routine_setup.confirmation(request.change, job), trial if job.defined.mode != "auto" else "", buttons=buttons
    )


@command(
    "watch",
    "Automation",
    "List watched web pages, or add one",
    usage="[add URL MINUTES Name: what to look for]",
    example="/watch add https://example.com/shop 60 Price: The price drops",
    details="/watch add alone asks for each part in turn.",
    aliases=("watches",),
)
async def watch(request: Request) -> Message | str:
    verb, rest = _verb(request)
    if re.search(r"[.:]", verb):
        verb, rest = "add", request.args
    if verb != "add":
        return _manage(request, "watch", verb, rest)
    if not rest:
        return _step(request, "/watch add", "Which page? Send its address.")
    url, *more = rest.split(maxsplit=1)
    routine_setup.address(url)
    if not more:
        return _step(
            request, f"/watch add {url}", "How often? Tap one, or type the minutes.", ("15m", "1h", "6h", "1d")
        )
    if re.fullmatch(rf"{parts.SPAN}|[\d.]+", more[0], re.IGNORECASE):
        meaning.span(more[0])
        return _step(
            request, f"/watch add {rest}{reading.ENDS}", "What should I look for? You may put a name first: Name: ..."
        )
    made, warning = await routine_setup.add_watch(request.change, request.peek(), request.chat, rest, typed=True)
    return message(routine_setup.confirmation(request.change, made), warning)


def _verb(request: Request) -> tuple[str, str]:
    verb, rest = request.words(2)
    return VERBS.get(verb.lower(), verb.lower()), rest


def _manage(request: Request, kind: Kind, verb: str, rest: str) -> Message | str:
    change, typed = request.change, COMMANDS[kind]
    one_of(verb or "list", ("add", "list", "show", "enable", "disable", "run", "history", "delete"), "option")
    if verb in ("", "list") or not rest:
        return _list(request, kind, int(rest[:6]) if rest.isdecimal() else 1)
    it, change = routines.find(request.app.views, kind, rest, request.scope), change.about(None)
    if verb == "delete":
        sure = [button("Delete", f"/routine_delete {it.id}"), button("Keep", f"{typed} show {it.id}")]
        return message(f"Delete “{it.name}”?", buttons=[sure])
    if verb == "history":
        entries = history_of(request.app.journal.store, it.id, 10)
        lines = [
            f"{zone.shown(each.at)}: {each.what} {each.session or ''}\n{each.difference[:1500]}".strip()
            for each in entries
        ]
        change.say(request.chat, output("\n".join(lines) or "Nothing yet.", "history.txt", title=it.name))
    elif verb == "run":
        change.do(routine.request, Routine(it.id))
    elif verb != "show":
        routine_setup.toggle(change, it.id, verb == "enable")
    state = change.load(Routine, it.id)
    other = "Disable" if state.enabled else "Enable"
    actions = {
        other: other.lower(),
        "Run now" if kind == "job" else "Check now": "run",
        "History": "history",
        "Delete": "delete",
    }
    buttons = [button(label, f"{typed} {action} {it.id}") for label, action in actions.items()]
    about = summary(it._replace(enabled=state.enabled, due=state.due))
    asked = {"job": "It starts now.", "watch": "Checking now. You get a message only if something relevant changed."}[
        kind
    ]
    granted = [button("Rules", f"/rules_page job:{it.id} 1")] if change.load(RuleSet, f"job:{it.id}").rules else []
    rows = [buttons[:2], buttons[2:], [button("‹ All", f"{typed} list"), *granted]]
    return message(about, it.url, headline(it.prompt, 500), asked if verb == "run" else "", buttons=rows)


def _list(request: Request, kind: Kind, page: int) -> Message:
    known, typed = routines.listed(request.app.views, kind, request.scope), COMMANDS[kind]
    buttons: list[Button] = [
        button(f"{'' if each.enabled else '⏸ '}{headline(each.name, 40)}", f"{typed} show {each.id}") for each in known
    ]
    lines = "\n\n".join(map(summary, on_page(known, page))) or f"There is no {kind} yet."
    shown = paged(lines, buttons, page, f"{typed} list")
    return shown.replace(buttons=(*shown.buttons, (button(f"Add {kind.title()}", f"{typed} add"),)))


@command("routine_delete")
def delete(request: Request) -> str:
    """Deletes a job or a watch, once that is confirmed."""
    name = request.change.load(Routine, request.args).defined.name
    request.change.about(None).do(routine.delete, Routine(request.args))
    return f"Deleted “{name}”. Its runs stay in the log."


@command(
    "timezone",
    "Automation",
    "Set the time zone",
    usage="[Europe/Berlin|default]",
    example="/timezone Europe/Berlin",
    aliases=("tz",),
)
def timezone(request: Request) -> Message | str:
    change = request.change
    if not request.args:
        now = f"It is {zone.shown(change.now)} in {zone.current(request.app.journal.log)}."
        return _step(request, "/timezone", f"{now} To change that, send a zone or a city, or /cancel.")
    name = "" if request.args.lower() in ("default", "clear") else _zone_named(request.args)
    routine_setup.set_zone(change, name)
    there = datetime.fromtimestamp(change.now, zone.named(name))
    return f"Times are now in {there.tzinfo}, where it is {there:%H:%M}."


def _zone_named(typed: str) -> str:
    key = "_".join(typed.lower().split())
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([+-])0?(\d{1,2})(?::?00)?", key):
        key = f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}"  # these names count westwards
    known = {name.lower(): name for name in sorted(available_timezones())}
    cities = {name.rpartition("/")[2]: name for name in known if "/" in name}
    if found := known.get(key) or known.get(cities.get(key, "")):
        return found
    close = get_close_matches(key[:60], [*cities, *known], n=1)
    hint = f"Did you mean {known[cities.get(close[0], close[0])]}?" if close else "Write it like Europe/Berlin."
    raise Refused(f"There is no time zone {typed[:60]!r}. {hint}")
