"""Calls the paid speech-to-text services."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from adapters.app.config.schema import SpeechConfig
from domain.message import File

if TYPE_CHECKING:
    import httpx

WHISPER_BYTES = 25_000_000
LONGEST_PAUSE = 20  # seconds; if asked to wait longer, try the next provider
POLL_SECONDS = 1.1  # AssemblyAI allows 60 polls a minute
# The services go by the file extension, and do not know the ones that Telegram uses.
EXTENSIONS = {".oga": ".ogg", ".opus": ".ogg", "": ".ogg"}


class Failed(Exception):
    pass


def _upload(audio: File) -> dict[str, tuple[str, bytes, str]]:
    extension = PurePath(audio.name).suffix.lower()
    return {"file": (f"audio{EXTENSIONS.get(extension, extension)}", audio.data, audio.mime)}


@asynccontextmanager
async def _service(url: str, headers: dict[str, str]) -> "AsyncIterator[httpx.AsyncClient]":
    import httpx  # only now, so that /stt answers at once

    try:
        async with httpx.AsyncClient(base_url=url, headers=headers, timeout=httpx.Timeout(180, connect=10)) as client:
            yield client
    except httpx.HTTPError as error:
        raise Failed(f"it cannot be reached ({type(error).__name__})") from None
    except (KeyError, TypeError, ValueError):
        raise Failed("its answer was not understood") from None


async def _call(client: "httpx.AsyncClient", method: str, path: str, **request: Any) -> Any:
    response = await client.request(method, path, **request)
    pause = response.headers.get("retry-after", "")
    if response.status_code == 429 and pause.isdigit() and int(pause) <= LONGEST_PAUSE:
        await asyncio.sleep(int(pause))
        response = await client.request(method, path, **request)
    if response.is_success:
        return response.json()
    cause = {
        401: "the key was refused",
        403: "the key was refused",
        413: "the file is too large",
        429: "its limit is reached",
    }
    raise Failed(f"{cause.get(response.status_code, f'status {response.status_code}')}. {_said(response)}".strip())


def _said(response: "httpx.Response") -> str:
    try:
        error = response.json()["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (KeyError, TypeError, ValueError):
        return ""


async def _like_openai(url: str, key: str, model: str, audio: File) -> str:
    if len(audio.data) > WHISPER_BYTES:
        raise Failed("it takes at most 25 MB")
    async with _service(url, {"authorization": f"Bearer {key}"} if key else {}) as client:
        form = {"model": model, "response_format": "json"}
        return str((await _call(client, "POST", "audio/transcriptions", data=form, files=_upload(audio)))["text"])


async def groq(settings: SpeechConfig, audio: File) -> str:
    return await _like_openai(settings.groq_url, settings.groq_key, "whisper-large-v3-turbo", audio)


async def openai(settings: SpeechConfig, audio: File) -> str:
    return await _like_openai(settings.openai_url, settings.openai_key, settings.openai_model, audio)


async def assemblyai(settings: SpeechConfig, audio: File) -> str:
    async with _service(settings.assemblyai_url, {"authorization": settings.assemblyai_key}) as client:
        stored = await _call(client, "POST", "upload", content=audio.data)
        order = {"audio_url": stored["upload_url"], "speech_models": ["universal-2"], "language_detection": True}
        job = await _call(client, "POST", "transcript", json=order)
        while job["status"] not in ("completed", "error"):
            await asyncio.sleep(POLL_SECONDS)
            job = await _call(client, "GET", f"transcript/{job['id']}")
        if job["status"] == "error":
            raise Failed(job["error"])
        return str(job["text"] or "")


async def sarvam(settings: SpeechConfig, mode: str, audio: File) -> str:
    """Transcribes or translates with Sarvam, which itself refuses speech of over 30 seconds."""
    async with _service(settings.sarvam_url, {"api-subscription-key": settings.sarvam_key}) as client:
        form = {"model": "saaras:v3", "mode": mode, "language_code": "unknown"}
        return str((await _call(client, "POST", "speech-to-text", data=form, files=_upload(audio)))["transcript"])
