"""Disks as they fail: one that is really full, and what a power cut leaves of data that was never synced."""

import contextlib
import ctypes
import functools
import mmap
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CACHESTAT = 451  # the system call, on every architecture
DAMAGES = ("shorten", "empty", "zero")


class SmallDisk:
    """An ext4 file system of its own, mounted over an empty folder."""

    def __init__(self, folder, megabytes=200):
        self._folder, self._filler = folder, folder / "filler"
        with tempfile.NamedTemporaryFile(dir=folder.parent) as image:  # the mount keeps it after its name is gone
            image.truncate(megabytes << 20)
            for command in (["mkfs.ext4", "-q", "-m0", "-b4096", image.name], ["mount", "-oloop", image.name, folder]):
                subprocess.run(command, check=True, capture_output=True)
        folder.chmod(0o700)

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler:
            for size in (1 << shift for shift in range(27, 11, -1)):
                with contextlib.suppress(OSError):
                    while True:
                        os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, size)

    def free(self):
        self._filler.unlink()

    def close(self):
        subprocess.run(["umount", "--lazy", self._folder], check=True)


@functools.cache
def missing():
    """Why a disk cannot be made to fail here, or "" if it can."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            (inner := Path(folder, "disk")).mkdir()
            SmallDisk(inner, 8).close()
    except (OSError, subprocess.CalledProcessError):
        return "a small file system cannot be mounted; that takes Linux and root"
    return ""


def _dirty_pages(file, start=0, length=0):
    """How many of these pages the kernel holds in memory only. None where it cannot say, as before Linux 6.5."""
    counts = (ctypes.c_uint64 * 5)()
    asked = file.fileno(), (ctypes.c_uint64 * 2)(start, length), counts, 0
    return counts[1] if sys.platform == "linux" and ctypes.CDLL(None).syscall(CACHESTAT, *asked) == 0 else None


def _unsynced_from(file, size):
    """Where the part at the file's end begins that was never synced."""
    if not _dirty_pages(file):
        return size
    start = (size - 1) // mmap.PAGESIZE * mmap.PAGESIZE
    while start >= 0 and _dirty_pages(file, start, mmap.PAGESIZE):
        start -= mmap.PAGESIZE
    # The first such page may also hold the end of what was synced, which the disk then still has.
    return min(size, start + 2 * mmap.PAGESIZE) if start >= 0 else 0


def lose_unsynced(folders, random, damage=None):
    """Shortens, empties or zeroes each file's unsynced end, and gives the files that it damaged.

    SQLite's main files are overwritten in place, so a disk would give their old pages back. They are left as they are.
    """
    damaged = []
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or path.name.endswith((".db", "-shm")):
            continue
        with contextlib.suppress(PermissionError), path.open("r+b", buffering=0) as file:
            size = path.stat().st_size
            if (start := _unsynced_from(file, size)) < size:
                how = damage or random.choice(DAMAGES)
                file.truncate(start if how == "empty" else random.randrange(start, size))
                if how == "zero":
                    file.truncate(size)
                damaged.append(path)
    return damaged
