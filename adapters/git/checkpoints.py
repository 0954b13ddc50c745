"""Takes, compares and restores checkpoints.

A checkpoint is a commit without parents. Its message lists the files that were left out, and the empty folders.
"""

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path, PurePath

from adapters.app.ports.git import LARGEST_PATCH, Form, PatchTooLarge
from adapters.app.system.macos import Speller
from adapters.git.copying import EMPTY_FILE, blobs_of, copy_without_secrets
from adapters.git.store import GitFailed, Store, listing, names
from domain.values import Refused

HUGE_BYTES = 20 << 20
GROWN_BYTES = 500 << 20  # a file that outgrows the limit is saved once more, so that the turn can be undone
MOST_FILES = 500_000
MOST_BYTES = 4 << 30  # of new content in one checkpoint
PATHS_AT_ONCE = 1_000
SEARCH_SECONDS = 20


class GitCheckpoints:
    def __init__(self, home: Path) -> None:
        self._home, self._stores = home, home / "checkpoints"

    def _store(self, folder: str) -> Store:
        return Store(self._stores / sha256(os.fsencode(folder)).hexdigest()[:16], folder)

    def _is_ours(self, folder: str, path: str) -> bool:
        return f"{folder.rstrip('/')}/{path}".startswith(f"{self._home}/")

    def checkpoint(self, folder: str, session: str, also: Sequence[str] = ()) -> str:
        with self._store(folder).locked() as store:
            try:
                return self._commit(store, session, also)
            except GitFailed:  # a power cut may have damaged the index
                store.reset()
                return self._commit(store, session, also)

    def _commit(self, store: Store, session: str, also: Sequence[str]) -> str:
        folder = store.folder
        status = store.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
        touched, left_out = self._classify(store, names(status))
        # git goes on tracking a file that came to be ignored.
        modified = {entry[3:] for entry in names(status) if entry[1] == "M"}
        tracked = listing(f"./{path}" for path in modified)
        hidden = store.git("check-ignore", "--no-index", "-z", "--stdin", feed=tracked, fine=1) if tracked else b""
        ignored = {path.removeprefix("./") for path in names(hidden)}
        speller, new = Speller(folder), [entry[3:] for entry in names(status) if entry.startswith("??")]
        also, old_spellings = [*map(speller.spelled, also)], _old_spellings(store, speller, new)
        held, gone, size = [], [], 0
        for path in dict.fromkeys((*touched, *also, *old_spellings)):
            found = None if path in old_spellings else _file_size(folder, path)
            grown = HUGE_BYTES < (found or 0) <= GROWN_BYTES and path in modified and _was_small(store, path)
            most = GROWN_BYTES if grown else HUGE_BYTES
            if found is None:
                gone.append(path)
            elif path not in also and (found > most or path in ignored or not _readable(folder, path)):
                gone.append(path)
                left_out.append(path)
            else:
                held.append(path)
                size += found
        if size > MOST_BYTES or len(held) > MOST_FILES:
            raise Refused(f"{folder} has over {MOST_FILES:,} files or 4 GB that no .gitignore leaves out.")
        if gone:
            store.git("update-index", "--force-remove", "-z", "--stdin", feed=listing(gone))
        if held:
            store.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=listing(held))
        store.note_private(held)
        tree = store.git("write-tree").decode().strip()
        others = names(store.git("ls-files", "-z", "--others", "--exclude-standard", "--directory"))
        notes = {"left_out": left_out, "bare": [each for each in others if each.endswith("/")]}
        commit = store.git("commit-tree", tree, feed=json.dumps(notes).encode()).decode().strip()
        refs = f"update refs/heads/latest {commit}\nupdate refs/sessions/{session}/{commit} {commit}\n"
        store.git("update-ref", "--stdin", feed=refs.encode())
        return commit

    def _classify(self, store: Store, entries: list[str]) -> tuple[list[str], list[str]]:
        """Splits the entries of `git status` into paths that may have changed and paths that are ignored."""
        touched, ignored = [], []
        for entry in entries:
            path = entry[3:]
            if entry.startswith("!!"):
                ignored.append(path)
            elif path.endswith("/"):  # git does not look into a repository inside the folder
                inner = replace(store, folder=os.path.join(store.folder, path))
                found = self._classify(inner, _untracked(inner))
                touched += [path + each for each in found[0]]
                ignored += [path + each for each in found[1]]
            elif not self._is_ours(store.folder, path):
                touched.append(path)
        return touched, ignored

    def left_out(self, folder: str, commit: str) -> list[str]:
        return _notes(self._store(folder), commit)["left_out"]

    def changed(self, folder: str, old: str, new: str) -> list[str]:
        paths = names(self._store(folder).git("diff-tree", "-r", "-z", "--name-only", old, new))
        unknown = {each.rstrip("/") for commit in (old, new) if paths for each in self.left_out(folder, commit)}
        return [path for path in paths if unknown.isdisjoint((path, *map(str, PurePath(path).parents)))]

    def patch(self, folder: str, old: str, new: str, paths: Sequence[str], form: Form) -> bytes:
        store = replace(self._store(folder), folder=str(self._stores))  # the folder may be gone
        words, found = ("diff-tree", "-r", form, old, new, "--"), b""
        for some in _batches(paths):
            if form not in ("--patch", "--binary"):
                found += store.git(*words, *some)
            elif len(found := found + store.start_of(*words, *some, size=LARGEST_PATCH + 1)) > LARGEST_PATCH:
                raise PatchTooLarge(f"The diff is over {LARGEST_PATCH >> 20} MB.")
        return found

    def secret_copies(self, folder: str, old: str, new: str, is_secret: Callable[[str], bool]) -> set[str]:
        store = replace(self._store(folder), folder=str(self._stores))  # the folder may be gone
        fields = names(store.git("diff-tree", "-r", "-z", old, new))
        blobs = {path: set(line.split()[2:4]) for line, path in zip(fields[::2], fields[1::2], strict=True)}
        changed = set[str]().union(*blobs.values()) - {EMPTY_FILE}
        originals = blobs_of(folder, filter(is_secret, {*self.left_out(folder, old), *self.left_out(folder, new)}))
        for commit in (old, new):
            entries = (entry.partition("\t") for entry in names(store.git("ls-tree", "-r", "-z", commit)))
            originals |= {line[-40:] for line, _, path in entries if line[-40:] in changed and is_secret(path)}
        return {path for path, versions in blobs.items() if versions & originals & changed}

    def check_held(self, folder: str, commit: str, paths: Sequence[str]) -> None:
        if lacking := sorted(set(_notes(self._store(folder), commit).get("withheld", ())).intersection(paths)):
            raise Refused(
                f"The turn changed {', '.join(lacking[:5])}, and the backup that this home was restored from leaves "
                "out files with secrets. Nothing was changed. /fork goes back in the conversation only."
            )

    def restore(self, folder: str, commit: str, paths: Sequence[str]) -> list[str]:
        with self._store(folder).locked() as store:
            self.check_held(folder, commit, paths)
            store.git("read-tree", commit, scratch=True)
            kept = set(names(store.git("ls-files", "-z", scratch=True)))
            bare = {Path(each) for each in _notes(store, commit)["bare"]}
            for path in paths:
                if path not in kept and _file_size(folder, path) is not None:
                    os.unlink(os.path.join(folder, path))
                    _prune(Path(folder), Path(path).parent, bare)
            skipped = [path for path in paths if path in kept and _blocked(folder, path)]
            wanted = [path for path in paths if path in kept and path not in skipped]
            modes = dict.fromkeys(store.private().intersection(wanted), stat.S_IFREG | 0o600)
            modes |= {path: os.lstat(os.path.join(folder, path)).st_mode for path in wanted if _file_size(folder, path)}
            store.git("checkout-index", "--force", "-z", "--stdin", feed=listing(wanted), scratch=True)
            for path, mode in modes.items():
                target = Path(folder, path)
                if stat.S_ISREG(mode) and not target.is_symlink():  # git stores only the executable bit
                    target.chmod(mode & 0o666 | ((mode & 0o444) >> 2 if target.stat().st_mode & 0o100 else 0))
            return skipped

    def export(self, folder: str, commit: str, target: Path) -> None:
        with replace(self._store(folder), folder=str(target)).locked() as store:
            store.git("read-tree", commit, scratch=True)
            store.git("checkout-index", "--all", scratch=True)

    def copy(
        self, folder: str, target: Path, is_secret: Callable[[str], bool], holds_secret: Callable[[bytes], bool]
    ) -> None:
        if ((store := self._store(folder)).path / "HEAD").exists():
            copy_without_secrets(store, target / store.path.name, is_secret, holds_secret)

    def forget(self, session: str) -> None:
        for path in self._stores.glob("*"):
            with Store(path, str(path)).locked() as store:
                refs = store.git("for-each-ref", "--format=%(refname)", "refs/sessions").decode().split()
                its = [ref for ref in refs if ref.split("/")[2] == session]
                if len(its) == len(refs):
                    shutil.rmtree(path)
                elif its:
                    # The session's own refs go last, so that an erasure that is cut short is done again.
                    for name in ("index", "info/private"):
                        (path / name).unlink(missing_ok=True)
                    store.git("update-ref", "-d", "refs/heads/latest")
                    alone = {ref[-40:] for ref in its} - {ref[-40:] for ref in set(refs).difference(its)}
                    store.git(
                        "update-ref",
                        "--stdin",
                        feed="".join(f"delete refs/replace/{each}\n" for each in alone).encode(),
                    )
                    empty = store.git("mktree").decode().strip()
                    store.git("update-ref", "--stdin", feed="".join(f"update {ref} {empty}\n" for ref in its).encode())
                    store.git("-c", "gc.packRefs=false", "gc", "--quiet", "--prune=now")
                    store.git("update-ref", "--stdin", feed="".join(f"delete {ref}\n" for ref in its).encode())

    def files(self, folder: str) -> list[str]:
        with self._store(folder).locked() as store:
            return sorted(self._classify(store, _untracked(store))[0])

    def search(self, folder: str, pattern: str) -> bytes:
        store = self._store(folder)
        store.prepare()
        case = "--ignore-case" if pattern.islower() else "--no-ignore-case"
        words = ("grep", "--no-index", "--exclude-standard", "-InP", case, "-e", pattern)
        found = store.git(*words, seconds=SEARCH_SECONDS, fine=1)
        if not (Path(self._home).is_relative_to(folder) or self._is_ours(folder, "")):
            return found
        return b"".join(
            line for line in found.splitlines(keepends=True) if not self._is_ours(folder, os.fsdecode(line))
        )


def _notes(store: Store, commit: str) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = json.loads(store.git("cat-file", "commit", commit).partition(b"\n\n")[2])
    return notes


def _old_spellings(store: Store, speller: Speller, new: list[str]) -> set[str]:
    """Returns the old names of files that were renamed only in letter case.

    On a disk that ignores case, git still finds the old name and sees no rename.
    """
    if not any(map(speller.ignores_case, new[:PATHS_AT_ONCE])):
        return set()
    folded = {path.casefold() for path in new}
    known = names(store.git("ls-files", "-z"))
    return {path for path in known if path.casefold() in folded and speller.spelled(path) != path}


def _was_small(store: Store, path: str) -> bool:
    return int(store.git("cat-file", "-s", f":0:{path}")) <= HUGE_BYTES


def _untracked(store: Store) -> list[str]:
    """Lists every file as untracked or ignored, in the format of `git status`."""
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    ignored = names(store.git(*others, "--ignored", "--directory", scratch=True))
    return [f"?? {path}" for path in names(store.git(*others, scratch=True))] + [f"!! {path}" for path in ignored]


def _batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    return (paths[start : start + PATHS_AT_ONCE] for start in range(0, len(paths), PATHS_AT_ONCE))


def _file_size(folder: str, path: str) -> int | None:
    """Returns the size of a file or symlink. Returns None for anything else, or if the path goes through a symlink."""
    full = os.path.join(folder, path)
    with suppress(OSError):
        found = os.lstat(full)
        direct = os.path.realpath(parent := os.path.dirname(full)) == parent
        return found.st_size if direct and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) else None
    return None


def _readable(folder: str, path: str) -> bool:
    return os.access(full := os.path.join(folder, path), os.R_OK) or os.path.islink(full)


def _blocked(folder: str, path: str) -> bool:
    """Whether a folder is where the file should be, or a file where its folder should be. git would delete either."""
    target = Path(folder, path)
    parents = [Path(folder, each) for each in Path(path).parents[:-1]]
    if any(each.is_symlink() or each.is_file() for each in parents):
        return True
    return target.is_dir() and not target.is_symlink() and any(target.iterdir())


def _prune(folder: Path, inner: Path, bare: set[Path]) -> None:
    """Removes `inner` and its parents if they are empty, unless the checkpoint had one as an empty folder."""
    with suppress(OSError):
        for each in (inner, *inner.parents)[:-1] if bare.isdisjoint((inner, *inner.parents)) else ():
            (folder / each).rmdir()
