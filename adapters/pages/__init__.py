"""Fetches web pages and reduces them to their text."""

from adapters.pages.fetching import Fetcher

__all__ = ["Fetcher"]
