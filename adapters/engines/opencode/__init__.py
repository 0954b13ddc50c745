"""Drives OpenCode through its HTTP server. A relay process speaks JSON lines, so it is spooled like any engine."""

from adapters.engines.opencode.protocol import OpenCode as PROTOCOL

__all__ = ["PROTOCOL"]
