"""What each part of the server is given to build on."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

from anyio import to_thread
from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection

from aforesaid._version import __version__
from aforesaid.api.admin import Status
from aforesaid.api.remote import codes
from aforesaid.embed import catalogue
from aforesaid.server.access import Access, Gate, presented_key
from aforesaid.server.config import Config
from aforesaid.server.guards import BodyGuard, CallerGuard, origin_of
from aforesaid.server.journal import Journal, NamedRoute, Served, log
from aforesaid.server.responses import handle_errors
from aforesaid.values.errors import AforesaidError

_THREADS = 500  # They start on demand. It takes 60 stuck vaults to use them up.
_TURNS = {"write": 8, "upload": 4, "slow": 4}
"""How many calls of each kind one vault has under way. The others wait, and hold no thread."""
_WITHHELD = {
    "storage": "The server cannot use this vault's storage. Its log says why.",
    "unavailable": "The server's database or model is out of reach or busy. Try again shortly; "
    "its log says more.",
}


class Server:
    """An application behind its guards. A part is a function that adds routes to `app`.

    No route needs a key by itself: each one calls `access`.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.gate = Gate(config)
        self.lifespans: list[Callable[[], AbstractAsyncContextManager[object]]] = []
        """Entered in order at the start, and left in reverse while the vaults are still open."""
        self.body_limits: dict[str, int] = {}
        """Limits in bytes that replace the usual one, by the start of the path."""
        self.observers: list[Callable[[Served], None]] = []
        """Told of each request when it has ended."""
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self.app = FastAPI(
            title="Aforesaid",
            version=__version__,
            openapi_url=None,
            redirect_slashes=False,
            lifespan=self._running,
        )
        handle_errors(self.app, self.explain)
        self._add_guards()

    def add_route(self, path: str, endpoint: Callable[..., object], *methods: str) -> None:
        """Add a route that FastAPI neither parses nor describes, and so costs next to nothing."""
        self.app.routes.append(NamedRoute(path, endpoint, methods=methods or None))

    async def access(
        self, request: HTTPConnection, surface: str, secret: str | None = None
    ) -> Access:
        """Admit a request by the key in its headers, or by a `secret` found elsewhere in it."""
        secret = secret or presented_key(request.headers)
        access = await run_in_threadpool(self.gate.admit, secret, surface)
        request.state.key_id = access.key.id
        return access

    def turn(self, access: Access, kind: str) -> asyncio.Semaphore:
        """What to hold during a call that may wait long, so that one vault stalls no other."""
        return self._turns.setdefault((access.key.vault, kind), asyncio.Semaphore(_TURNS[kind]))

    def explain(self, error: AforesaidError) -> str:
        """An error as a caller may read it. A fault of the server's own goes to its log instead.

        Such a message names a file, a database or a model, which only a local server's caller owns.
        """
        withheld = None if self.config.local else _WITHHELD.get(codes.classify(error)[0])
        if withheld:
            log.error("A request failed: %s", error)
        return withheld or str(error)

    def status_for(self, access: Access, status: Status) -> Status:
        """A vault's status, with the same held back."""
        if self.config.local:
            return status
        failure = status.background_failure and "The server's log says why."
        index = replace(status.index, model=catalogue.short_name(status.index.model))
        status = status if "admin" in access.rights else replace(status, syncs=[])
        return replace(status, location=access.key.vault, background_failure=failure, index=index)

    def _add_guards(self) -> None:
        """The last one added is the first that a request meets."""
        app, config = self.app, self.config
        app.add_middleware(BodyGuard, config, self.body_limits)
        if origins := [origin_of(url) for url in config.allowed_origins]:
            app.add_middleware(CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"])
        app.add_middleware(CallerGuard, config)
        app.add_middleware(Journal, self.observers)

    @asynccontextmanager
    async def _running(self, app: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = _THREADS
        async with AsyncExitStack() as stack:
            if not self.config.local:
                stack.callback(self.gate.catalogue.close)
                stack.push_async_callback(run_in_threadpool, self.gate.vaults.close)
                self.gate.vaults.start()
            for lifespan in self.lifespans:
                await stack.enter_async_context(lifespan())
            yield
