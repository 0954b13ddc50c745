"""Chooses the provider that transcribes a recording."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from adapters.app.config.schema import Config, SpeechConfig
from adapters.app.system.installation import how_to_add
from adapters.app.system.subprocesses import run_script
from adapters.speech import services
from adapters.speech.services import Failed
from domain.message import File
from domain.values import Refused

DEADLINE_SECONDS = 600


class Transcribers:
    def __init__(self, config: Config) -> None:
        self._secrets, settings = config.secrets(), config.speech
        own_server = settings.openai_url != SpeechConfig.model_fields["openai_url"].default
        candidates: list[tuple[str, object, Callable[[File], Awaitable[str]]]] = [
            ("groq", settings.groq_key, partial(services.groq, settings)),
            ("assemblyai", settings.assemblyai_key, partial(services.assemblyai, settings)),
            ("openai", settings.openai_key or own_server, partial(services.openai, settings)),
            ("sarvam", settings.sarvam_key, partial(services.sarvam, settings, "transcribe")),
            ("local", find_spec("faster_whisper"), partial(_locally, settings.local_model)),
            ("sarvam-translate", settings.sarvam_key, partial(services.sarvam, settings, "translate")),
        ]
        self._providers = {name: provider for name, ready, provider in candidates if ready}

    def available(self) -> list[str]:
        return list(self._providers)

    def check(self, provider: str) -> None:
        if provider == "auto" and not self._providers:
            keys = "groq_key, assemblyai_key, openai_key or sarvam_key"
            raise Refused(f"Nothing is set up to transcribe speech. Set {keys} under [speech], or {_install()}.")
        if provider not in ("auto", *self._providers):
            step = _install() if provider == "local" else f"set {provider.partition('-')[0]}_key under [speech]"
            raise Refused(f"{provider} is not set up: {step}, and restart. /stt shows the others.")

    async def transcribe(self, audio: File, provider: str) -> str:
        """Returns the recording's text.

        Only "auto" falls back to other providers, since a named one may have been chosen for privacy.
        """
        self.check(provider)
        names = [name for name in self._providers if name != "sarvam-translate"] if provider == "auto" else [provider]
        reasons = []
        for name in names:
            try:
                return await asyncio.wait_for(self._providers[name](audio), DEADLINE_SECONDS)
            except TimeoutError:
                reasons.append(f"{name}: no result in {DEADLINE_SECONDS // 60} minutes")
            except Failed as failure:
                reasons.append(f"{name}: {self._secrets.mask(str(failure))[:300]}")
        raise Refused("\n".join(("The recording could not be transcribed.", *reasons, "Send it again, or see /stt.")))


async def _locally(model: str, audio: File) -> str:
    status, text, errors = await run_script(Path(__file__).with_name("whisper.py"), model, feed=audio.data)
    if status:
        raise Failed(errors.strip().rpartition("\n")[2])
    return text


def _install() -> str:
    return f"install the voice extra (`{how_to_add('voice')}`) and /restart"
