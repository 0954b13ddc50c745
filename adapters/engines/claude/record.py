"""Reads Claude Code's session files."""

import re
from collections.abc import Iterator

from adapters.app.system.json_type import Json
from adapters.engines.claude import tools
from adapters.engines.reader import Opening, Reader, end, prompt, text_in, written
from domain.engine import EngineEvent, ToolFinished, UsageReported

NOT_A_PROMPT = re.compile(r"\s*(<(command-name|local-command-|bash-std)|\[Request interrupted by user)")
REPLY = "[The person is away from the terminal, and replies through Tapeline:]\n"


class SessionFileReader(Reader):
    """Parses the rows of a Claude Code session file.

    Each block of a message has its own row that repeats the usage, so the memo holds the id of the message counted
    last.
    """

    @staticmethod
    def opening(row: Json) -> Opening | None:
        match row:
            case {"isSidechain": False, "sessionId": str(native), "cwd": str(folder)}:
                return Opening(native, folder)
        return None

    def parse(self, row: Json) -> Iterator[EngineEvent]:
        match row:
            case {"isMeta": True, "type": "user", "message": {"content": str(text)}} if REPLY in text:
                yield prompt(text.partition(REPLY)[2])
            case {"isSidechain": True} | {"isMeta": True} | {"isCompactSummary": True}:
                return
            case {"type": "user", "message": {"content": content}}:
                results = [] if isinstance(content, str) else [each for each in content if "tool_use_id" in each]
                for each in results:
                    output = text_in(each.get("content"))
                    yield ToolFinished(call=each["tool_use_id"], failed=bool(each.get("is_error")), output=output)
                if not results and not NOT_A_PROMPT.match(text := text_in(content)):
                    yield prompt(text)
                elif not results and text.startswith("[Request interrupted"):
                    yield end("stopped")
            case {"type": "assistant", "isApiErrorMessage": True, "message": {"content": content}}:
                yield from written(content, tools.action_of)
                yield end("failed")
            case {"type": "system", "subtype": "turn_duration"}:
                yield end()
            case {"type": "assistant", "message": message} if message.get("model") != "<synthetic>":
                yield from written(message["content"], tools.action_of)
                if message["id"] != self.memo and (used := message.get("usage")) and used.get("output_tokens"):
                    self.memo = message["id"]
                    yield UsageReported(
                        model=message["model"],
                        input_tokens=used["input_tokens"] + (used.get("cache_creation_input_tokens") or 0),
                        cached_tokens=used.get("cache_read_input_tokens") or 0,
                        output_tokens=used["output_tokens"],
                    )
                if message.get("stop_reason") == "end_turn" and any("text" in each for each in message["content"]):
                    yield end()
            case {"type": "cost-state", "totalCostUSD": total, "hasUnknownModelCost": False} if total:
                yield UsageReported(running_cost=total)
