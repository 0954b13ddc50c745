"""Stores the log in PostgreSQL, so that several machines can share it."""
