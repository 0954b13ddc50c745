"""Saves checkpoints of folders in git stores that belong to Tapeline."""

from adapters.git.checkpoints import GitCheckpoints

__all__ = ["GitCheckpoints"]
