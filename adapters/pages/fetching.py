"""Fetches one page, within limits, and never strays from the public web into a private network."""

import asyncio
import ipaddress
import socket
import zlib
from pathlib import Path

import httpx
from w3lib.encoding import html_to_unicode

from adapters.app.ports.pages import Page
from adapters.app.system.subprocesses import run_script
from adapters.pages import text
from domain.values import Refused

DEADLINE_SECONDS = 30
LARGEST = 10 << 20
MOST_REDIRECTS = 10
AT_ONCE = 8
HEADERS = {
    "user-agent": "Mozilla/5.0 (compatible; Tapeline)",
    "accept": "text/html, */*;q=0.5",
    "accept-encoding": "gzip",
}
NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    found = ipaddress.ip_address(address)
    if isinstance(found, ipaddress.IPv6Address):  # it may wrap an IPv4 address
        wrapped = ipaddress.IPv4Address(int(found) & 0xFFFFFFFF) if found in NAT64 else None
        found = found.ipv4_mapped or found.sixtofour or wrapped or found
    return found.is_global and not found.is_multicast


async def _addresses(url: httpx.URL) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host:
        raise Refused("only http and https addresses can be fetched")
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refused(f"the name {url.host} is not known") from None
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class Fetcher:
    def __init__(self) -> None:
        self._trust, self._slots = httpx.create_ssl_context(), asyncio.Semaphore(AT_ONCE)

    async def is_public(self, url: str) -> bool:
        try:
            return all(map(is_public, await _addresses(httpx.URL(url))))
        except (Refused, httpx.InvalidURL):
            return False

    async def fetch(self, url: str, *, private: bool = False, etag: str = "", modified: str = "") -> Page:
        conditions = {
            name: value for name, value in (("if-none-match", etag), ("if-modified-since", modified)) if value
        }
        try:
            async with self._slots, asyncio.timeout(DEADLINE_SECONDS):
                return await self._followed(httpx.URL(url), private, conditions)
        except TimeoutError:
            raise Refused(f"it did not answer within {DEADLINE_SECONDS} s") from None
        except Refused:
            raise
        except Exception as error:  # a server can cause almost any error, by its choice of port or charset
            raise Refused(f"it could not be fetched: {error or type(error).__name__}") from None

    async def _followed(self, url: httpx.URL, private: bool, conditions: dict[str, str]) -> Page:
        began_private = None
        for _ in range(MOST_REDIRECTS + 1):
            addresses = await _addresses(url)
            public = all(map(is_public, addresses))
            if not public and not private:
                raise Refused(f"it leads to {url.host}, which is not a public address")
            private, began_private = not public, not public if began_private is None else began_private
            # A client for each step, so that no connection is used under another host's name.
            async with httpx.AsyncClient(
                verify=self._trust, trust_env=False, timeout=httpx.Timeout(None, connect=8)
            ) as client:
                response = await _sent(client, url, addresses, conditions)
                if not response.has_redirect_location:
                    return await _page(response, began_private)
                url = url.join(response.headers["location"])
        raise Refused("it redirects without end")


async def _sent(
    client: httpx.AsyncClient, url: httpx.URL, addresses: list[str], conditions: dict[str, str]
) -> httpx.Response:
    """Sends the request to the IP addresses that were checked, so that a second DNS lookup cannot redirect it."""
    headers, naming = HEADERS | conditions | {"host": url.netloc.decode()}, {"sni_hostname": url.raw_host.decode()}
    request = client.build_request("GET", url.copy_with(host=addresses[0]), headers=headers, extensions=naming)
    try:
        return await client.send(request, stream=True)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _sent(client, url, addresses[1:], conditions)


async def _page(response: httpx.Response, private: bool) -> Page:
    etag, modified = (response.headers.get(name, "") for name in ("etag", "last-modified"))
    page = Page(None, etag if etag.isascii() else "", modified if modified.isascii() else "", private)
    if response.status_code == 304:
        return page
    if not response.is_success:
        raise Refused(f"it answers with status {response.status_code} {response.reason_phrase}".strip())
    # httpx would unpack each chunk whole, however large it turns out.
    packed = response.headers.get("content-encoding", "identity").lower() != "identity"
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, LARGEST + 1 - len(body)) if packed else chunk
        if len(body) > LARGEST or len(unpacker.unused_data) > LARGEST:
            raise Refused("it is over 10 MB")
    words = await _words(bytes(body), response)
    if not words:
        raise Refused("it has no text. Perhaps it needs JavaScript")
    return page._replace(text=words)


async def _words(body: bytes, response: httpx.Response) -> str:
    decoded = await asyncio.to_thread(_decoded, body, response.headers.get("content-type"))
    kind = response.headers.get("content-type", "text/html").partition(";")[0].lower()
    if "html" in kind:
        # In a process, because deep nesting keeps the parser busy past any deadline, and a thread cannot be ended.
        status, words, _ = await run_script(Path(text.__file__), feed=decoded.encode())
        if status:
            raise Refused("its HTML could not be read")
        return words
    if "\0" in decoded or kind == "application/pdf":
        raise Refused(f"it is {kind}, not text")
    return await asyncio.to_thread(text.lines_of, decoded.splitlines())


def _decoded(body: bytes, content_type: str | None) -> str:
    """Decodes a page as a browser would. Invalid bytes are escaped, so that a change among them still shows."""
    encoding, decoded = html_to_unicode(content_type, body)
    return body.decode(encoding, "backslashreplace") if "\ufffd" in decoded else decoded
