"""Stores the log and the views."""
