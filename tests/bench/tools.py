"""A turn with Tapeline's own tool server, beside one without it. After the pause, Codex has let go of its thread."""

import asyncio
import sys
from statistics import median

from adapters.engines.protocol import SERVERS
from tests.bench.timing import ms, round_trip
from tests.rig import ENGINES, missing, staged

WITHOUT = (
    "from adapters.app.queries import mcp_servers; mcp_servers.offered = lambda *_: (); "
    "from adapters.wiring import main; main()"
)
ROUNDS = 21
PAUSE_SECONDS = 0.75  # before each turn, so that twice this lies between those of one service


def _has_tools(stage):
    return any("server.py" in each.read_text() for each in stage.state.glob(f"engines/*/{SERVERS}"))


async def measure(engine):
    async with staged(engine) as served, staged(engine) as bare:
        bare.command = [sys.executable, "-P", "-c", WITHOUT, "serve"]
        seconds = {served: [], bare: []}
        for stage in seconds:
            await stage.start()
        await asyncio.sleep(20 if engine == "opencode" else 5)
        for _ in range(ROUNDS):
            for stage, taken in seconds.items():
                await asyncio.sleep(PAUSE_SECONDS)
                taken.append(await round_trip(stage))
        assert [_has_tools(each) for each in seconds] == [True, False]
    (first, second, *later), (bare_first, bare_second, *bare_later) = seconds.values()
    print(
        f"{engine:9} {median(later) / median(bare_later):.2f}x ({ms(median(later))} to {ms(median(bare_later))}), "
        f"first turn {ms(first)} to {ms(bare_first)}, second {ms(second)} to {ms(bare_second)}"
    )


async def main():
    for engine in ENGINES:
        print(reason) if (reason := missing(engine)) else await measure(engine)
