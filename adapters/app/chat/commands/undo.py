"""/diff, /undo and /redo: showing what turns changed on the disk, and taking it back."""

import os
from asyncio import to_thread
from typing import cast

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import one_of
from adapters.app.ports.git import PatchTooLarge
from adapters.app.queries.checkpoints import changed_on_disk, wait_for_checkpoints
from adapters.app.queries.history import history, named
from adapters.app.reactions.undo import some
from adapters.app.usecases import sessions
from domain.checkpoint import Direction
from domain.message import File, Message, button, code, message, output
from domain.policy.names import is_secret
from domain.session import Session, lifecycle
from domain.session.history import Exchange
from domain.text import headline
from domain.values import Refused
from projections import checkpoints


@command(
    "diff",
    "Sessions",
    "Show the last turn's changes",
    usage="[full]",
    example="/diff full",
    details="With full, it sends everything that this session's turns changed, as a patch file.",
    in_menu=True,
)
async def diff(request: Request) -> Message | str:
    session, git = await wait_for_checkpoints(request.app, request.local().id), request.app.git()
    done = [each for each in history(request.app, session.id).exchanges if each.outcome]
    if request.args:
        one_of(request.args.lstrip("-\u2013\u2014"), ["full"], "option")
    if not done:
        return "This session has no finished turn, so there are no changes to show."
    changing = [each for each in (done if request.args else done[-1:]) if each.changed]
    changing = [each for each in changing if each.folder == changing[-1].folder]  # it may have moved to a worktree
    problems = [f"⚠️ There is no checkpoint: {each.problem}" for each in done[-1:] if each.problem]
    if not changing or not (old := changing[0].before) or not (new := changing[-1].after):
        nothing = "This session" if request.args else "The last turn"
        return problems[0] if problems else f"{nothing} changed no file, apart from any that are ignored or over 20 MB."
    paths = sorted({path for each in changing for path in each.changed})
    real = sorted({path for each in changing for path in await changed_on_disk(request.app, each)})

    def is_secret_here(path: str) -> bool:
        return is_secret(os.path.join(changing[0].folder, path), str(request.app.home))

    copies = await to_thread(git.secret_copies, changing[0].folder, old, new, is_secret_here)
    hidden = [each for each in real if each in copies or is_secret_here(each)]
    between = changing[0].folder, old, new, sorted(set(real).difference(hidden))
    title = f"{len(paths)} {'file' if len(paths) == 1 else 'files'} changed"
    title += f". Not shown, since they may hold secrets: {headline(', '.join(hidden), 300)}" if hidden else ""
    try:
        patch = await to_thread(git.patch, *between, "--binary" if request.args else "--patch")
    except PatchTooLarge as refusal:
        counts = (await to_thread(git.patch, *between, "--numstat")).decode(errors="replace")
        return output(counts, "changes.txt", title=f"{title}. {refusal} Here are the lines added and removed in each:")
    if hidden and not patch:
        return title
    has_secret = await to_thread(request.app.secrets.any_in, patch if request.args else b"")
    if has_secret:
        masked = File.of_text("session.diff", patch.decode(errors="replace"))
        return message(title, code(some(paths)), "Secrets are masked, so this is no patch to apply.", files=(masked,))
    if request.args and patch:
        return message(title, code(some(paths)), files=(File(name="session.patch", data=patch),))
    return output(patch.decode(errors="replace") or "The changes cancel out.", "turn.diff", "diff", title)


@command(
    "undo",
    "Sessions",
    "Undo the last turn and its edits",
    details="The files go back to how they were, and the agent forgets the turn. /redo reverses that.",
    aliases=("revert",),
    in_menu=True,
    risky=True,
)
async def undo(request: Request) -> Message:
    return await _rewind(request, request.local().id, "undo", None, sure=False)


@command("redo", "Sessions", "Bring back the turn that /undo took back", aliases=("unrevert",), risky=True)
async def redo(request: Request) -> Message:
    return await _rewind(request, request.local().id, "redo", None, sure=False)


@command("rewind")
async def rewind(request: Request) -> Message:
    """Undoes or redoes the turn that a button names. With `sure`, the warnings were already shown."""
    session, direction, turn, certainty = request.args.split()
    request.run_at(request.change.load(Session, session).place)
    return await _rewind(request, session, cast(Direction, direction), turn, sure=certainty == "sure")


async def _rewind(request: Request, key: str, direction: Direction, turn: str | None, *, sure: bool) -> Message:
    lifecycle.check_idle(sessions.import_terminal_turns(request.app, await wait_for_checkpoints(request.app, key)))
    session, past = request.change.load(Session, key), history(request.app, key)
    if not (candidates := past.exchanges if direction == "undo" else past.undone):
        raise Refused(f"There is nothing to {direction} in this session.")
    if (exchange := candidates[-1]).session != key:
        raise Refused(f"That turn is from before this session was forked, so you cannot {direction} it here.")
    if turn not in (None, exchange.turn):
        raise Refused(f"The session has changed since then. Send /{direction} again.")
    files = code(some(exchange.changed)) if exchange.changed else "It changed no file."
    listed = [
        f"{direction.title()}: “{headline(exchange.prompt.text)}”",
        files,
        *await _left_out_note(request, exchange),
    ]
    warnings = [] if sure else await _warnings(request, exchange, direction)
    if not sure and direction == "redo" and past.exchanges and past.exchanges[-1].position > exchange.undone_position:
        warnings.append("⚠️ The session has had other turns since. This one would come back after them.")
    if warnings:
        other = "/redo" if direction == "undo" else "/undo"
        go_on = button(f"{direction.title()} anyway", f"/rewind {key} {direction} {exchange.turn} sure")
        keeps = f"Whatever is overwritten is kept, and {other} brings it back."
        return message(*listed, *warnings, keeps, buttons=[[go_on, button("Cancel", "/dismiss Nothing was changed.")]])
    request.change.do(lifecycle.rewind, session, exchange.turn, direction, request.chat)
    return message(*listed)


async def _left_out_note(request: Request, exchange: Exchange) -> list[str]:
    """Returns a note on the files that checkpoints leave out, if there are any."""
    if not exchange.before or not exchange.after or not os.path.isdir(exchange.folder):
        return []
    left_out = request.app.git().left_out
    before, after = [await to_thread(left_out, exchange.folder, each) for each in (exchange.before, exchange.after)]
    gone = [each for each in before if not os.path.lexists(os.path.join(exchange.folder, each))]
    notes = {"These stay as they are": after, "⚠️ These are gone, and cannot be brought back": gone}
    said = [f"{what}: {headline(', '.join(paths[:40]), 400)}" for what, paths in notes.items() if paths]
    return ["\n".join(("Checkpoints leave out ignored files and files over 20 MB.", *said))] if said else []


async def _warnings(request: Request, exchange: Exchange, direction: Direction) -> list[str]:
    """Returns the warnings that the person must confirm before the turn is undone or redone."""
    if exchange.problem:
        return [f"⚠️ Its files cannot be restored, only the conversation: {exchange.problem}"]
    expected, git = exchange.after if direction == "undo" else exchange.before, request.app.git()
    if not exchange.changed or not expected or not exchange.session:
        return []
    if not os.path.isdir(exchange.folder):
        return [f"⚠️ {exchange.folder} is gone, so only the conversation changes."]
    paths = await changed_on_disk(request.app, exchange)
    await to_thread(git.check_held, exchange.folder, expected, paths)
    now = await to_thread(git.checkpoint, exchange.folder, exchange.session, paths)
    since = await to_thread(git.patch, exchange.folder, expected, now, paths, "--name-only")
    warnings = [f"⚠️ Changed since:\n{some(since.decode(errors='replace').splitlines())}"] if since else []
    calls = "\n".join(named(request.app, exchange))
    if direction == "undo" and (unnamed := [each for each in exchange.changed if os.path.basename(each) not in calls]):
        warnings.append(f"⚠️ No tool call of the turn mentions these files. The changes may be yours:\n{some(unnamed)}")
    if checkpoints.others_at_work(
        request.app.views, exchange.session, request.app.place(exchange.folder), exchange.position
    ):
        warnings.append("⚠️ Another session has been at work in this folder, so some of these changes may be its own.")
    return warnings
