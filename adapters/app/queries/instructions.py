"""Reads the person's standing instructions, which every engine gets in its system prompt."""

from pathlib import Path

from adapters.app.core.app import App
from domain.values import Refused

LARGEST = 64 * 1024  # one argument of a program holds 128 KB


def source(app: App) -> Path:
    return Path(app.config.instructions) if app.config.instructions else app.home / "SKILL.md"


def read(app: App) -> str:
    path = source(app)
    try:
        if path.stat().st_size > LARGEST:
            raise Refused(f"{path} is over {LARGEST >> 10} KB. Shorten it, and let it name other files to read.")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not app.config.instructions:
            return ""
        raise Refused(f"{path} cannot be read: {error.strerror}. Check `instructions` in config.toml.") from None
    if "\0" in text:
        raise Refused(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    return app.secrets.mask(text.strip())
