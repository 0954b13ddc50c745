"""Copies of Tapeline's source, as this checkout has it and as it was released, for tests that install it."""

import os
import shutil
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("adapters", "domain", "projections", "tapeline")
FILES = ("pyproject.toml", "README.md", "LICENSE", "requirements.lock", ".gitignore", "Makefile")


def copy_source(folder):
    """Puts this checkout's source in the folder, in place of any that is there."""
    for name in PACKAGES:
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, folder)


def unpack_release(version, folder):
    """The archive is `git archive` of that release, so a clone without history can test it too."""
    with tarfile.open(ROOT / f"tests/formats/{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")


async def must(stage, *words):
    """Runs a program that has to succeed, and returns its output."""
    result = await stage.run(*words, seconds=900)
    assert result.code == 0, result.err
    return result.out


async def commit_release(stage, folder):
    """Commits the folder, and gives the stage this machine's way to its package index, which installers need."""
    stage.env |= {k: v for k, v in os.environ.items() if k.upper().startswith(("PIP_", "SSL_", "HTTPS_", "UV_"))}
    await must(stage, "sh", "-c", f"cd {folder} && git init -q && git add -A && git commit -qm Release")
