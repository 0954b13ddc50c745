"""Reads Codex's session files."""

from collections.abc import Iterator

from adapters.app.system.json_type import Json
from adapters.engines.codex import items
from adapters.engines.reader import Opening, Reader, end, prompt, text_in
from domain.engine import EngineEvent, ReasoningWritten, TextWritten, ToolCalled, UsageReported


class SessionFileReader(Reader):
    @staticmethod
    def opening(row: Json) -> Opening | None:
        match row:
            case {"type": "session_meta", "payload": {"id": str(native), "cwd": str(folder)} as meta}:
                parent = forked if isinstance(forked := meta.get("forked_from_id"), str) else None
                return Opening(native, folder, parent, isinstance(meta.get("source"), dict))
        return None

    def parse(self, row: Json) -> Iterator[EngineEvent]:
        match row:
            case {"type": "token_usage_record", "payload": {"usage": used, "model": model}}:
                cached = used["cached_input_tokens"]
                fresh, output = used["input_tokens"] - cached, used["output_tokens"]
                yield UsageReported(model=model, input_tokens=fresh, cached_tokens=cached, output_tokens=output)
            case {"type": "event_msg", "payload": {"type": "item_completed", "item": item} as payload}:
                yield from self._item(item, (payload.get("started_at_ms") or 0) / 1000)
            case {"type": "event_msg", "payload": {"type": "task_complete"} as payload}:
                yield end("failed", items.explained(payload["error"])[1]) if payload.get("error") else end()
            case {"type": "event_msg", "payload": {"type": "turn_aborted"}}:
                yield end("stopped")
            case {"type": "event_msg", "payload": {"type": "user_message", "message": text}}:  # as older versions write
                yield prompt(text)
            case {"type": "event_msg", "payload": {"type": "agent_message", "message": text}}:
                yield TextWritten(text=text)

    def _item(self, item: Json, began: float) -> Iterator[EngineEvent]:
        """Converts an item of the session file, whose field names differ a little from the app server's."""
        kind = item["type"][0].lower() + item["type"][1:]
        if kind == "userMessage":
            yield prompt(text_in(item["content"]))
        elif kind == "agentMessage":
            yield TextWritten(text=text_in(item["content"]))
        elif kind == "reasoning" and item["summary_text"]:
            yield ReasoningWritten(text="\n\n".join(item["summary_text"]))
        elif kind in items.TOOLS:
            output = item.get("aggregated_output") or item.get("stdout")
            told = item | {"type": kind, "exitCode": item.get("exit_code"), "aggregatedOutput": output}
            if kind == "commandExecution":
                told |= {"command": item["command"][-1], "cwd": item["cwd"].removeprefix("file://")}
            elif kind == "fileChange":
                told["changes"] = [
                    {"path": path, "kind": each, "diff": each.get("unified_diff") or each.get("content", "")}
                    for path, each in item["changes"].items()
                ]
            yield ToolCalled(call=item["id"], action=items.action_of(told), at=began)
            yield items.result_of(told)
