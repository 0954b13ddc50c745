"""Parses Codex's approval requests and questions, and builds the replies."""

from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.codex import items
from domain.action import Action
from domain.approval import Verdict


def asked(request: Json, open_items: dict[str, Json]) -> tuple[str, Action] | None:
    """Returns the id and the action of the call that a request is about, or None if Tapeline cannot ask a person."""
    given = request["params"]
    call = given.get("itemId", "")
    match request["method"]:
        case "item/commandExecution/requestApproval":
            plain = given.get("command") and given.get("kind") in (None, "command")
            wider = given.get("networkApprovalContext") or given.get("additionalPermissions")
            return call, items.shell(given) if plain and not wider else translation.raw_action("exec_command", given)
        case "item/fileChange/requestApproval" if call in open_items:
            return call, items.action_of(open_items[call])
        case "item/tool/requestUserInput":
            return call, translation.question_action("request_user_input", given["questions"])
        case "mcpServer/elicitation/request" if (meta := given.get("_meta") or {}).get("codex_approval_kind"):
            # It names the tool only in a sentence, which tells equal calls of one server apart.
            calls = [each for each in open_items.values() if each.get("server") == given["serverName"]]
            calls = [each for each in calls if (each["arguments"] or {}) == (meta.get("tool_params") or {})]
            calls = [each for each in calls if len(calls) == 1 or f'"{each["tool"]}"' in given["message"]]
            if calls:
                return calls[0]["id"], items.action_of(calls[0])
            return "", Action(kind="mcp", detail=f"{given['message']}\n{translation.compact(meta.get('tool_params'))}")
    return None


def reason(request: Json, verdict: Verdict) -> Json | None:
    """Returns the `thread/inject_items` parameters that tell the agent why a call was refused.

    The reply has no field for a reason, so this is sent before it.
    """
    if verdict.allowed or not verdict.reason:
        return None
    said = [{"type": "input_text", "text": f"[About the last tool call:] {verdict.explanation}"}]
    return {"threadId": request["params"]["threadId"], "items": [{"type": "message", "role": "user", "content": said}]}


def answer(request: Json, verdict: Verdict) -> Json:
    decision = "accept" if verdict.allowed else "decline"
    result: Json = {"decision": decision}
    if request["method"] == "mcpServer/elicitation/request":
        result = {"action": decision, "content": {}}
    elif request["method"] == "item/tool/requestUserInput":
        pairs = zip(request["params"]["questions"], verdict.answers, strict=False)
        result = {"answers": {question["id"]: {"answers": list(chosen)} for question, chosen in pairs}}
    return {"id": request["id"], "result": result}
