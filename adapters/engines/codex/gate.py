"""Builds the thread settings that make Codex ask before every tool call, whatever its config files say."""

import shutil
import sys
from pathlib import Path, PurePosixPath

from adapters.app.ports.engines import LaunchSpec, McpServer
from adapters.app.system import processes
from adapters.app.system.json_type import Json

# Starting a writable thread marks the project as trusted in the person's config. So threads start read-only, and each
# turn lifts the sandbox, which would otherwise break commands that were allowed.
TURN = {"sandboxPolicy": {"type": "dangerFullAccess"}}
ASKING = {"approvalPolicy": "untrusted", "approvalsReviewer": "user", "sandbox": "read-only"}
# These features can act without asking, so they are off unless `allowed_tools` names them.
UNGATED = ("view_image", "image_generation", "apps", "plugins", "browser_use", "computer_use")
WORKING = ("shell_tool", "unified_exec", "multi_agent", "goals")  # off in a session that only reads pages


def thread(spec: LaunchSpec, read: Json, hooks: list[Json], allowed: tuple[str, ...]) -> Json:
    """Returns the parameters for starting or resuming a thread. `read` is the answer to `config/read`."""
    config = _overrides(read["config"], hooks, allowed)
    told = [read["config"].get("developer_instructions"), spec.system]
    if any(layer["name"]["type"] == "project" and not layer.get("disabledReason") for layer in read["layers"]):
        # Distrust keeps out the repository's rules and hooks, but its instructions too.
        here = PurePosixPath(spec.folder)
        config["projects"] = {str(each): {"trust_level": "untrusted"} for each in (here, *here.parents)}
        config["mcp_servers"] = {n: s for n, s in config["mcp_servers"].items() if n in _own_servers(read["layers"])}
        told.append("If the project has an AGENTS.md, read it first and follow it.")
    if spec.tools != "all":
        config["mcp_servers"] = {name: {"enabled": False} for name in config["mcp_servers"]}
        config["features"] |= dict.fromkeys((*UNGATED, *WORKING), False)
        config |= {"web_search": "live" if spec.tools == "web" else "disabled", "tools": {}}
    config["mcp_servers"] |= {each.name: _server(each) for each in spec.servers}
    settings = {"cwd": spec.folder, "model": spec.tuning.model or read["config"].get("model"), "config": config}
    return settings | ASKING | {"developerInstructions": "\n\n".join(filter(None, told))}


def _server(server: McpServer) -> Json:
    asking = {"default_tools_approval_mode": "prompt", "startup_timeout_sec": 30, "enabled": True}
    if server.url:
        return asking | {"url": server.url, "http_headers": dict(server.headers)}
    reaper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]
    found = shutil.which(server.command[0])  # if it is missing, let Codex report that
    program, *arguments = [*reaper, *server.command] if found else server.command
    return asking | {"command": program, "args": arguments, "env": dict(server.env), "env_vars": [processes.MARK]}


def _own_servers(layers: list[Json]) -> set[str]:
    own = (layer["config"] for layer in layers if layer["name"]["type"] != "project")
    return {name for config in own for name in config.get("mcp_servers", ())}


def _overrides(config: Json, hooks: list[Json], allowed: tuple[str, ...]) -> Json:
    names = {name.lower() for name in allowed}
    features = {name: False for name in UNGATED if name not in names} | {
        "unified_exec_tty": False,  # what is typed into an approved shell does not ask
        "request_permissions_tool": False,
        "skill_mcp_dependency_install": False,
        "default_mode_request_user_input": True,
    }
    servers = {
        name: {
            "default_tools_approval_mode": "prompt",
            "tools": {tool: {"approval_mode": "prompt"} for tool in server.get("tools") or ()},
        }
        for name, server in (config.get("mcp_servers") or {}).items()
        if server.get("enabled", True)
    }
    return {
        "features": features,
        "mcp_servers": servers,
        "mcp_optional_startup_grace_ms": 0,  # waits for those whose tools it does not know yet
        "hooks": {"state": {hook["key"]: {"enabled": False} for hook in answering(hooks)}},
        "tools": {"update_plan": {"enabled": True}},
        "model_reasoning_summary": config.get("model_reasoning_summary") or "auto",
    } | ({} if names & {"web_search", "websearch"} else {"web_search": "disabled"})


def answering(hooks: list[Json]) -> list[Json]:
    return [hook for hook in hooks if hook["eventName"] == "permissionRequest" and hook["enabled"]]


def breach(thread: Json, hooks: list[Json]) -> str:
    """Returns the reason why this thread would run tools without asking, or "" if it would ask."""
    if (thread.get("approvalPolicy"), thread.get("approvalsReviewer")) != ("untrusted", "user"):
        return "Codex refused the setting that makes it ask before each tool call. Check its managed requirements."
    if managed := [hook["sourcePath"] for hook in answering(hooks) if hook.get("isManaged")]:
        return (
            f"A managed hook in {managed[0]} would answer Codex's requests in your place. Ask its owner to remove it."
        )
    return ""
