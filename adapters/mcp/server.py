"""Serves Tapeline's agent tools over MCP on stdio. Every launch runs this script, so it imports almost nothing.

`server.py HOME FOLDER [TOOL...]` offers the named tools, or all. The service carries out each call. If no service is
running, a short `tapeline call-tool` process does.
"""

import json
import os
import sys

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
NO_SUCH_METHOD = -32601


def offered(names: list[str]) -> list[dict[str, object]]:
    with open(os.path.join(os.path.dirname(__file__), "tools.json"), "rb") as file:
        tools = json.load(file)
    listed = []
    for name, tool in tools.items():
        required, properties = tool.get("required", {}), tool.get("required", {}) | tool.get("optional", {})
        schema = {"type": "object", "properties": properties, "required": list(required)}
        listed.append({"name": name, "description": tool["about"], "inputSchema": schema})
    return [each for each in listed if not names or each["name"] in names]


def reply(key: object, **outcome: object) -> None:
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": key, **outcome}) + "\n")
    sys.stdout.flush()


def by_service(asked: bytes) -> tuple[str, bool]:
    """Sends a tool call to the service. Returns the result, and whether it is an error."""
    import socket

    with socket.socket(socket.AF_UNIX) as line:
        line.connect("tools.sock")
        line.sendall(asked)
        line.shutdown(socket.SHUT_WR)
        text, failed = json.load(line.makefile("rb"))
    return text, failed


def by_command(asked: bytes, home: str) -> tuple[str, bool]:
    import subprocess

    done = subprocess.run(
        [sys.executable, "-P", "-c", "from tapeline import main; main()", "call-tool"],
        input=asked.decode(),
        env=os.environ | {"TAPELINE_HOME": home, "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    return done.stderr[-2_000:] if done.returncode else done.stdout, bool(done.returncode)


def call(key: object, home: str, folder: str, given: dict[str, object]) -> None:
    caller = {"folder": folder, "launch": os.environ.get("TAPELINE_LAUNCH", "")}
    asked = json.dumps({"tool": given.get("name"), "arguments": given.get("arguments") or {}, **caller}).encode()
    try:
        os.chdir(home)  # a socket's whole path may be only about 100 bytes long
        text, failed = by_service(asked)
    except (OSError, ValueError):
        text, failed = by_command(asked, home)
    reply(key, result={"content": [{"type": "text", "text": text.strip()}], "isError": failed})


def main(home: str, folder: str, *names: str) -> None:
    for line in sys.stdin.buffer:
        match json.loads(line) if line.strip() else None:
            case {"id": key, "method": "initialize", "params": {"protocolVersion": asked}}:
                about = {"serverInfo": {"name": "tapeline", "version": "1"}, "capabilities": {"tools": {}}}
                reply(key, result=about | {"protocolVersion": asked if asked in VERSIONS else VERSIONS[0]})
            case {"id": key, "method": "tools/list"}:
                reply(key, result={"tools": offered(list(names))})
            case {"id": key, "method": "tools/call", "params": dict(given)}:
                from threading import Thread

                Thread(target=call, args=(key, home, folder, given)).start()
            case {"id": key, "method": "ping"}:
                reply(key, result={})
            case {"id": key, "method": _}:
                reply(key, error={"code": NO_SUCH_METHOD, "message": "Method not found"})


if __name__ == "__main__":
    main(*sys.argv[1:])
