"""The errors of a call to Telegram. None holds the token."""


class TelegramError(Exception):
    pass


class Unreachable(TelegramError):
    """Telegram could not be reached, and the call may work later. It had no effect, unless it is `doubtful`."""

    def __init__(self, text: str, lasting: bool = False, doubtful: bool = False) -> None:
        super().__init__(text)
        self.lasting, self.doubtful = lasting, doubtful


class Doubtful(TelegramError):
    """No answer came, so the call may or may not have had its effect."""


class Flooded(TelegramError):
    """Telegram's rate limit was hit, and it asks for a pause of `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds} s.")
        self.seconds = seconds


class Moved(TelegramError):
    """The group became a supergroup, whose id is `chat`."""

    def __init__(self, chat: int) -> None:
        super().__init__("The group became a supergroup.")
        self.chat = chat


class Rejected(TelegramError):
    """Telegram refused the call, and would refuse it again."""

    def mentions(self, *phrases: str) -> bool:
        return any(phrase in str(self).lower() for phrase in phrases)


class Blocked(Rejected):
    """The bot may not write in that chat, until a person there changes that."""
