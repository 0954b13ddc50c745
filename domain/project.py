"""Tracks the named folders, which the code calls projects."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Self

from domain.event import Event, State
from domain.values import Refused, Value

PROJECTS = "all"


class Project(Value):
    name: str
    path: str  # with its machine; see `domain.place`
    description: str = ""
    origin: str = ""  # the address that it was cloned from


class ProjectRegistered(Event, name="project.registered"):
    project: Project


class ProjectRemoved(Event, name="project.removed"):
    name: str


class ProjectHoused(Event, name="project.housed"):
    """A named folder got a forum topic."""

    name: str
    chat: str


@dataclass(frozen=True)
class Projects(State):
    KIND = "projects"

    known: Mapping[str, Project] = field(default_factory=dict)  # by name in lower case
    topics: Mapping[str, str] = field(default_factory=dict)  # the name, by chat

    def named(self, name: str) -> Project:
        if project := self.known.get(name.lower()):
            return project
        close = get_close_matches(name.lower()[:80], self.known, n=1)
        hint = f"Did you mean {close[0]}?" if close else "/list shows them, and /add adds one."
        raise Refused(f"No folder is named {name[:80]!r}. {hint}")

    def check_free(self, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise Refused(f"{name[:80]!r} cannot be a name. Use up to 64 letters, digits, dots and dashes.")
        if taken := self.known.get(name.lower()):
            raise Refused(f"The name {taken.name} is taken by {taken.path}. Choose another, or remove that first.")

    def evolve(self, event: Event) -> Self:
        match event:
            case ProjectRegistered():
                return replace(self, known={**self.known, event.project.name.lower(): event.project})
            case ProjectRemoved():
                topics = {chat: name for chat, name in self.topics.items() if name != event.name}
                return replace(self, known={k: v for k, v in self.known.items() if v.name != event.name}, topics=topics)
            case ProjectHoused():
                return replace(self, topics={**self.topics, event.chat: event.name})
        return self


def name_for(path: str, taken: Collection[str]) -> str:
    """Makes a name from the path's last part, with a number after it if the name is among `taken` (in lower case)."""
    base = re.sub(r"[^\w.-]+", "-", path.rpartition("/")[2]).strip(".-")[:60] or "folder"
    candidates = (base, *(f"{base}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in candidates if name.lower() not in taken)


def register(projects: Projects, project: Project) -> Iterator[Event]:
    projects.check_free(project.name)
    yield ProjectRegistered(project=project)


def describe(projects: Projects, name: str, description: str) -> Iterator[Event]:
    yield ProjectRegistered(project=projects.named(name).replace(description=description))


def remove(projects: Projects, name: str) -> Iterator[Event]:
    yield ProjectRemoved(name=projects.named(name).name)
