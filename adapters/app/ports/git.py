"""The interface to checkpoints in git. Every call blocks, so callers use a thread. A failure raises `Refused`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

from domain.values import Refused

Form = Literal["--patch", "--binary", "--name-only", "--numstat", "--raw"]
LARGEST_PATCH = 5 << 20  # bytes


class PatchTooLarge(Refused):
    pass


class Git(Protocol):
    def checkpoint(self, folder: str, session: str, also: Sequence[str] = ()) -> str:
        """Saves the folder's files and returns the commit. Paths in `also` are saved even if ignored or huge."""

    def left_out(self, folder: str, commit: str) -> list[str]:
        """Lists the ignored and huge files that the checkpoint skipped. A folder's name ends in a slash."""

    def changed(self, folder: str, old: str, new: str) -> list[str]:
        """Lists the files that differ between two checkpoints, except those that either one left out."""

    def patch(self, folder: str, old: str, new: str, paths: Sequence[str], form: Form) -> bytes: ...

    def secret_copies(self, folder: str, old: str, new: str, is_secret: Callable[[str], bool]) -> set[str]:
        """Returns the changed files whose content, in either checkpoint, equals that of a secret file."""

    def check_held(self, folder: str, commit: str, paths: Sequence[str]) -> None:
        """Refuses if the checkpoint came from a backup that left one of these paths out."""

    def restore(self, folder: str, commit: str, paths: Sequence[str]) -> list[str]:
        """Restores these paths from the checkpoint. Returns those that were skipped because something is in the way."""

    def export(self, folder: str, commit: str, target: Path) -> None: ...

    def copy(
        self, folder: str, target: Path, is_secret: Callable[[str], bool], holds_secret: Callable[[bytes], bool]
    ) -> None:
        """Copies the folder's checkpoints into `target`, without the files whose path or content is a secret."""

    def forget(self, session: str) -> None:
        """Erases what only that session's checkpoints hold."""

    def files(self, folder: str) -> list[str]:
        """Lists the folder's files that no .gitignore hides, whether or not it is a repository."""

    def search(self, folder: str, pattern: str) -> bytes: ...
