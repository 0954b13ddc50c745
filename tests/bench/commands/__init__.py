"""Every chat command, button, CLI command, MCP tool and web page, on a small and a large installation.

The lists come from the code's own tables. A command that is given no arguments here is run without any.
"""

import os

from aiohttp.test_utils import TestServer

from tests.automation import support
from tests.bench.commands import buttons, chat, pages, starting, terminal, tools
from tests.bench.installations import SIZES, fill, open_for_work
from tests.bench.timing import load
from tests.rig import ENGINES, staged


async def main():
    """TAPELINE_BENCH_ONLY names some commands, buttons, tools or pages, or modules of this package."""
    only = set(filter(None, os.environ.get("TAPELINE_BENCH_ONLY", "").split(",")))
    async with (
        staged(others=ENGINES) as small,
        staged(others=ENGINES) as large,
        TestServer(support.Site().app) as server,
    ):
        small.page = large.page = str(server.make_url("/page"))
        for stage, size in zip((small, large), SIZES.values(), strict=True):
            fill(stage, **size)
            await open_for_work(stage)
        for interface in (pages, buttons, chat, tools, terminal, starting):
            whole = not only or interface.__name__.rpartition(".")[2] in only
            await interface.main((small, large), lambda name, whole=whole: whole or name in only)
            print(load())
