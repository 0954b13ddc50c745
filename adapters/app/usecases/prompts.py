"""Builds the prompt that the engine gets, with files, earlier conversation and changed instructions."""

from contextlib import suppress
from dataclasses import replace

from adapters.app.core.app import App
from adapters.app.ports.engines import SendPrompt
from adapters.app.queries import session_settings
from adapters.app.queries.history import history
from adapters.app.usecases import attachments
from domain import loop
from domain.session import Session
from domain.session.briefing import briefing
from domain.turn import Phase, Turn
from domain.values import Refused

USUAL_WINDOW = 128_000  # tokens, where the engine does not say
BYTES_PER_TOKEN = 1.2  # about a third of the window, which leaves room for the engine's own prompt and the work
UNATTENDED = "[This runs on a schedule. Whatever is still running in the background ends with your answer.]"
FITS_ANY = 6_000


async def engine_prompt(app: App, session: Session, turn: Turn) -> SendPrompt:
    assert turn.prompt
    texts = sum(file.size for file in turn.prompt.files if not file.mime.startswith("image/"))
    room = 0 if session.overflows else await _room(app, session, texts)
    ask = attachments.prompt_with_files(session.folder, turn.id, turn.prompt, turn.phase is Phase.STEERING, room)
    before = [await _briefing(app, session, turn) if turn.fresh else ""]
    if turn.instructions is not None and not turn.fresh:  # some engines keep the system prompt that they began with
        said = turn.instructions or "There are none any more."
        before.append(f"[The person's standing instructions have changed. These replace the earlier ones:]\n{said}")
    after = [loop.RULE] if turn.prompt.loop else [UNATTENDED] if turn.run else []
    parts = [ask.text, *before] if turn.prompt.command else [*before, ask.text]
    return replace(ask, text="\n\n".join(filter(None, (*parts, *after))), command=turn.prompt.command)


async def _briefing(app: App, session: Session, turn: Turn) -> str:
    earlier = [each for each in history(app, session.id, steps=True).exchanges if each.turn != turn.id]
    room = await _room(app, session, len(briefing(earlier, 10_000_000).encode(errors="replace")))
    # A window that the engine did not name may be far smaller than the usual one.
    return briefing(earlier, room // 4 ** max(0, session.overflows - 1))


async def _room(app: App, session: Session, wanted: int) -> int:
    """Returns how many bytes a prompt may spend on files or earlier conversation, from the model's context window."""
    if wanted <= FITS_ANY:
        return FITS_ANY
    window, chosen = 0, session_settings.model_of(app, session)
    with suppress(Refused):
        models = (await app.warm_pool.catalog(session.engine, session.folder)).models
        window = next((each.window for each in models if (each.id == chosen if chosen else each.default)), 0)
    return int((window or USUAL_WINDOW) * BYTES_PER_TOKEN)
