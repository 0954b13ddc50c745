"""`tapeline projects`: lists, adds and removes named folders."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.base import Json, add_group, commit, with_app
from adapters.cli.escaping import printable
from adapters.cli.output import as_json
from domain import project
from domain.place import parts
from domain.project import PROJECTS, Project, Projects
from projections import sessions as listing

if TYPE_CHECKING:
    from adapters.app.core.app import App

group = add_group("projects", "List, add and remove named folders.")


def _show(each: Project, json: bool) -> None:
    line = "  ".join(filter(None, (each.name, each.path, each.description, each.origin)))
    print(as_json(each.model_dump()) if json else printable(line))


async def _register(app: "App", new: Project) -> None:
    await app.commit(lambda change: change.do(project.register, Projects(PROJECTS), new), actor="cli")


@group.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """List the named folders."""

    async def show(app: "App") -> None:
        for each in app.load(Projects, PROJECTS).known.values():
            _show(each, json)

    with_app(context, show)


@group.command()
def add(
    context: typer.Context,
    path: Path,
    name: Annotated[
        str | None, typer.Option("--id", metavar="NAME", help="The name to give it. Default: the folder's own name.")
    ] = None,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
) -> None:
    """Give an existing folder a name."""
    from adapters.app.system.macos import true_path
    from adapters.app.usecases.projects import existing

    real = true_path(path.expanduser())

    async def register(app: "App") -> None:
        await _register(app, new := existing(app, name or project.name_for(real, set()), real, label))
        _show(new, json=False)

    with_app(context, register)


@group.command("import")
def import_(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Add them all.")] = False,
    json: Json = False,
) -> None:
    """Suggest names for the folders that your sessions have used."""
    from adapters.app.usecases.projects import existing

    async def suggest(app: "App") -> int:
        known = app.load(Projects, PROJECTS).known
        names, paths = set(known), {each.path for each in known.values()}
        folders = dict.fromkeys(each.folder for each in listing.latest(app.views))
        unnamed = [parts(place)[1] for place in folders if place not in paths and app.is_local(place)]
        unnamed = list(filter(os.path.isdir, unnamed))
        for folder in unnamed:
            new = existing(app, project.name_for(folder, names), folder)
            names.add(new.name.lower())
            if yes:
                await _register(app, new)
            _show(new, json)
        return len(unnamed)

    count = with_app(context, suggest)
    if not json and not (yes and count):
        print("Run it again with --yes to add them." if count else "Every known session's folder has a name.")


@group.command()
def remove(context: typer.Context, name: str) -> None:
    """Remove a folder's name. Its files stay."""
    commit(context, lambda change: change.do(project.remove, Projects(PROJECTS), name))
    print(f"Removed the name {printable(name)}. The files stay.")
