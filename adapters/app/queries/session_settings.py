"""Works out the settings that a session has or would get: engine, folder, model, approval mode and tools."""

import os
from typing import Literal

from adapters.app.core.app import App
from adapters.app.queries import machines
from adapters.app.system.macos import true_path
from domain.chat import Chat
from domain.engine import ModelSettings
from domain.policy import Mode
from domain.session import Session
from domain.values import Refused

WORKSPACE = "~/tapeline-workspace"


def default_engine(app: App) -> str:
    if found := [app.config.engine] if app.config.engine else app.engines.installed():
        return found[0]
    raise Refused(app.engines.how_to_install())


def workspace(app: App) -> str:
    return true_path(app.config.workspace or os.path.expanduser(WORKSPACE))


def default_folder(app: App) -> str:
    if not app.config.folder:  # here, so that the chat hears of a failure and a deleted workspace comes back
        os.makedirs(workspace(app), exist_ok=True)
    return true_path(app.config.folder or workspace(app))


def upcoming(app: App, chat: Chat) -> Session:
    """Returns an unsaved session with the settings that a new one in this chat would get."""
    place = chat.folder or app.place(default_folder(app))
    engine = chat.engine or (not app.is_local(place) and machines.of(app, place).engine) or default_engine(app)
    return Session("", engine=engine, tuning=chat.tunings.get(engine, ModelSettings())).at(place)


def peek(app: App, chat: Chat) -> Session:
    """Returns the session that the chat's next message would go to, without opening one."""
    return app.load(Session, chat.session) if chat.session else upcoming(app, chat)


def resume_line(app: App, session: Session) -> str:
    return app.engines.resume_line(session.engine, session.native) if session.native else ""


def mode_of(app: App, session: Session) -> Mode:
    return session.mode or (app.config if app.is_local(session.place) else machines.of(app, session.place)).approvals


def model_of(app: App, session: Session) -> str:
    return session.tuning.model or (app.config.of(session.engine).model if app.is_local(session.place) else "")


def tools_of(session: Session) -> Literal["all", "web", "none"]:
    return "none" if session.purpose == "watch" else "web" if session.purpose == "research" else "all"
