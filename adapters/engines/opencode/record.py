"""Reads OpenCode's sessions, which are all in one SQLite file."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from adapters.app.ports.transcripts import Transcript, TranscriptRow, Warn
from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.opencode import tools
from adapters.engines.reader import DAMAGE, end, prompt, transcript_row
from adapters.engines.terminals import database
from domain.engine import EngineEvent, ReasoningWritten, TextWritten, ToolCalled, UsageReported

SESSIONS = """
SELECT id, directory, parent_id, (SELECT max(time_created) FROM message WHERE session_id = session.id)
FROM session WHERE ? IN ('', id) ORDER BY time_created
"""
MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? AND time_created > ? ORDER BY 2, 1"


def sessions_in(path: Path, complain: Warn, only: str) -> list[Transcript]:
    with database(path) as db:
        return [
            Transcript(
                "opencode", key, folder, key, last or 0, partial(_read, path, key, complain), parent, bool(parent)
            )
            for key, folder, parent, last in db.execute(SESSIONS, (only,))
        ]


def _read(path: Path, session: str, complain: Warn, place: int, memo: str) -> Iterator[TranscriptRow]:
    """Yields the session's messages created after the time `place`. An incomplete last message is left for later."""
    with database(path) as db:
        messages = db.execute(MESSAGES, (session, place)).fetchall()
        for key, created, data in messages:
            try:
                message = json.loads(data)
                rows = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (key,))
                parts = [json.loads(part) for (part,) in rows]
                whole = parts if message["role"] == "user" else message["time"].get("completed")
                if not whole and key == messages[-1][0]:
                    return
                yield transcript_row(created, "", created / 1000, _events(message, parts))
            except DAMAGE as error:
                complain(f"{path}: message {key} is damaged, and was left out ({type(error).__name__}).")


def _events(message: Json, parts: list[Json]) -> Iterator[EngineEvent]:
    if message["role"] == "user":
        if texts := [part["text"] for part in parts if part["type"] == "text" and not part.get("synthetic")]:
            yield prompt("\n".join(texts))
        return
    for part in parts:
        match part:
            case {"type": "text" | "reasoning" as kind, "text": text} if text.strip():
                yield TextWritten(text=text) if kind == "text" else ReasoningWritten(text=text)
            case {"type": "tool", "state": {"input": given, "time": times}}:
                action = tools.action_of(part["tool"], given)
                yield ToolCalled(
                    call=part["callID"], action=action, input=translation.compact(given), at=times["start"] / 1e3
                )
                if "end" in times:
                    yield tools.result_of(part).replace(at=times["end"] / 1000)
    used = message["tokens"]
    yield UsageReported(
        model=f"{message['providerID']}/{message['modelID']}",
        input_tokens=used["input"] + used["cache"]["write"],
        cached_tokens=used["cache"]["read"],
        output_tokens=used["output"] + used["reasoning"],
        cost=message["cost"],
        at=(message["time"].get("completed") or 0) / 1000,
    )
    if error := message.get("error"):
        yield end("stopped" if "Aborted" in error["name"] else "failed", error.get("data", {}).get("message", ""))
    elif message.get("finish") in ("stop", "length"):
        yield end().replace(at=(message["time"].get("completed") or 0) / 1000)
