"""`reaper.py COMMAND...` runs an MCP server for Codex. It is a script that imports almost nothing.

Codex closes a thread only when each server's process group is empty, but does not reap its own child meanwhile. That
blocks prompts for two seconds. So this script leaves the group, and reaps the server itself.
"""

import os
import signal
import sys


def leave_group() -> None:
    """Moves this process to a new process group. A group leader cannot create one, so a short-lived child does."""
    if not (founder := os.fork()):
        signal.pause()
    os.setpgid(founder, founder)
    os.setpgid(0, founder)
    os.kill(founder, signal.SIGKILL)
    os.waitpid(founder, 0)


if __name__ == "__main__":
    server = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    os.closerange(0, 2)  # so that Codex sees the server's end
    leave_group()
    os._exit(os.waitstatus_to_exitcode(os.waitpid(server, 0)[1]))
