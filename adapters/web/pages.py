"""Renders the HTML pages. Text from the log is escaped, hidden characters are shown, and a page may load nothing."""

from base64 import b64encode
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from adapters.app.queries import exports, formatting
from adapters.app.queries.timeline import Timeline
from domain.text import visible

FOLDER = Path(__file__).with_name("templates")
SCRIPT = (FOLDER / "page.js").read_text()
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'self'"
SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()
LIVE_POLICY = f"{POLICY}; script-src 'sha256-{SCRIPT_HASH}'; connect-src 'self'"
LONGEST_MARKDOWN = 50_000
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")


def _shown(value: object) -> object:
    return visible(value.replace("\r\n", "\n")) if type(value) is str else value


@lru_cache(256)
def _formatted(text: str) -> Markup:
    if len(text) > LONGEST_MARKDOWN:
        return Markup("<pre>{}</pre>").format(_shown(text))
    return Markup(_markdown.render(str(_shown(text))))


_templates = Environment(
    loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, finalize=_shown, auto_reload=False
)
_templates.filters["markdown"] = _formatted
_templates.globals |= {"say": formatting, "footer": exports.footer, "script": Markup(SCRIPT)}


def render(name: str, *, live: bool = True, **values: object) -> str:
    """Renders the named template. A `live` page has the script that refreshes it."""
    return _templates.get_template(f"{name}.html").render(live=live, policy=LIVE_POLICY if live else POLICY, **values)


def export(timeline: Timeline) -> str:
    """Renders a session as one self-contained page, with no script."""
    return render("session", live=False, timeline=timeline)
