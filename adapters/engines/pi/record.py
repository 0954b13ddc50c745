"""Reads Pi's session files."""

from collections.abc import Iterator
from pathlib import Path

from adapters.app.system.json_type import Json
from adapters.engines.pi import tools
from adapters.engines.reader import Opening, Reader, end, prompt, text_in, written
from domain.engine import EngineErrorReported, EngineEvent, ToolFinished, UsageReported
from domain.turn import Outcome

ENDS: dict[str, Outcome] = {"stop": "completed", "length": "completed", "error": "failed", "aborted": "stopped"}


class SessionFileReader(Reader):
    @staticmethod
    def opening(row: Json) -> Opening | None:
        match row:
            case {"type": "session", "id": str(native), "cwd": str(folder)}:
                return Opening(native, folder, Path(row.get("parentSession") or "").stem.partition("_")[2] or None)
        return None

    def parse(self, row: Json) -> Iterator[EngineEvent]:
        match message := row.get("message") or {}:
            case {"role": "user", "content": content}:
                yield prompt(text_in(content))
            case {"role": "toolResult", "toolCallId": call, "content": content}:
                yield ToolFinished(call=call, failed=bool(message.get("isError")), output=text_in(content))
            case {"role": "assistant", "content": blocks, "usage": used}:
                yield from written(blocks, tools.action_of)
                if error := message.get("errorMessage"):
                    yield EngineErrorReported(trouble="other", text=error)
                yield UsageReported(
                    model=f"{message['provider']}/{message['model']}",
                    input_tokens=used["input"] + used["cacheWrite"],
                    cached_tokens=used["cacheRead"],
                    output_tokens=used["output"],
                    cost=used["cost"]["total"],
                )
                if outcome := ENDS.get(message.get("stopReason", "")):
                    yield end(outcome, error or "")
