"""Chat commands: the table that dispatches them, their keyboards, and their handlers."""
