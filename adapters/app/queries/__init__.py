"""Reads of the log, the views and the disk. Nothing here appends an event."""
