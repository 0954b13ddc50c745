"""The interface to speech-to-text services."""

from typing import Protocol

from domain.message import File


class Speech(Protocol):
    def available(self) -> list[str]:
        """The providers that are set up, the cheapest first."""

    def check(self, provider: str) -> None:
        """Raises `Refused`, with how to set it up, unless it is."""

    async def transcribe(self, audio: File, provider: str) -> str:
        """Raises `Refused`, with each provider's reason, if none could."""
