"""Packs the checkpoints' files into a table of a backup, so that a backup stays one file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from domain.values import Refused

FOLDER = "checkpoints"
PIECE = 16 << 20


def pack(source: Path, backup: Path) -> None:
    """Adds the checkpoint files under `source` to the backup."""
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("PRAGMA journal_mode = DELETE")  # or reading the backup would put two more files beside it
        db.execute("CREATE TABLE stowed (path TEXT, piece BLOB)")
        for path in filter(Path.is_file, source.glob(f"{FOLDER}/**/*")):
            with path.open("rb") as file:
                while piece := file.read(PIECE):
                    db.execute("INSERT INTO stowed VALUES (?, ?)", (str(path.relative_to(source)), piece))


def unpack(backup: Path, folder: Path) -> None:
    """Writes the checkpoint files under `folder`, and drops their table from this copy of the backup."""
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS stowed (path TEXT, piece BLOB)")  # a plain copy of a log has none
        for name, piece in db.execute("SELECT * FROM stowed ORDER BY rowid"):
            if not (path := (folder / name).resolve()).is_relative_to(folder.resolve() / FOLDER):
                raise Refused(f"The backup names a file outside its checkpoints ({name!r}). Nothing was written.")
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(piece)
        db.execute("PRAGMA secure_delete = ON")
        db.execute("DROP TABLE stowed")
