"""Drives Codex through its app server."""

from adapters.engines.codex.protocol import Codex as PROTOCOL

__all__ = ["PROTOCOL"]
