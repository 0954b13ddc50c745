"""Commands that verify, rebuild, export, erase, back up, move and import the log, and `tapeline web`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from adapters.app.ports.store import EventsLost
from adapters.app.queries import exports, formatting
from adapters.app.system.home import home, service_lock
from adapters.cli.base import SessionId, cli, dependencies, with_app
from adapters.cli.output import paint, progress
from domain.values import Refused
from projections import sessions


@cli.command()
def verify(
    context: typer.Context,
    expect: Annotated[
        str | None, typer.Option(metavar="HEAD", help="A fingerprint that an earlier `verify` printed.")
    ] = None,
) -> None:
    """Check that the log is unaltered, and print its fingerprint."""
    kept = re.search(r"(\d{1,18}):([0-9a-f]{64})(?![0-9a-f])", "".join((expect or "").lower().split()))
    if expect is not None and not kept:
        raise Refused(
            "--expect takes the fingerprint that `verify` prints after Head: a position, a colon, then 64 hex digits."
        )
    try:
        log = dependencies(context).store().log
    except EventsLost as loss:
        print(paint(str(loss)))
        raise typer.Exit(1) from None
    with progress("Verifying", log.head().position) as advance:
        result = log.verify(advance)
    fault = formatting.verified(result) if result.bad_position else ""
    if kept and not fault:
        position, end = int(kept[1]), result.head.position
        if position > end:
            fault = f"The log is broken at position {end + 1}: it was cut, since the fingerprint is from {position}."
        elif (log.hash_at(position) or bytes(32)).hex() != kept[2]:
            fault = f"The log does not match the fingerprint: it was rewritten at or before position {position}."
    print(paint(fault or formatting.verified(result)))
    if fault:
        raise typer.Exit(1)
    if kept:
        print(f"Up to position {kept[1]} the log matches the fingerprint.")


@cli.command()
def rebuild(context: typer.Context) -> None:
    """Rebuild the lists and the search index from the log. Nothing is sent or run."""
    store = dependencies(context).store()
    with progress("Rebuilding", store.log.head().position) as advance:
        store.views.rebuild(advance)
    print(f"Rebuilt the lists and the search index from {store.log.head().position} events.")


@cli.command()
def export(
    context: typer.Context,
    session: SessionId,
    form: Annotated[str | None, typer.Option("--format", help="html, md or jsonl. Default: FILE's extension.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = None,
) -> None:
    """Export a session as HTML, Markdown or JSON Lines."""
    ending = output.suffix[1:].lower() if output else ""
    form = (form or (ending if ending in exports.FORMATS else "html")).strip().lower().replace("markdown", "md")
    if form not in exports.FORMATS:
        raise Refused(f"There is no format {form!r}. Choose one of: {', '.join(exports.FORMATS)}.")
    if output and output.expanduser().resolve().is_relative_to(home()):
        raise Refused(f"{output} lies in Tapeline's home. Name a file outside it.")
    store = dependencies(context).store()
    document = exports.document(
        store, sessions.find(store.views.current(), session), form, dependencies(context).render_page
    )
    if output:
        with open(output.expanduser(), "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(document)
    else:
        sys.stdout.buffer.write(paint(document.decode()).encode() if sys.stdout.isatty() else document)


@cli.command()
def forget(
    context: typer.Context,
    session: SessionId,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm it. It cannot be undone.")] = False,
) -> None:
    """Stop a session, and erase its text from Tapeline's home."""
    from adapters.app.usecases import erasure

    store = dependencies(context).store()
    listed = sessions.find(store.views.current(), session)
    if not yes:
        raise Refused(f"This erases the text of {listed.id} “{listed.title}” for good. Add --yes to do it.")
    with progress("Erasing", store.log.head().position) as advance:
        notes = with_app(context, lambda app: erasure.forget(app, listed.id, advance))
    print(paint("\n".join((f"Erased the text of {listed.id}.", *notes))))


@cli.command()
def backup(context: typer.Context, file: Path) -> None:
    """Copy the log and the checkpoints to a new file. The service may run meanwhile."""
    from adapters.app import config_file
    from adapters.app.usecases import backups

    parts, secrets = dependencies(context), config_file.load(home()).secrets()
    head = backups.backup(parts.store().log, home(), file.expanduser().absolute(), parts.store_in, parts.git(), secrets)
    print(paint(f"Saved {head.position} events in {file}. Head: {head}"))


@cli.command()
def restore(context: typer.Context, file: Path) -> None:
    """Restore a backup into a Tapeline home that has no log yet. Nothing is sent or run again."""
    from adapters.app.usecases import backups

    head = backups.restore(
        dependencies(context).backup_log(file.expanduser().absolute()), home(), dependencies(context).store_in
    )
    print(f"Restored {head.position} events. What was waiting or running then is closed, and will not be repeated.")


@cli.command()
def migrate(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(help="postgresql://... Default: `url` under [store].")] = None,
) -> None:
    """Move the log to an empty PostgreSQL database, and use that from now on. log.db stays as it is."""
    from adapters.app import config_file
    from adapters.app.config.fields import database_url
    from adapters.app.system.processes import refuse_agents

    refuse_agents("move the log")
    settings = config_file.load(home()).store
    try:
        target = database_url(url or settings.url)
    except ValueError as error:
        raise Refused(f"URL: {error}.") from None
    if not target:
        raise Refused("Name the database: tapeline migrate postgresql://USER:PASSWORD@HOST/DATABASE")
    if not (source := home() / "log.db").exists():
        raise Refused(f"There is no {source} to move. To begin a shared log, only set `url` under [store].")
    with service_lock(home()), progress("Moving", dependencies(context).backup_log(source).head().position) as advance:
        head = dependencies(context).migrate(source, target, name := config_file.machine(home(), settings), advance)
        if target != settings.url:
            config_file.save(home(), "store", "url", target)
    print(f"Moved {head.position} events. Head: {head}\nTapeline now uses the database, as the machine {name}.")


@cli.command("import")
def import_(context: typer.Context, path: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Import the sessions that you ran without Tapeline: all, or those in a file or folder."""
    from adapters.app import config_file
    from adapters.app.usecases.importing import import_transcript

    def complain(problem: str) -> None:
        print(paint(problem), file=sys.stderr)

    store, config = dependencies(context).store(), config_file.load(home())
    found = dependencies(context).transcripts()(path.expanduser() if path else None, config, complain)
    counts = []
    with progress("Importing", len(found)) as advance:
        for transcript in found:
            counts.append(import_transcript(store, transcript, config.secrets(), complain))
            advance(len(counts))
    dependencies(context).notifier().notify()
    print(f"Added {sum(counts)} events to {sum(map(bool, counts))} of the {len(found)} sessions that were found.")


@cli.command()
def web(
    context: typer.Context, port: Annotated[int, typer.Option(min=0, max=65535, help="Default: a free one.")] = 0
) -> None:
    """Serve a read-only web page of the sessions, on this machine only."""
    dependencies(context).serve_pages(port)
