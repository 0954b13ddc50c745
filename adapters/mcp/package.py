"""`package.py NAME@VERSION [ARGUMENT...]` runs an npm package's program, and downloads it the first time.

An engine ends a server that is slow to start, which would leave npx with half a package that it never repairs. Here the
download outlives this process, and is used only once it is complete.
"""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

INSTALL = 'rm -rf "$1.part" && npm install --no-audit --no-fund --prefix "$1.part" "$2" && mv "$1.part" "$1"'


def download(package: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with open(f"{folder}.log", "wb") as said:
                subprocess.run(
                    ["sh", "-c", INSTALL, "sh", folder, package],
                    env=os.environ | {"TAPELINE_LAUNCH": "download"},  # or it would end with the engine
                    stdin=subprocess.DEVNULL,
                    stdout=said,
                    stderr=said,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
    if not folder.exists():
        sys.exit(f"npm could not install {package}. {folder}.log says why.")


def main(package: str, *arguments: str) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    if not (folder := cache / "tapeline" / package.replace("/", "+")).exists():
        download(package, folder)
    root = folder / "node_modules" / package.rpartition("@")[0]
    program = next(iter(json.loads((root / "package.json").read_bytes())["bin"].values()))
    os.execvp("node", ["node", root / program, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
