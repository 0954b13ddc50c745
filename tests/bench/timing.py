"""Times as a person in the chat has them."""

import asyncio
import os
import secrets
import time
from statistics import median

from tests.rig import Say
from tests.rig.waiting import PATIENCE


async def round_trip(stage, **place):
    marker, began = "ANSWER" + secrets.token_hex(4), time.monotonic()
    since = len(stage.api.shown)
    stage.ask(Say(marker), **place)
    return (await stage.answer(marker, since=since)).at - began


async def reply_time(stage, command, seconds=PATIENCE, **place):
    since, began = len(stage.api.shown), time.monotonic()
    chat = stage.api.say(command, **place)["chat"]["id"]
    return (
        await stage.api.wait(lambda shown: not shown.preview and shown.chat == chat, seconds, since=since)
    ).at - began


async def typical(measure, times=15, pause=0.2):
    seconds = []
    for _ in range(times):
        await asyncio.sleep(pause)
        seconds.append(await measure())
    return median(seconds)


def ms(seconds):
    return f"{seconds * 1000:.0f} ms"


def load():
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
