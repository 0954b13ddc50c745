"""Handles two things about folders on a Mac: their true letter case, and permission to read them in the background."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

PROTECTED = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage", "/Volumes")


def true_path(typed: str | Path) -> str:
    """Resolves a path like `realpath`, and also to the letter case on the disk, as engines report it."""
    return "/" + Speller("/").spelled(os.path.realpath(typed)[1:])


class Speller:
    """Corrects the letter case of paths inside a folder to that on the disk. It lists each folder at most once."""

    def __init__(self, root: str) -> None:
        self._root, self._listings = root, dict[str, dict[str, list[str]]]()

    def ignores_case(self, path: str) -> bool:
        """Whether the path also exists with the case of its last part swapped."""
        folder, name = os.path.split(path)
        both = {name.swapcase(), name}
        return len(both) == 2 and all(os.path.lexists(os.path.join(self._root, folder, each)) for each in both)

    def spelled(self, path: str) -> str:
        done = ""
        for name in path.split("/"):
            if self.ignores_case(os.path.join(done, name)):
                alike = self._listing(done).get(_folded(name), [])
                name = alike[0] if len(alike) == 1 else name
            done = os.path.join(done, name)
        return done

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = listing = dict[str, list[str]]()
            with suppress(OSError):
                for name in os.listdir(os.path.join(self._root, folder)):
                    listing.setdefault(_folded(name), []).append(name)
        return self._listings[folder]


def _folded(name: str) -> str:
    return normalize("NFD", name).casefold()


def runs_under_launchd() -> bool:
    return os.environ.get("XPC_SERVICE_NAME", "").startswith("local.tapeline")


def access_warning(folders: Iterable[str]) -> str:
    """Returns a warning if macOS keeps a launchd service out of any of these folders.

    It goes by the path, since trying to read such a folder can block on a dialog.
    """
    places = [Path.home().resolve() / each for each in PROTECTED]
    if not (found := [each for each in dict.fromkeys(folders) if any(map(Path(each).is_relative_to, places))]):
        return ""
    return (
        f"macOS keeps a background service out of {', '.join(found)}, or asks on the Mac's screen. If you have not "
        f"yet, give Full Disk Access to {os.path.realpath(sys.executable)} under System Settings, Privacy & Security. "
        "Or move the folder elsewhere."
    )
