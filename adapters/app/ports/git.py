"""What the application needs of git. Every call blocks, so callers use a thread, and a failure is `Refused`."""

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
        """Stores the folder's files and gives the commit. Those in `also` are held even if ignored or huge."""

    def left_out(self, folder: str, commit: str) -> list[str]:
        """The ignored and huge files that were there. A folder's name ends in a slash."""

    def changed(self, folder: str, old: str, new: str) -> list[str]:
        """Only files that both checkpoints could tell about."""

    def patch(self, folder: str, old: str, new: str, paths: Sequence[str], form: Form) -> bytes: ...

    def secret_copies(self, folder: str, old: str, new: str, is_secret: Callable[[str], bool]) -> set[str]:
        """The files that differ between the checkpoints, and in one of them equal a file whose path is a secret."""

    def check_held(self, folder: str, commit: str, paths: Sequence[str]) -> None:
        """Refuses if the commit came from a backup that left one of them out."""

    def restore(self, folder: str, commit: str, paths: Sequence[str]) -> list[str]:
        """Makes those paths as the commit has them. Gives the ones that something else stands in the way of."""

    def export(self, folder: str, commit: str, target: Path) -> None: ...

    def copy(
        self, folder: str, target: Path, is_secret: Callable[[str], bool], holds_secret: Callable[[bytes], bool]
    ) -> None:
        """Copies the folder's checkpoints into `target`, less the files whose path or content is a secret."""

    def forget(self, session: str) -> None:
        """Erases what only that session's checkpoints hold."""

    def files(self, folder: str) -> list[str]:
        """Those that no .gitignore hides, in a repository or not."""

    def search(self, folder: str, pattern: str) -> bytes: ...
