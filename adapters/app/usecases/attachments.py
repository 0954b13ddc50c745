"""Passes files between the person and the agent."""

import mimetypes
import os
import re
from pathlib import Path

from adapters.app.ports.engines import SendPrompt
from adapters.app.ports.store import is_storage_fault
from adapters.app.system.masking import Secrets
from domain.message import File
from domain.turn import Prompt
from domain.values import Refused

UPLOADS = ".tapeline-uploads"
INLINE_BYTES = 500 * 1024
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
IMAGE_BYTES = 3_750_000  # models take 5 MB of base64
UPLOAD_BYTES = 50 * 1024 * 1024
MOST_FILES = 20
HOW_TO_ATTACH = (
    "The person reads your answers in Telegram, often on a phone. To send them an image or a file from the working "
    "folder, put `Attach: PATH` on a line of its own in your final answer."
)
FENCED = re.compile(r"^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
ATTACHED = re.compile(
    r"^[ \t*_`-]{0,8}Attach:[ \t*_]{1,8}(?P<line>\S.{0,1000})$|(?<!`)!\[[^\]\n]{0,300}\]\((?!\w+://|data:)(?P<image>[^)\n]{1,1000})\)",
    re.MULTILINE,
)


def prompt_with_files(folder: str, turn: str, prompt: Prompt, steer: bool, room: int) -> SendPrompt:
    """Saves the person's files where the agent may read them, and names them in the prompt.

    Images are attached, and up to `room` bytes of text files are quoted.
    """
    paragraphs, images = [prompt.text], []
    for file, path in zip(prompt.files, _places(Path(folder), turn, prompt.files), strict=True):
        try:
            _keep(file, path)
            paragraphs.append(f"[The person sent the file {path}]")
        except OSError as error:
            if is_storage_fault(error):
                raise
            paragraphs.append(f"[The person sent the file {path.name}. Tell them that it could not be saved: {error}]")
        if file.mime in IMAGE_TYPES and file.size <= IMAGE_BYTES:
            images.append(file)
        elif file.size <= min(room, INLINE_BYTES) and (text := text_of(file.data)):
            room -= file.size
            paragraphs[-1] += f"\n<file>\n{text}\n</file>"
    return SendPrompt(turn, "\n\n".join(filter(None, paragraphs)), tuple(images), steer)


def _keep(file: File, path: Path) -> None:
    if os.path.realpath(path) != str(path):  # a repository can carry a link of that name
        raise OSError(f"{UPLOADS} is a link, which may lead out of the folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(ignore := path.parent.parent / ".gitignore"):
        ignore.write_text("*\n")
    if not path.exists() or path.stat().st_size != file.size:
        path.write_bytes(file.data)


def _places(folder: Path, turn: str, files: tuple[File, ...]) -> list[Path]:
    names = [safe_name(file.name) for file in files]
    unique = [f"{number}-{name}" if name in names[: number - 1] else name for number, name in enumerate(names, 1)]
    return [folder / UPLOADS / turn / name for name in unique]


def safe_name(name: str) -> str:
    base = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).strip()
    return base.encode()[-200:].decode(errors="ignore") if base.strip(".") else "file"


def text_of(data: bytes) -> str | None:
    try:
        return data.decode("utf-8-sig") if len(data) <= INLINE_BYTES and b"\0" not in data else None
    except UnicodeDecodeError:
        return None


def attached_paths(answer: str) -> list[str]:
    """Lists the paths that an answer asks to send."""
    if "Attach:" not in answer and "![" not in answer:
        return []
    found = (match["line"] or match["image"] for match in ATTACHED.finditer(FENCED.sub("", answer)))
    return list(dict.fromkeys(path.strip(" \r`'\"<>*") for path in found))


def read(path: Path) -> File:
    if not path.is_file():
        raise ValueError("there is no such file")
    if not 0 < path.stat().st_size <= UPLOAD_BYTES:
        raise ValueError("Telegram takes no file that is empty or over 50 MB")
    return File(
        name=path.name, data=path.read_bytes(), mime=mimetypes.guess_type(path)[0] or "application/octet-stream"
    )


def check_outgoing(file: File, secrets: Secrets) -> File:
    """Rejects a file that holds a secret, since masking it would corrupt the file."""
    if secrets.any_in(file.data):
        raise ValueError("it holds a key or a token, and a file is sent unchanged or not at all. Use a copy without it")
    return file


def check_incoming(file: File, secrets: Secrets) -> File:
    """Refuses a file that holds one of Tapeline's own secrets. Other keys may be sent to the agent this way."""
    if secrets.known_in(file.data):
        raise Refused(
            f"{file.name} was not accepted: it holds a secret of Tapeline's config or environment, and a file is "
            "stored unchanged or not at all. Send a copy without it, and delete your message."
        )
    return file
