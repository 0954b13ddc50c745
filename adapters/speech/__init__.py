"""Turns speech into text, with a paid service or on this machine."""

from adapters.speech.choice import Transcribers

__all__ = ["Transcribers"]
