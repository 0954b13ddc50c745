"""Adds users through one-time links, and removes them."""

import time
from secrets import token_urlsafe

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import routine_setup
from domain import access
from domain.access import ACCESS, PAIRING_SECONDS, Access
from domain.chat import root_chat
from domain.session import Session, turns
from projections import routines, sessions


async def invitation(app: App) -> str:
    code = token_urlsafe(16)
    await app.commit(lambda change: change.do(access.offer, Access(ACCESS), code, time.time()), actor="cli")
    bot = app.load(Access, ACCESS).bot
    how = f"Open https://t.me/{bot}?start={code} and tap Start." if bot else f"Send this to the bot: /start {code}"
    return f"{how}\nIt works once, within {PAIRING_SECONDS // 60} minutes. Whoever uses it can run agents as you."


async def pair_owner(app: App) -> None:
    """Prints a pairing link in the terminal, and waits until it is used. Telegram's workers must be running."""
    while (changed := app.changed) and not app.load(Access, ACCESS).bot:
        await wait_any(changed)
    print(f"Pair with your bot to become its owner. {await invitation(app)}", flush=True)
    while (changed := app.changed) and not app.users:
        await wait_any(changed)
    print("Paired. To work in your own repository, send the bot its path, like this: /add ~/code/site", flush=True)


def remove_user(change: Change, user: int) -> None:
    """Removes a user's access, stops their turns and disables their jobs and watches."""
    change.do(access.remove, Access(ACCESS), user)
    for key in set(sessions.pending(change.app.views)):
        session = change.load(Session, key)
        theirs = [
            each for each in session.turns if each.asker == f"telegram:{user}" or root_chat(each.chat) == str(user)
        ]
        for turn in theirs:
            change.do(turns.stop_turn, session, turn.id)
    for each in routines.listed(change.app.views, None, str(user)):
        routine_setup.toggle(change, each.id, False)
