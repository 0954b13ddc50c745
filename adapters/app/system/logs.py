"""Writes the service log to standard error, with secrets masked."""

import logging
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, cast

from adapters.app.system.masking import BOT_TOKEN, MASK, Secrets

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger


debug = logging.getLogger("tapeline").debug  # costs nothing unless it is on


class MaskingHandler(logging.Handler):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a full disk or a closed terminal must not stop the work
            print(BOT_TOKEN.sub(MASK, self._secrets.mask(self.format(record))), file=sys.stderr, flush=True)


def configure(secrets: Secrets, level: int) -> None:
    """Sends all logging, that of libraries too, through the masking handler."""
    logging.basicConfig(handlers=[MaskingHandler(secrets)], format="%(asctime)s %(message)s", force=True)
    logging.getLogger("tapeline").setLevel(level)


@cache
def logger() -> "BoundLogger":
    import structlog

    plain = structlog.dev.ConsoleRenderer(False, colors=False, exception_formatter=structlog.dev.plain_traceback)
    return cast(
        "BoundLogger", structlog.wrap_logger(logging.getLogger("tapeline"), [plain], structlog.stdlib.BoundLogger)
    )
