"""Calls the Bot API through aiogram, and turns every failure into an error that says what is known of the outcome."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import adapters.telegram.lazy_aiogram  # noqa: F401

# isort: split
from itertools import count

import aiohttp
import aiohttp_socks
from aiogram import Bot, exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.methods import TelegramMethod
from aiogram.methods.base import Response, TelegramType
from aiogram.types import BufferedInputFile

from adapters.app.config.fields import proxy_address
from adapters.app.config.schema import Config, TelegramConfig
from adapters.app.system.logs import debug, logger
from adapters.app.system.waiting import retry_pause
from adapters.telegram.errors import Blocked, Doubtful, Flooded, Moved, Rejected, TelegramError, Unreachable
from domain.message import File
from domain.values import Refused

NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)
LOCAL = ("localhost", "127.0.0.1", "::1")
CANNOT_WRITE = ("chat not found", "rights to send a message", "rights to send text", "chat_write_forbidden")
UPLOAD_BYTES_PER_SECOND = 50_000  # the slowest connection on which a file still gets through


@cache
def _method(name: str) -> type[TelegramMethod[Any]]:
    """Makes an aiogram method class that takes and returns plain JSON.

    aiogram's own models refuse a whole batch of updates for one unknown block, and are slow on nested ones.
    """

    class Plain(TelegramMethod[Any]):
        __returning__: ClassVar[Any] = Any
        __api_method__: ClassVar[str] = name

    return Plain


def proxy_for(settings: TelegramConfig) -> str | None:
    """Returns the proxy for Telegram: the config's, or else the one that other programs on this machine use."""
    api, known = urlsplit(settings.api_url), getproxies()
    found = known.get(api.scheme) or known.get("all")
    if settings.proxy or not found or api.hostname in LOCAL or proxy_bypass(api.netloc):
        return settings.proxy or None
    try:
        return proxy_address(found if "://" in found else f"http://{found}")
    except ValueError as error:
        logger().warning(f"Telegram is tried without the system's proxy: {error}. Set `proxy` under [telegram].")
        return None


class Session(AiohttpSession):
    """aiogram's HTTP session, changed to send JSON, trust the system's certificates and report server errors."""

    def __init__(self, **options: Any) -> None:
        """Also trusts the system's authorities and SSL_CERT_FILE, where a proxy that inspects TLS has its own."""
        super().__init__(**options)
        if trust := self._connector_init.get("ssl"):  # through a proxy, aiogram uses only the system's
            trust.load_default_certs()

    def build_form_data(self, bot: Bot, method: TelegramMethod[TelegramType]) -> Any:
        """Encodes the call as JSON unless it has a file: aiogram's form takes milliseconds for many entities."""
        given = {name: value for name, value in (method.model_extra or {}).items() if value is not None}
        if any(isinstance(value, BufferedInputFile) for value in given.values()):
            return super().build_form_data(bot, method)
        return aiohttp.JsonPayload(given)

    def check_response(
        self, bot: Bot, method: TelegramMethod[TelegramType], status_code: int, content: str
    ) -> Response[TelegramType]:
        if status_code >= 500:  # a gateway answers in HTML, which aiogram would call a decoding error
            # The API answers 500 to what is in flight when it restarts, and a gateway's 504 is a time-out.
            raise Unreachable(f"Telegram answers with status {status_code}.", doubtful=status_code in (500, 504))
        return super().check_response(bot, method, status_code, content)


class Client:
    """A connection to the Bot API. It raises only the errors of `errors.py`."""

    def __init__(self, config: Config) -> None:
        self.settings, self._secrets = config.telegram, config.secrets()
        self._api = TelegramAPIServer.from_base(self.settings.api_url)
        self._session = Session(api=self._api, proxy=proxy_for(self.settings), limit=0)
        self._bot = Bot(self.settings.token, self._session)
        self.bot_id = self._bot.id

    async def call(self, method: str, /, **parameters: Any) -> Any:
        """Calls the method once, and returns its result. The caller decides whether to retry."""
        seconds = self.settings.timeout_seconds + parameters.get("timeout", 0)
        for name, value in parameters.items():
            if isinstance(value, File):
                parameters[name] = BufferedInputFile(value.data, value.name.replace('"', "'"))
                seconds += value.size / UPLOAD_BYTES_PER_SECOND
        debug("Calling %s", method)
        with self._translating_errors():
            return await self._bot(_method(method)(**parameters), cast(int, self._deadline(seconds)))

    async def wait_until_reachable(self) -> None:
        """Waits until Telegram answers a call, even if with an error."""
        for failures in count():
            try:
                await self.call("getMe")
            except (Unreachable, Doubtful):
                await asyncio.sleep(retry_pause(failures))
                continue
            except (Flooded, Rejected):
                pass
            return

    async def download(self, file_id: str, most: int) -> bytes:
        """Downloads a file, and raises `Rejected` if it has more than `most` bytes."""
        path = (await self.call("getFile", file_id=file_id))["file_path"]
        if Path(path).is_absolute() and Path(path).is_file():  # from a self-hosted server in its local mode
            if Path(path).stat().st_size > most:
                raise Rejected("file is too big")
            return await asyncio.to_thread(Path(path).read_bytes)
        data, deadline = bytearray(), self._deadline(most / UPLOAD_BYTES_PER_SECOND, self.settings.timeout_seconds)
        with self._translating_errors():
            url = self._api.file_url(self._bot.token, path)
            async for chunk in self._session.stream_content(url, timeout=cast(int, deadline)):
                data += chunk
                if len(data) > most:
                    raise Rejected("file is too big")
        return bytes(data)

    async def close(self) -> None:
        await self._session.close()

    def _deadline(self, seconds: float, silence: float | None = None) -> aiohttp.ClientTimeout:
        """Makes the time-outs for a call. A time-out while connecting shows that nothing was sent."""
        return aiohttp.ClientTimeout(seconds, connect=self.settings.timeout_seconds / 2, sock_read=silence)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Replaces the libraries' errors with this adapter's own, since theirs may hold the token."""
        try:
            yield
        except exceptions.TelegramRetryAfter as error:
            raise Flooded(error.retry_after) from None
        except exceptions.TelegramMigrateToChat as error:
            raise Moved(error.migrate_to_chat_id) from None
        except (exceptions.TelegramUnauthorizedError, exceptions.TelegramNotFound):
            raise Unreachable("Telegram does not accept the bot token. Check [telegram] token.", lasting=True) from None
        except exceptions.TelegramEntityTooLarge:
            raise Rejected("it is too large") from None
        except (exceptions.TelegramNetworkError, exceptions.ClientDecodeError) as error:
            raise self._of_network(error.__cause__ or error) from None
        except exceptions.TelegramAPIError as error:
            rejection = Rejected(self._secrets.mask(error.message or "no reason given"))
            blocked = isinstance(error, exceptions.TelegramForbiddenError) or rejection.mentions(*CANNOT_WRITE)
            raise (Blocked(str(rejection)) if blocked else rejection) from None
        except aiohttp.ClientResponseError as error:
            kind = Unreachable if error.status >= 500 else Rejected
            raise kind(f"Telegram answers with status {error.status}.") from None
        except (aiohttp.ClientError, OSError, *NOT_CONNECTED) as error:
            raise self._of_network(error) from None

    def _of_network(self, error: BaseException) -> Exception:
        if isinstance(error, NOT_CONNECTED):
            return Unreachable(self._secrets.mask(f"Telegram cannot be reached: {error}"))
        return Doubtful(f"Telegram did not answer ({type(error).__name__}).")


async def call_once(config: Config, method: str, **parameters: object) -> Any:
    """Makes one call on a client of its own, and raises `Refused` if it fails."""
    client = Client(config)
    try:
        return await client.call(method, **parameters)
    except TelegramError as error:
        raise Refused(str(error)) from None
    finally:
        await client.close()
