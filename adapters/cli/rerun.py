"""`tapeline rerun`: runs a session's prompts again, and compares the two runs."""

import os
import tempfile
from asyncio import to_thread
from dataclasses import replace
from difflib import unified_diff
from functools import reduce
from pathlib import Path

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.git import PatchTooLarge
from adapters.app.queries import formatting, machines
from adapters.app.queries.checkpoints import changed_on_disk
from adapters.app.queries.history import finished
from adapters.app.usecases import sessions
from adapters.app.workers.standalone import drive_session
from adapters.cli.escaping import printable
from adapters.cli.turn import Follower, session_for, tell
from domain import rule_set as rules
from domain.engine import ModelSettings, UsageReported
from domain.event import stream_of
from domain.rule_set import RuleSet
from domain.session import Session, lifecycle
from domain.session.history import Exchange
from domain.text import headline
from domain.values import Refused
from projections.usage import Used, used_in


async def rerun(app: App, prefix: str, engine: str | None, model: str | None) -> int:
    """Runs the session's prompts in a scratch folder, prints the comparison, and returns the exit status."""
    original = session_for(app, prefix, None, None)
    lifecycle.check_trusted(original)
    if not app.is_local(original.place):
        raise Refused(f"That session's files are on {machines.of(app, original.place).name}. Run this there.")
    engine = session_for(app, None, engine or original.engine, None).engine
    await app.engines.version(engine)
    if not (asked := [each for each in finished(app, original.id) if each.prompt.text and not each.prompt.summary]):
        raise Refused("That session has no finished turn to run again.")
    scratch = await _starting_files(app, original, asked)
    tuning = original.tuning if engine == original.engine and not model else ModelSettings(model=model or "")

    def open_copy(change: Change) -> Session:
        like = replace(original, engine=engine, folder=scratch, tuning=tuning)
        copy = sessions.open_session(change, like, title=f"Rerun of {original.id[:6]}")
        change.about(copy.id).do(
            rules.grant, RuleSet(copy.place), tuple(change.load(RuleSet, original.place).rules.values())
        )
        return copy

    copy, status = await app.commit(open_copy, actor="cli"), 0
    async with drive_session(app, copy.id):
        for number, exchange in enumerate(asked, 1):
            tell(f"[{number}/{len(asked)}] {headline(exchange.prompt.text)}")
            # A prompt that names the real folder must not lead the agent there.
            text = exchange.prompt.text.replace(original.folder, scratch)
            prompt = exchange.prompt.replace(text=text, loop=None, run=None)
            seen = app.journal.load(Session, copy.id).version
            turn = await app.commit(lambda change: sessions.ask(change, copy, prompt, None), actor="cli")  # noqa: B023
            if status := await Follower(app, copy.id, turn, quiet=True).follow(seen):
                break
    again = [each for each in finished(app, copy.id) if each.prompt.text]
    print(printable("\n".join(await _compared(app, (original, asked), (app.load(Session, copy.id), again)))))
    print(f"\nThe rerun is session {copy.id}. Its files stay in {scratch}.")
    return status


async def _starting_files(app: App, original: Session, asked: list[Exchange]) -> str:
    """Copies the files that the session started with to a scratch folder, and returns its path."""
    start = next((each for each in asked if each.before or each.problem), None)
    if start and not start.before:
        raise Refused(f"That session's starting files were not kept: {start.problem}")
    folder = start.folder if start else original.folder
    if not start:
        tell("That session has no checkpoint, so the copy has the files as they are now.")
    commit = (start and start.before) or await to_thread(app.git().checkpoint, folder, original.id)
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="tapeline-rerun-"))
    await to_thread(app.git().export, folder, commit, Path(scratch))
    return scratch


async def _compared(app: App, *runs: tuple[Session, list[Exchange]]) -> list[str]:
    lines = []
    for number, (old, new) in enumerate(zip(runs[0][1], runs[1][1], strict=False), 1):
        lines.append(f"\nTurn {number}: {headline(old.prompt.text)}")
        patches = [await _patch(app, each) for each in (old, new)]
        for what, (before, after) in {"answer": (old.answer, new.answer), "diff": patches}.items():
            differences = list(unified_diff(before.splitlines(), after.splitlines(), "original", "rerun", lineterm=""))
            lines += (
                [f"  The {what} differs:", *(f"    {each}" for each in differences)]
                if differences
                else [f"  The same {what}."]
            )
    lines.append("")
    for name, (session, exchanges) in zip(("original", "rerun"), runs, strict=True):
        turns = {each.turn for each in exchanges}
        events = app.journal.log.stream(stream_of(Session, session.id), kinds=(UsageReported,))
        reports = (each for each in events if isinstance(each, UsageReported) and each.turn in turns)
        used, seconds = reduce(Used.plus, map(used_in, reports), Used()), sum(e.ended - e.began for e in exchanges)
        spent = f"{used.tokens:,} tokens  {formatting.cost(used) or 'no cost given'}"
        lines.append(f"{name:8}  {session.engine} {session.model}  {seconds:.1f} s  {spent}")
    return lines


async def _patch(app: App, exchange: Exchange) -> str:
    if not exchange.before or not exchange.after:
        return ""
    paths = await changed_on_disk(app, exchange)
    between = exchange.folder, exchange.before, exchange.after, paths
    try:
        patch = await to_thread(app.git().patch, *between, "--patch")
    except PatchTooLarge:  # the files' digests still tell whether they differ
        patch = await to_thread(app.git().patch, *between, "--raw")
    return "\n".join(line for line in patch.decode(errors="replace").splitlines() if not line.startswith("index "))
