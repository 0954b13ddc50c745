"""The `tapeline` command's entry point, under a name that no project of the person's shares."""

import os
import sys


def main() -> None:
    """Puts PYTHONPATH last, where a project's own `domain` or `adapters` hides nothing. Children still inherit it."""
    named = os.environ.get("PYTHONPATH")
    theirs = {os.path.abspath(each) for each in named.split(os.pathsep)} if named else set()
    theirs.discard(os.path.dirname(os.path.dirname(__file__)))
    sys.path.sort(key=lambda folder: os.path.abspath(folder) in theirs)
    from adapters import wiring

    wiring.main()
