"""Drives Pi through its RPC mode."""

from adapters.engines.pi.protocol import Pi as PROTOCOL

__all__ = ["PROTOCOL"]
