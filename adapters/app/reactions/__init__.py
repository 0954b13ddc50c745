"""Reactions, which add follow-up events to the same transaction as their cause."""
