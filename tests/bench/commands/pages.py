"""The pages of `tapeline web`."""

import asyncio
from contextlib import AsyncExitStack

import httpx

from adapters.web.server import Site
from tests.audit.browsing import served
from tests.bench.commands.measuring import row
from tests.bench.installations import CURRENT
from tests.bench.large_log import timed

QUERIES = {"": ("", "?q=the"), "session": (f"?id={CURRENT}",), "event": ("?position=500",), "news": ()}


async def main(stages, wanted):
    print("Pages, small | large: ms at the server, the best of five")
    names = {route.resource.canonical.split("/")[2] for route in Site(None).application().router.routes()}
    async with AsyncExitStack() as stack:
        links = [await stack.enter_async_context(served(stage)) for stage in stages]
        client = await stack.enter_async_context(httpx.AsyncClient(trust_env=False, timeout=600))
        while "Verifying" in (await client.get(links[-1])).text:
            await asyncio.sleep(0.5)
        for path in [name + query for name in sorted(filter(wanted, names)) for query in QUERIES.get(name, ("",))]:
            row(f"/{path}", [[min([await timed(client.get(link + path)) for _ in range(5)])] for link in links])
