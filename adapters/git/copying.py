"""Copies a store of checkpoints without the files that hold secrets.

A checkpoint that had one gets a new commit, which lists what was withheld. git reads it in place of the commit that the
log names, through a reference under refs/replace.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha1
from itertools import pairwise
from pathlib import Path

from adapters.git.store import Store, names

SECONDS = 3600
BATCH_BYTES = 8 << 20
EMPTY = "0" * 40  # in place of a blob, for a file that is gone
EMPTY_FILE = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def copy_without_secrets(
    store: Store, target: Path, is_secret: Callable[[str], bool], holds_secret: Callable[[bytes], bool]
) -> None:
    source, copy = replace(store, folder=str(store.path)), Store(target, str(target))  # the folder may be gone
    listed = source.git("for-each-ref", "--sort=committerdate", "--format=%(refname) %(objectname)", "refs/sessions")
    refs = dict(line.split() for line in listed.decode().splitlines())
    if not refs:
        return
    copy.prepare()
    shutil.copytree(store.path / "info", target / "info", dirs_exist_ok=True)
    (target / "objects/info").mkdir()
    (borrowed := target / "objects/info/alternates").write_bytes(os.fsencode(store.path / "objects") + b"\n")

    commits = list(dict.fromkeys(refs.values()))
    changes = _changes(copy, commits)
    blobs = {blob for changed in changes for blob in changed.values()} - {EMPTY}
    marked = {blob for blob, content in _contents(copy, blobs) if holds_secret(content)}
    secret, script = set[str](), []
    bodies = dict(_contents(copy, set(commits)))
    # A copy of a secret file is withheld too, also where .gitignore keeps the original out of the checkpoints.
    left_out = {path for body in bodies.values() for path in json.loads(body.partition(b"\n\n")[2])["left_out"]}
    originals = {blob for changed in changes for path, blob in changed.items() if is_secret(path)}
    marked |= (originals | blobs_of(store.folder, filter(is_secret, left_out))) - {EMPTY, EMPTY_FILE}
    for commit, changed in zip(commits, changes, strict=True):
        secret -= changed.keys()
        secret |= {path for path, blob in changed.items() if blob in marked or (blob != EMPTY and is_secret(path))}
        script += [_rewritten(commit, bodies[commit], sorted(secret))] if secret else []
    copy.git("fast-import", "--quiet", feed=b"".join(script), seconds=SECONDS)

    listed = copy.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/new")
    new = dict(line.split() for line in listed.decode().splitlines())
    kept = {ref: new.get(commit, commit) for ref, commit in refs.items()}
    kept |= {f"refs/replace/{ref[-40:]}": commit for ref, commit in kept.items() if ref[-40:] != commit}
    steps = [*(f"delete refs/new/{old}\n" for old in new), *(f"update {ref} {to}\n" for ref, to in kept.items())]
    copy.git("update-ref", "--stdin", feed="".join(steps).encode(), seconds=SECONDS)
    copy.git("repack", "-a", "-d", "-n", "-q", "--window=0", seconds=SECONDS)  # takes in only what those commits hold
    borrowed.unlink()


def blobs_of(folder: str, paths: Iterable[str]) -> set[str]:
    """Computes the git blob ids of these files as they are on the disk. Missing and huge files are skipped."""
    blobs = set()
    for path in (Path(folder, each) for each in paths):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= BATCH_BYTES:
                data = path.read_bytes()
                blobs.add(sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest())
    return blobs


def _changes(store: Store, commits: list[str]) -> list[dict[str, str]]:
    """Maps, for each commit, the files that changed since the previous commit to their blob ids."""
    pairs = [commits[0], *(f"{commit} {before}" for before, commit in pairwise(commits))]
    feed, changes = "".join(f"{pair}\n" for pair in pairs).encode(), list[dict[str, str]]()
    fields = iter(
        names(store.git("diff-tree", "--stdin", "--root", "--always", "-r", "-z", feed=feed, seconds=SECONDS))
    )
    for field in fields:
        if field.startswith(":"):
            changes[-1][next(fields)] = field.split()[3]
        else:
            changes.append({})
    return changes


def _contents(store: Store, objects: set[str]) -> Iterator[tuple[str, bytes]]:
    sizes = store.git("cat-file", "--batch-check", feed="\n".join(objects).encode(), seconds=SECONDS).decode()
    batches, room = list[list[tuple[str, int]]](), 0
    for name, _, size in (line.split() for line in sizes.splitlines() if not line.endswith(" missing")):
        if room <= 0:
            batches.append([])
            room = BATCH_BYTES
        batches[-1].append((name, int(size)))
        room -= int(size)
    for batch in batches:
        output, at = store.git("cat-file", "--batch", feed="\n".join(name for name, _ in batch).encode()), 0
        for name, length in batch:
            at = output.index(b"\n", at) + 1
            yield name, output[at : at + length]
            at += length + 1


def _rewritten(commit: str, body: bytes, withheld: list[str]) -> bytes:
    """Builds the `git fast-import` input for a copy of the commit without the withheld files."""
    head, _, message = body.partition(b"\n\n")
    fields, notes = dict(line.split(b" ", 1) for line in head.splitlines()), json.loads(message)
    notes |= {key: [*notes.get(key, ()), *withheld] for key in ("left_out", "withheld")}
    text = json.dumps(notes).encode()
    lines = [b"commit refs/new/" + commit.encode(), b"committer " + fields[b"committer"], b"data %d" % len(text), text]
    quoted = (b"".join(b"\\%03o" % byte for byte in os.fsencode(path)) for path in withheld)
    return b"\n".join((*lines, b'M 040000 %b ""' % fields[b"tree"], *(b'D "%b"' % each for each in quoted), b"\n"))
