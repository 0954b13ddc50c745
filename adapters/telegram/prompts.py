"""Turns messages into a prompt: downloads their files, transcribes their speech, and adds what they reply to."""

import asyncio
from dataclasses import dataclass, field

from adapters.app.core.app import App
from adapters.app.usecases.attachments import check_incoming, safe_name
from adapters.telegram.batching import separator
from adapters.telegram.client import Client
from adapters.telegram.errors import Flooded, Rejected, TelegramError
from adapters.telegram.incoming import Incoming, Media
from domain.chat import Chat
from domain.message import File
from domain.text import quotation
from domain.turn import Prompt
from domain.values import Refused

LARGEST_FILE = 100 * 1024 * 1024  # only a self-hosted server gives more than 20 MB
DOWNLOAD_ATTEMPTS = 5
CORRECTION = "[Correction: this replaces an earlier message of mine.]"


@dataclass
class Composer:
    """Collects the text and files of one prompt."""

    app: App
    client: Client
    chat: str
    words: str = ""  # what the person wrote or said, without the context
    quoted: str = ""
    files: list[File] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    async def take(self, messages: list[Incoming]) -> None:
        """Adds the messages' text, files and transcribed speech."""
        for number, message in enumerate(messages):
            if not (content := await self._content(message, alone=len(messages) == 1)) and not message.origin:
                continue
            origin = f"[Forwarded from {message.origin}]\n" if message.origin else ""
            joint = "\n\n" if origin else separator(messages[number - 1])
            self.words += (joint if self.words else "") + origin + content
        if not self.words and self.files:
            images = all(file.mime.startswith("image/") for file in self.files)
            self.words = "Describe what you see here." if images else "Have a look at what I sent."

    async def take_context(self, message: Incoming) -> None:
        """Adds the message that this one replies to, as a quotation."""
        if (replied := message.replied) and (content := await self._content(replied, alone=False)):
            self.quoted = content

    def prompt(self, *, correction: bool = False) -> Prompt:
        """Returns the prompt. A `correction` tells the agent that it replaces an earlier message."""
        text = "\n\n".join(filter(None, (CORRECTION if correction else "", self.words, quotation(self.quoted))))
        return Prompt(text=text, files=tuple(self.files))

    async def _content(self, message: Incoming, *, alone: bool) -> str:
        """Returns the message's text, and fetches its files. One that fails is noted, unless it is the only one."""
        spoken = []
        for media in message.media:
            try:
                spoken.append(await self._media(media))
            except Refused as refusal:
                if alone and len(message.media) == 1:
                    raise
                self.left_out.append(str(refusal))
        return "\n\n".join(filter(None, (message.prose, *spoken)))

    async def _media(self, media: Media) -> str:
        file = File(name=safe_name(media.name), data=await self._download(media), mime=media.mime)
        if not media.spoken:
            self.files.append(check_incoming(file, self.app.secrets))
            return ""
        provider = self.app.load(Chat, self.chat).speech or self.app.config.speech.provider
        if not (text := (await self.app.speech().transcribe(file, provider)).strip()):
            raise Refused("No words were heard in that recording. Try again, or type them.")
        self.transcripts.append(text)
        return text

    async def _download(self, media: Media) -> bytes:
        for attempt in range(1, DOWNLOAD_ATTEMPTS + 1):
            try:
                return await self.client.download(media.file_id, LARGEST_FILE)
            except Rejected as rejection:
                if rejection.mentions("too big"):
                    raise Refused(
                        f"{media.name} is over the download limit: Telegram gives a bot at most 20 MB (100 MB through "
                        "a server of your own). Send a smaller file, or a link to it."
                    ) from None
                failure: TelegramError = rejection
                break
            except TelegramError as error:
                failure = error
                await asyncio.sleep(error.seconds if isinstance(error, Flooded) else attempt / 2)
                await self.client.wait_until_reachable()
        raise Refused(f"{media.name} could not be fetched: {failure} Send it again.")
