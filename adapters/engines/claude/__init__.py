"""Drives Claude Code through its stream-json mode."""

from adapters.engines.claude.protocol import Claude as PROTOCOL

__all__ = ["PROTOCOL"]
