"""Adds Tapeline's hooks to Claude Code's settings and removes them, leaving the person's own hooks alone."""

import json
import os
import shlex
from pathlib import Path

from adapters.app.config.schema import Config
from adapters.app.core.terminal_connections import HOLD
from adapters.app.system.json_type import Json
from adapters.app.system.processes import MARK
from adapters.engines import terminals
from domain.values import Refused

CARD = "hooks.card"  # the service's process id, its Python and the hook's script
WEEK = 7 * 86_400
EVENTS: dict[str, Json] = {
    "PermissionRequest": {},
    "Stop": {"statusMessage": "Tapeline: while you are away, waiting for a reply (Esc ends that)"},
}


def command(home: Path, event: str) -> str:
    """Builds a hook's shell command, which starts Python only if the service runs.

    While the person is away, a permission request also waits for a service that is down.
    """
    away = f" || [ -f {shlex.quote(str(home / HOLD))} ]" if event == "PermissionRequest" else ""
    tests = (
        f'[ "$CLAUDE_CODE_ENTRYPOINT" = cli ] && [ -z "${MARK}" ]',
        f"{{ read -r pid && read -r python && read -r script; }} 2>/dev/null < {shlex.quote(str(home / CARD))}",
        f'{{ kill -0 "$pid" 2>/dev/null{away}; }} && [ -f "$script" ]',
        f'exec "$python" -I -S "$script" {shlex.quote(str(home))}',
    )
    return " && ".join(tests) + "; exit 0"


def set_hooks(home: Path, config: Config, on: bool) -> None:
    path = (terminals.home("claude", config) / "settings.json").resolve()
    try:
        before = path.read_bytes() if path.exists() else b""
        settings = json.loads(before) if before.strip() else {}
        wanted = _with_hooks(settings, home, on)
    except (ValueError, TypeError, AttributeError) as error:
        raise Refused(f"{path} cannot be understood ({error}), so it was left alone. Fix it, and try again.") from None
    if wanted != settings:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.tapeline")
        draft.touch(0o600)
        draft.write_text(json.dumps(wanted, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        draft.chmod(path.stat().st_mode if path.exists() else 0o600)
        os.replace(draft, path)


def _with_hooks(settings: Json, home: Path, on: bool) -> Json:
    hooks, mark = dict(settings.get("hooks") or {}), shlex.quote(str(home / CARD))
    for event, more in EVENTS.items():
        groups = []
        for group in hooks.get(event, ()):
            theirs = [each for each in group.get("hooks", ()) if mark not in each.get("command", "")]
            if theirs or not group.get("hooks"):
                groups.append(group | {"hooks": theirs} if theirs else group)
        if on:
            groups.append({"hooks": [{"type": "command", "command": command(home, event), "timeout": WEEK, **more}]})
        if groups:
            hooks[event] = groups
        elif hooks.get(event):
            del hooks[event]
    if hooks or not settings.get("hooks"):
        return settings | {"hooks": hooks} if hooks else settings
    return {name: value for name, value in settings.items() if name != "hooks"}
