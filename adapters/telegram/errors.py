"""The ways in which a call to Telegram fails. None holds the token."""


class TelegramError(Exception):
    pass


class Unreachable(TelegramError):
    """The call may work later. It had no effect, unless it is `doubtful`."""

    def __init__(self, text: str, lasting: bool = False, doubtful: bool = False) -> None:
        super().__init__(text)
        self.lasting, self.doubtful = lasting, doubtful


class Doubtful(TelegramError):
    """The call may have had its effect."""


class Flooded(TelegramError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds} s.")
        self.seconds = seconds


class Moved(TelegramError):
    def __init__(self, chat: int) -> None:
        super().__init__("The group became a supergroup.")
        self.chat = chat


class Rejected(TelegramError):
    """The same call will never work."""

    def mentions(self, *phrases: str) -> bool:
        return any(phrase in str(self).lower() for phrase in phrases)


class Blocked(Rejected):
    """The bot may not write in that chat, until a person there changes that."""
