"""The interface for fetching web pages."""

from typing import NamedTuple, Protocol


class Page(NamedTuple):
    text: str | None  # none if the page has not changed since the given etag or time
    etag: str
    modified: str
    private: bool


class Pages(Protocol):
    async def is_public(self, url: str) -> bool: ...

    async def fetch(self, url: str, *, private: bool = False, etag: str = "", modified: str = "") -> Page:
        """Fetches a page. `private` allows a private address. `Refused` gives the cause as a clause: "it is ..."."""
