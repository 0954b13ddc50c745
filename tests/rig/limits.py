"""What Telegram refuses."""

import math
import re
import time

MEGABYTE = 1 << 20
BURST = 5  # Telegram publishes its rates but no burst size, so this one is assumed.
LINK = re.compile(r"(https?|tg)://[^/\s]\S*$", re.IGNORECASE)


class Refused(Exception):
    def __init__(self, code, description, **parameters):
        self.code = code
        self.description = description
        self.body = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def too_many_requests(seconds):
    return Refused(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def require(condition, complaint):
    if not condition:
        raise Refused(400, f"Bad Request: {complaint}")


def utf16(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_text(text, entities, *, caption=False):
    size = utf16(text)
    require(size <= (1024 if caption else 4096), "message caption is too long" if caption else "message is too long")
    links = [entity.get("url", "") for entity in entities if entity["type"] == "text_link"]
    # Telegram drops entities past the hundredth in silence; a refusal makes that visible to a test.
    require(len(entities) <= 100 and sum(map(len, links)) <= 9500, "ENTITIES_TOO_LONG")
    for link in links:
        require(LINK.match(link), f"entity URL '{link}' is invalid: Wrong HTTP URL")
    units = text.encode("utf-16-le", "surrogatepass")
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        require(0 <= start < end <= size, "can't parse entities: entity is outside the text")
        cuts_a_pair = any(edge < size and 0xDC <= units[2 * edge + 1] <= 0xDF for edge in (start, end))
        require(not cuts_a_pair, "can't parse entities: entity ends in a middle of a UTF-16 symbol")


def check_buttons(buttons):
    require(len(buttons) <= 100, "reply markup is too long")
    for button in buttons:
        require(button.get("text"), "can't parse inline keyboard button: text is empty")
        require(button.keys() - {"text", "style"}, "Text buttons are unallowed in the inline keyboard")
        require(1 <= len(button.get("callback_data", "-").encode()) <= 64, "BUTTON_DATA_INVALID")
        require("url" not in button or LINK.match(button["url"]), "BUTTON_URL_INVALID")


def check_upload(kind, data):
    require(data, "file must be non-empty")
    require(kind != "photo" or len(data) <= 10 * MEGABYTE, "file is too big for a photo")
    if len(data) > 50 * MEGABYTE:
        raise Refused(413, "Request Entity Too Large")


def check_commands(commands):
    require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        require(re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
        require(1 <= len(command["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")


class FloodLimits:
    """One message a second in a private chat, twenty a minute in a group, thirty a second overall."""

    def __init__(self):
        self._booked_until = {}

    def spend(self, chat):
        now, booked = time.monotonic(), {}
        for key, interval, burst in ((chat, 3.0 if chat < 0 else 1.0, BURST), ("all", 1 / 30, 30)):
            booked[key] = max(now, self._booked_until.get(key, now)) + interval
            if (early := booked[key] - now - burst * interval) > 0:
                raise too_many_requests(math.ceil(early))
        self._booked_until |= booked
