"""The settings, from their classes and the comment after each."""

import inspect
import json
import re

from adapters.app.config.schema import ENGINES, Config, EngineConfig, McpConfig
from adapters.app.config_file import SECTIONS

OPENING = """# Configuration

Settings are in `config.toml` in Tapeline's home (`$TAPELINE_HOME`, by default `~/.tapeline`, mode 0700). All are
optional. A variable such as `TAPELINE_APPROVALS` or `TAPELINE_TELEGRAM__TOKEN` overrides the file, and `.env` files are
never read. `make docs` generates this page.

```toml
engine = "codex"
folder = "~/project"

[telegram]
allowed_users = [1001]
```
"""


def table(title, section):
    yield from (f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|")
    for name, meaning in re.findall(r"^    (\w+): .*  # (.+)", inspect.getsource(section), re.MULTILINE):
        default = section.model_fields[name].default
        shown = "" if default in (None, "", (), {}) else f"`{json.dumps(default)}`"
        yield f"| `{name}` | {shown} | {meaning} |"
    yield ""


def text():
    sections = {"Top level": Config, ", ".join(f"`[{name}]`" for name in ENGINES): EngineConfig}
    sections |= {f"`[{name}]`": each for name, each in SECTIONS.items() if each is not EngineConfig}
    sections["`[mcp.NAME]`"] = McpConfig
    return "\n".join([OPENING, *(line for title, each in sections.items() for line in table(title, each))])
