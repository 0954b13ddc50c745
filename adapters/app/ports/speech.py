"""The interface to speech-to-text services."""

from typing import Protocol

from domain.message import File


class Speech(Protocol):
    def available(self) -> list[str]:
        """Lists the providers that are set up, the cheapest first."""

    def check(self, provider: str) -> None:
        """Raises `Refused`, with instructions, if the provider is not set up."""

    async def transcribe(self, audio: File, provider: str) -> str:
        """Returns the recording's text. If no provider can, it raises `Refused` with the reason of each."""
