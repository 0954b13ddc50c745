"""The Telegram adapter: receives updates, and delivers messages."""
