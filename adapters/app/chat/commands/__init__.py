"""The handlers of chat commands. Every module here is loaded, and enters its commands in the table."""
