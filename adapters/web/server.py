"""The server of `tapeline web`. Its token starts each path, since a cookie would go to every port of this machine."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import reduce
from secrets import compare_digest, token_urlsafe

from aiohttp import web

from adapters.app.core import zone
from adapters.app.ports.store import END, ChangeNotifier, Store, Verification
from adapters.app.queries import causes, search, timeline
from adapters.app.queries.routine_history import history_of
from adapters.app.system.waiting import Signal, wait_any
from adapters.web.pages import LIVE_POLICY, render
from domain.engine import UsageReported
from domain.event import stream_of
from domain.session import Session
from domain.values import Refused
from projections import routines, sessions, usage

WINDOW = 500  # events of a session that are shown at first
LISTED, HITS, DAYS = 30, 20, 30
HEADERS = {
    "Content-Security-Policy": f"{LIVE_POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _number(request: web.Request, name: str, otherwise: int) -> int:
    given = request.query.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else otherwise


class Site:
    """The pages of one run of the server, behind a random token."""

    def __init__(self, store: Store) -> None:
        self.token, self.changed = token_urlsafe(24), Signal()
        self._store = store
        self._checked: Verification | None = None
        self._checked_at = 0.0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        pages = {"": self._index, "session": self._session, "event": self._event, "usage": self._usage}
        app.add_routes(
            web.get(f"/{self.token}/{name}", page)
            for name, page in (pages | {"news": self._changed, "routines": self._routines}).items()
        )
        return app

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        local = request.headers.get("Host", "").lower().rsplit(":", 1)[0] in ("127.0.0.1", "localhost")
        given = request.path[1:].partition("/")[0].encode(errors="replace")
        if not local or not compare_digest(given, self.token.encode()):
            return web.Response(status=403, text="Open the link that `tapeline web` printed.")
        try:
            return await handler(request)
        except Refused as refusal:
            return self._page("base", status=404, problem=str(refusal))

    async def keep_verifying(self) -> None:
        """Verifies the whole log once, and then whatever is added, until it finds a fault."""
        while not (self._checked and self._checked.bad_position):
            changed, start = self.changed.next, self._checked.head if self._checked else None
            if start != self._store.log.head():
                self._checked = await asyncio.to_thread(self._store.log.verify, lambda position: None, start)
                self._checked_at = self._checked_at or time.time()
                self.changed.fire()
            await wait_any(changed)

    def _page(self, name: str, status: int = 200, **values: object) -> web.Response:
        text = render(name, live=True, chain=self._checked, checked_at=self._checked_at, **values)
        return web.Response(status=status, text=text, content_type="text/html", headers=HEADERS)

    async def _index(self, request: web.Request) -> web.Response:
        db, limit = self._store.views.current(), _number(request, "limit", 0)
        if words := request.query.get("q", "").strip():
            return self._page(
                "index", words=words, hits=search.find(self._store, words, limit or HITS), limit=limit or HITS
            )
        return self._page("index", words="", sessions=sessions.latest(db, limit or LISTED), limit=limit or LISTED)

    async def _session(self, request: web.Request) -> web.Response:
        log, listed = self._store.log, sessions.find(self._store.views.current(), request.query.get("id", ""))
        stream = stream_of(Session, listed.id)
        end, around = log.version(stream), log.event(_number(request, "around", END))
        upto = max(1, min(end, _number(request, "upto", around.version + WINDOW // 2 if around else end)))
        after = max(0, upto - max(1, _number(request, "last", WINDOW)))
        read = timeline.read(self._store, listed, after, upto)
        for earlier in log.stream(stream, 0, after, [UsageReported]):
            assert isinstance(earlier, UsageReported)
            read.used = read.used.plus(usage.used_in(earlier))
        return self._page("session", timeline=read, end=end, upto=upto, after=after)

    async def _event(self, request: web.Request) -> web.Response:
        return self._page("event", causes=causes.causes(self._store.log, _number(request, "position", 0)))

    async def _routines(self, request: web.Request) -> web.Response:
        db, limit = self._store.views.current(), _number(request, "limit", LISTED)
        if not (key := request.query.get("id")):
            return self._page("routines", chosen=None, routines=routines.listed(db), limit=limit)
        chosen = routines.find(db, None, key)
        return self._page("routines", chosen=chosen, past=history_of(self._store, chosen.id, limit), limit=limit)

    async def _usage(self, request: web.Request) -> web.Response:
        zone.adopt(self._store.log)
        days = [zone.day_of(time.time() - ago * 86400) for ago in reversed(range(DAYS))]
        by = {
            each: usage.totals(self._store.views.current(), [each], zone.start_of(days[0])) for each in usage.DIMENSIONS
        }
        chart = {day: by["day"].get((day,), usage.Used()) for day in days}
        return self._page("usage", chart=chart, by=by, whole=reduce(usage.Used.plus, chart.values()))

    async def _changed(self, request: web.Request) -> web.StreamResponse:
        """Streams a server-sent event whenever the log changes, so that the page refreshes."""
        response = web.StreamResponse(headers=HEADERS | {"Content-Type": "text/event-stream"})
        await response.prepare(request)
        while True:
            changed = self.changed.next
            await response.write(b"data: changed\n\n")
            await asyncio.sleep(0.2)
            await wait_any(changed)


def serve(store: Store, notifier: ChangeNotifier, port: int) -> None:
    """Serves the pages on 127.0.0.1 and prints their address, until it is interrupted."""

    async def run() -> None:
        site = Site(store)
        runner = web.AppRunner(site.application(), access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        notifier.listen(site.changed.fire)
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            print(f"http://127.0.0.1:{runner.addresses[0][1]}/{site.token}/", flush=True)
            await site.keep_verifying()
            await asyncio.Event().wait()
        finally:
            notifier.close()
            await runner.cleanup()

    asyncio.run(run())
