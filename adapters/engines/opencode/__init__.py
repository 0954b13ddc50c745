"""OpenCode, through its server. A relay stands in for the engine's program, so it is kept like the others."""

from adapters.engines.opencode.protocol import OpenCode as PROTOCOL

__all__ = ["PROTOCOL"]
