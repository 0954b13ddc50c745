"""Runs git on one folder's checkpoint store, without the person's repository, index, hooks or settings."""

import fcntl
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from adapters.app.system.home import write_durably
from adapters.git.ignoring import inherited_rules
from domain.values import Refused

DEADLINE_SECONDS = 120
CONFIG = """[core]
repositoryformatversion = 0
looseCompression = 1
quotePath = false
logAllRefUpdates = false
fsync = loose-object,reference,index
fsyncMethod = batch
[index]
skipHash = true
[gc]
auto = 0
[user]
name = Tapeline
email = tapeline@localhost
"""
VERBATIM = "* -text -filter -ident -working-tree-encoding\n"  # overrides every .gitattributes
SETTINGS = {"config": CONFIG, "info/attributes": VERBATIM, "HEAD": "ref: refs/heads/latest\n"}


class GitFailed(Refused):
    """git ran, and ended with an error."""


def names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def listing(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@dataclass(frozen=True)
class Store:
    path: Path
    folder: str
    lock: tuple[int, ...] = ()

    def prepare(self) -> None:
        for part in ("objects", "refs", "info"):  # a backup keeps no empty folder
            (self.path / part).mkdir(0o700, parents=True, exist_ok=True)
        (self.path / "info/exclude").write_text(inherited_rules(Path(self.folder)), "utf-8")
        for name, text in SETTINGS.items():
            if not (file := self.path / name).exists() or file.read_bytes() != text.encode():
                write_durably(file, text.encode())

    def reset(self) -> None:
        """Deletes the index and the `latest` ref, which only speed up the next checkpoint."""
        for name in ("index", "refs/heads/latest"):
            (self.path / name).unlink(missing_ok=True)

    def private(self) -> set[str]:
        """Returns the files that only their owner could read when last seen. git does not store that."""
        path = self.path / "info/private"
        return set(names(path.read_bytes())) if path.exists() else set()

    def note_private(self, seen: list[str]) -> None:
        found = set()
        for path in seen:
            with suppress(OSError):
                found |= set() if os.lstat(os.path.join(self.folder, path)).st_mode & 0o077 else {path}
        if (private := (known := self.private()).difference(seen) | found) != known:
            write_durably(self.path / "info/private", listing(private))

    @contextmanager
    def locked(self) -> Iterator["Store"]:
        """Locks and prepares the store. git inherits the lock, so it still holds it if the service is killed."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        held = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.prepare()
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/heads/*.lock"), self.path / "scratch"):
                stale.unlink(missing_ok=True)
            yield Store(self.path, self.folder, (held,))
        finally:
            os.close(held)

    def _environment(self, command: str, *, scratch: bool = False) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "LANG", "LC_ALL")},
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "0" if command == "check-ignore" else "1",  # check-ignore rejects this setting
            "GIT_DIR": str(self.path),
            "GIT_WORK_TREE": self.folder,
            "GIT_INDEX_FILE": str(self.path / ("scratch" if scratch else "index")),
        }

    def start_of(self, *words: str, size: int) -> bytes:
        """Returns the first `size` bytes of a git command's output, and ends the command there."""
        pipe, environment = subprocess.PIPE, self._environment(words[0])
        with subprocess.Popen(["git", *words], cwd=self.folder, env=environment, stdout=pipe, stderr=pipe) as git:
            assert git.stdout and git.stderr
            if len(output := git.stdout.read(size)) < size and git.wait():
                raise _failure(words[0], git.stderr.read())
            git.kill()
        return output

    def git(
        self, *words: str, feed: bytes = b"", scratch: bool = False, seconds: float = DEADLINE_SECONDS, fine: int = 0
    ) -> bytes:
        """Runs a git command and returns its output.

        `scratch` selects a temporary index that starts empty. `fine` is an exit status that also counts as success.
        """
        try:
            result = subprocess.run(
                ["git", *words],
                input=feed,
                cwd=self.folder,
                env=self._environment(words[0], scratch=scratch),
                capture_output=True,
                timeout=seconds,
                pass_fds=self.lock,
            )
        except subprocess.TimeoutExpired:
            raise Refused(f"git took more than {seconds:g} s in {self.folder}.") from None
        except OSError as error:
            raise Refused(f"git could not be run in {self.folder}: {error}") from None
        if result.returncode not in (0, fine):
            raise _failure(words[0], result.stderr)
        return result.stdout


def _failure(command: str, errors: bytes) -> GitFailed:
    return GitFailed(f"git {command} failed: {errors.decode(errors='replace').strip()[-500:]}")
