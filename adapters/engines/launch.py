"""Starts an engine as a detached process, and talks to it through the files in the launch's folder."""

import asyncio
import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from adapters.app.ports.engines import EngineOutput, EngineRequest, Interrupt, ReleaseSession, SendPrompt
from adapters.app.system import processes
from adapters.app.system.json_type import Json
from adapters.app.system.logs import logger
from adapters.app.system.waiting import Signal
from adapters.engines import terminals
from adapters.engines.protocol import SERVERS, EngineProtocol
from domain.approval import Verdict
from domain.engine import EngineEnded, EngineErrorReported, EngineEvent

LONGEST_LINE = 128 << 20
CHUNK = 1 << 20
RUNNING = "running"  # a file that the spooler keeps locked while it lives
LOOK_SECONDS = 0.1
KEY = b'{"tapeline": "'  # each input line starts with its key, so the file shows what was sent


def lock(path: Path) -> int | None:
    held = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(held)
        return None
    return held


def is_gone(folder: Path) -> bool:
    """Whether the launch's spooler has ended. Any process may ask, without holding the launch."""
    try:
        held = lock(folder / RUNNING)
    except FileNotFoundError:
        return not folder.exists()
    if held is not None:
        os.close(held)
    return held is not None


def spawn(
    folder: Path, protocol: EngineProtocol, command: list[str], environment: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    (folder / "spec.json").write_text(protocol.spec.model_dump_json(exclude={"servers"}))
    servers = [each.model_dump() for each in protocol.spec.servers]
    for name, content in ({SERVERS: servers} | protocol.files()).items():
        (folder / name).touch(0o600)  # they hold credentials, which thus stay off command lines
        (folder / name).write_text(json.dumps(content))
    with ExitStack() as files:
        fifos = []
        for name, fifo in (("in", "wake"), ("out", "heard")):
            (folder / name).touch(0o600)
            os.mkfifo(folder / fifo, 0o600)
            fifos.append(os.open(folder / fifo, os.O_RDWR))
            files.callback(os.close, fifos[-1])
        running = files.enter_context((folder / RUNNING).open("wb"))
        fcntl.flock(running, fcntl.LOCK_EX)
        spooler = [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("spooler.py")),
            str(folder),
            *map(str, fifos),
        ]
        child = subprocess.Popen(
            [*spooler, *command],
            cwd=protocol.spec.folder,
            env={**environment, processes.MARK: folder.name},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=files.enter_context((folder / "err").open("ab")),
            pass_fds=[*fifos, running.fileno()],
            start_new_session=True,
        )
    processes.note_session(folder.name, child.pid)
    return child


def _key(outgoing: EngineRequest) -> str:
    """Returns the key that identifies a request in the input file. Launches outlive updates, so keys never change."""
    match outgoing:
        case SendPrompt():
            return f"Ask:{outgoing.turn}"
        case Interrupt():
            return f"Interrupt:{outgoing.turn}"
        case ReleaseSession():
            return f"Rest:{outgoing.since}"
        case Verdict():
            return f"Verdict:{outgoing.request}"
    return "Survey"


class DetachedLaunch:
    def __init__(
        self, folder: Path, held: int, protocol: EngineProtocol, child: subprocess.Popen[bytes] | None = None
    ) -> None:
        self.id, self.spec = folder.name, protocol.spec
        self._folder, self._protocol, self._child = folder, protocol, child
        self._changed, self._gone = Signal(), False
        self._line, self._offset = bytearray(), 0
        self._overlong = False
        self._unread: list[EngineOutput] | None = [] if child else None  # until somebody reads
        with ExitStack() as files:
            files.callback(os.close, held)
            self._input = files.enter_context((folder / "in").open("r+b", buffering=0))
            self._spool = files.enter_context((folder / "out").open("rb", buffering=0))
            self._wake = files.enter_context(open(os.open(folder / "wake", os.O_RDWR | os.O_NONBLOCK), "wb", 0))
            self._heard = files.enter_context(open(os.open(folder / "heard", os.O_RDONLY | os.O_NONBLOCK), "rb", 0))
            self._sent = self._already_sent()
            self._wake.write(b"!")  # the last holder may have died before it woke the spooler
            asyncio.get_running_loop().add_reader(self._heard, self._on_output)
            files.callback(asyncio.get_running_loop().remove_reader, self._heard)
            if sys.platform == "darwin":
                files.callback(asyncio.create_task(self._look_for_end()).cancel)
            self._send_own()
            self._files = files.pop_all()

    def _already_sent(self) -> set[str]:
        """Returns the keys of the requests in the input file.

        A half-written last line is cut off: the spooler has not passed it on, so it will be sent again.
        """
        sent, whole = set(), 0
        with (self._folder / "in").open("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    whole += len(line)
                    with suppress(ValueError):  # a power cut zeroed it, and ended the engine too
                        sent.add(json.JSONDecoder().raw_decode(line[len(KEY) - 1 : 1000].decode())[0])
        self._input.truncate(whole)
        self._input.seek(whole)
        return sent

    async def _look_for_end(self) -> None:
        """Polls for the spooler's exit on macOS, where kqueue does not report the end of a FIFO."""
        while not self._gone:
            await asyncio.sleep(LOOK_SECONDS)
            self._drain()

    def _on_output(self) -> None:
        """Handles new output. An engine that was started ahead has no driver yet, so its handshake is read here."""
        if self.alive and self._unread is not None:
            self._unread = self.read()

    def _drain(self) -> None:
        if not self._gone and (signalled := self._heard.read(1 << 16)) is not None:
            if not signalled:
                self._gone = True
                asyncio.get_running_loop().remove_reader(self._heard)
            self._changed.fire()

    @property
    def alive(self) -> bool:
        self._drain()
        return not self._gone

    @property
    def changed(self) -> asyncio.Future[None]:
        return self._changed.next

    def asked(self, turn: str) -> bool:
        return _key(SendPrompt(turn, "")) in self._sent

    def outdated(self, native: str | None) -> bool:
        if not native or not self._protocol.READS_ONCE:
            return False
        last_heard = os.fstat(self._spool.fileno()).st_mtime
        return terminals.grown(self.spec.engine, self._protocol.config, native, self.spec.folder, last_heard)

    def send(self, outgoing: EngineRequest) -> None:
        if (key := _key(outgoing)) not in self._sent and (line := self._protocol.encode(outgoing)) is not None:
            self._write(key, line)
        self._send_own()

    def _send_own(self) -> None:
        for key, line in list(self._protocol.own.items()):
            if key not in self._sent:
                self._write(key, line)
            del self._protocol.own[key]

    def _write(self, key: str, line: Json) -> None:
        data = memoryview(json.dumps({"tapeline": key, **line}).encode() + b"\n")
        while data:
            data = data[self._input.write(data) :]
        self._sent.add(key)
        self._wake.write(b"!")

    def read(self) -> list[EngineOutput]:
        alive = self.alive  # checked first, so that a dead engine's last output comes before its end
        chunk = self._spool.read(CHUNK)
        if not alive and b"\0" in chunk:  # a power cut left a hole, and what follows it would be misread
            chunk = chunk.partition(b"\0")[0]
            self._spool.seek(0, os.SEEK_END)
        *ends, rest = chunk.split(b"\n")
        reports, self._unread = self._unread or [], None
        reports += [report for end in ends for report in self._complete(end)]
        self._extend(rest)
        if len(chunk) == CHUNK:
            self._changed.fire()
        elif not alive:
            reports.append(EngineEnded(reason=self._error_tail(), offset=self._offset + 1))
        self._send_own()
        return reports

    def _extend(self, piece: bytes) -> None:
        self._offset += len(piece)
        self._line += piece
        if len(self._line) > LONGEST_LINE:
            self._line, self._overlong = bytearray(), True

    def _complete(self, end: bytes) -> Iterator[EngineOutput]:
        self._extend(end + b"\n")
        line, overlong, self._line, self._overlong = self._line, self._overlong, bytearray(), False
        for report in self._translated(line, overlong):
            # An end at an offset that the log already has would mean that output was lost.
            if isinstance(report, EngineEvent) and not isinstance(report, EngineEnded):
                yield report.replace(offset=self._offset)
            else:
                yield report

    def _translated(self, line: bytearray, overlong: bool) -> Iterator[EngineOutput]:
        if overlong:
            yield EngineErrorReported(
                trouble="other", text=f"An output of over {LONGEST_LINE >> 20} MiB was not recorded."
            )
        elif line.startswith(b"{"):  # a wrapper script may print a banner
            try:
                # Not orjson: engines cut text inside surrogate pairs, which it refuses.
                yield from self._protocol.parse(json.loads(line.decode(errors="replace")))
            except Exception as error:
                logger().exception("A line of the engine's output was not understood.", launch=self.id)
                yield EngineErrorReported(trouble="other", text=f"A line of its output was not understood: {error!r}")

    def _error_tail(self) -> str:
        with suppress(OSError), (self._folder / "err").open("rb") as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2_000))
            return "\n".join(
                [line for line in errors.read().replace(b"\0", b"").decode(errors="replace").splitlines() if line][-8:]
            )
        return ""

    def release(self) -> None:
        self._gone = True
        self._files.close()

    async def end(self) -> None:
        try:
            await asyncio.to_thread(remove, self._folder, self._child)
        finally:
            self.release()


def remove(folder: Path, child: subprocess.Popen[bytes] | None = None) -> None:
    processes.end_all(folder.name)
    if child:
        child.kill()
        child.wait()
    shutil.rmtree(folder, ignore_errors=True)
