"""An agent's own terminal program in a pseudo-terminal, as a person at the desk has it."""

import asyncio
import contextlib
import fcntl
import json
import os
import struct
import subprocess
import termios

import pyte

COLUMNS, ROWS = 160, 100
READY = {"claude": "mode on", "codex": "GPT-5.5", "opencode": "scripted", "pi": "scripted"}
ASKING = {"claude": ["--permission-mode", "manual"], "codex": ["-a", "on-request", "-s", "read-only"]}


async def welcome(stage):
    """What each program would ask at its first start."""
    known = {
        "customApiKeyResponses": {"approved": [stage.env["ANTHROPIC_API_KEY"][-20:]]},
        "projects": {str(stage.project): {"hasTrustDialogAccepted": True}},
    }
    file, lock = stage.home / ".claude.json", stage.home / ".claude.json.lock"

    def locked():
        with contextlib.suppress(FileExistsError):
            lock.mkdir()
            return True

    with contextlib.suppress(AssertionError):  # one that was killed leaves its lock
        await stage.until(locked, 10)  # a Claude Code that is starting rewrites the file
    (lock / "new").write_text(json.dumps(json.loads(file.read_text()) | known))
    (lock / "new").replace(file)
    lock.rmdir()
    settings = stage.home / ".codex/config.toml"
    if "trust_level" not in (text := settings.read_text()):
        seen = '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"'
        settings.write_text(f'{text}\n{seen}\n[projects."{stage.project}"]\ntrust_level = "trusted"\n')


class Terminal:
    def __init__(self, stage, *words, folder=None):
        self.stage, self.screen = stage, pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self.screen)
        self._keys, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.screen.write_process_input = self.press
        self.screen.report_device_status = self._report
        env = stage.env | {"TERM": "xterm-256color"}
        ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.process = subprocess.Popen(["setsid", "--ctty", *words], cwd=folder or stage.project, env=env, **ends)
        os.close(theirs)
        asyncio.get_running_loop().add_reader(self._keys, self._read)

    def _report(self, mode=0, **_):
        if mode == 6:
            self.press(f"\x1b[{self.screen.cursor.y + 1};{self.screen.cursor.x + 1}R")

    def _read(self):
        try:
            data = os.read(self._keys, 1 << 16)
        except OSError:
            asyncio.get_running_loop().remove_reader(self._keys)
            return
        with contextlib.suppress(TypeError):  # a sequence that pyte does not know
            self._stream.feed(data)

    @property
    def text(self):
        rows = ("".join(self.screen.buffer[y][x].data for x in range(COLUMNS)).rstrip() for y in range(ROWS))
        return "\n".join(filter(None, rows))

    def press(self, keys):
        os.write(self._keys, keys.encode())

    async def shows(self, words, seconds=90):
        try:
            await self.stage.api.changes.until(lambda: words in self.text, seconds, repr(words), recheck=0.1)
        except AssertionError as error:
            raise AssertionError(f"{error}\nThe terminal:\n{self.text}") from None

    async def ask(self, *steps):
        """Types a prompt that plays these steps. Enter counts as a line end if it comes too soon after a paste."""
        script = self.stage.model.script(*steps)
        self.press(f"\x1b[200~Please do {script.cue}\x1b[201~")
        await self.shows(script.cue)
        for _ in range(30):
            self.press("\r")
            with contextlib.suppress(AssertionError):
                return await self.stage.until(lambda: script.requests and script, 3)
        raise AssertionError(f"The prompt was not taken:\n{self.text}")

    async def enter(self, typed, then):
        """Presses Enter after the words, until `then` shows."""
        self.press(typed)
        await self.shows(typed)
        for _ in range(15):
            await asyncio.sleep(0.5)  # a menu opens first
            self.press("\r")
            with contextlib.suppress(AssertionError):
                return await self.shows(then, 6)
        raise AssertionError(f"{then!r} did not come:\n{self.text}")

    def close(self):
        """As when the window is closed. The stage ends whatever outlives that."""
        if self._keys:
            asyncio.get_running_loop().remove_reader(self._keys)
            os.close(self._keys)
            self._keys = None
            self.process.kill()
            self.process.wait()


@contextlib.asynccontextmanager
async def terminal(stage, *more, folder=None, line=None):
    await welcome(stage)
    words = ("bash", "-c", line) if line else (stage.engine, *ASKING.get(stage.engine, ()), *more)
    with contextlib.closing(Terminal(stage, *words, folder=folder)) as opened:
        await opened.shows(READY[stage.engine])
        yield opened
