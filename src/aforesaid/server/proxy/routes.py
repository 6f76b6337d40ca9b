"""The proxy's routes: three that add memory, and one that passes all else through."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match
from starlette.types import Scope

from aforesaid.server.access import Access
from aforesaid.server.frame import Server
from aforesaid.server.journal import NamedRoute
from aforesaid.server.proxy import controls
from aforesaid.server.proxy.chat import Chat
from aforesaid.server.proxy.conversation import Conversation
from aforesaid.server.proxy.dialect import Dialect, Json, Provider, parse
from aforesaid.server.proxy.exchange import SOURCE, Exchange
from aforesaid.server.proxy.messages import Messages
from aforesaid.server.proxy.relay import Call, MemoryRelay, Relay
from aforesaid.server.proxy.responses import Responses
from aforesaid.server.proxy.upstream import Target, open_session, our_key
from aforesaid.server.proxy.workers import Workers
from aforesaid.server.responses import refusal
from aforesaid.server.vaults import ServedVault
from aforesaid.values.errors import NotFoundError

DIALECTS: dict[str, Dialect] = {
    "/v1/chat/completions": Chat(),
    "/v1/responses": Responses(),
    "/v1/messages": Messages(),
}
OWN_PREFIXES = (
    *("memory", "memories", "keys", "ping", "entities", "event", "events"),
    *("batch", "exports", "feedback", "summary"),
)
"""What follows `/v1/` in our routes and mem0's, served or not. It must not go to a provider."""
_AZURE_PREFIXES = ("/openai", "/openai/v1", "/openai/deployments/{name}", "/v1/deployments/{name}")
"""What Azure's clients put in the place of `/v1`."""
_LARGE_BODIES = (
    *DIALECTS,
    "/v1/files",
    "/v1/uploads",
    "/v1/audio",
    "/v1/images",
    "/v1/deployments/",
    "/openai/",
)
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


def install(server: Server) -> None:
    """Add the proxy. It ends in a catch-all, so it goes after the other parts under `/v1`."""
    proxy = _Proxy(server)
    server.lifespans.append(proxy.running)
    server.body_limits.update(dict.fromkeys(_LARGE_BODIES, server.config.limits.proxy_body_bytes))
    for path, dialect in DIALECTS.items():
        for prefix in ("/v1", *_AZURE_PREFIXES * (dialect.provider == "openai")):
            server.add_route(
                prefix + path.removeprefix("/v1"), partial(proxy.converse, dialect), "POST"
            )
    for path in ("/v1/{path:path}", "/openai/{path:path}") if server.config.upstreams else ():
        server.app.routes.append(_CatchAll(path, proxy.pass_through, methods=_METHODS))


class _CatchAll(NamedRoute):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        if found.get("path_params", {}).get("path", "").partition("/")[0] in OWN_PREFIXES:
            return Match.NONE, {}
        return match, found


class _Proxy:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._workers: WeakValueDictionary[str, Workers] = WeakValueDictionary()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with open_session() as self._session:
            yield
        for workers in list(self._workers.values()):
            await workers.close()

    async def converse(self, dialect: Dialect, request: Request) -> Response:
        query = controls.stripped_query(request.scope["query_string"].decode("latin-1"))
        access, call = await self._admit(request, dialect.provider, query)
        began = time.monotonic()  # Not before, as a slow client is no sign of load.
        workers = self._workers.setdefault(access.key.vault, Workers())
        read = await run_in_threadpool(self._read, request, dialect, call.content, access, workers)
        if read is None:
            return Relay(call, {"x-memory-recall": "unreadable"})
        body, exchange = read
        is_shed = partial(self._server.gate.vaults.load.sheds_late, access.key.vault, began)
        await exchange.prepare(self._server.config.settings.recall_timeout_s, is_shed)
        return MemoryRelay(call, exchange, dialect, body)

    async def pass_through(self, request: Request) -> Response:
        if request.headers.get("upgrade", "").lower() == "websocket":
            # On this status Codex falls back to HTTP at once, and on any other it tries again.
            return refusal(426, "no_such_route", "The proxy serves no WebSocket. Use plain HTTP.")
        path = request.path_params["path"]
        is_anthropic = "anthropic-version" in request.headers or path.startswith("messages")
        query = request.scope["query_string"].decode("latin-1")
        _, call = await self._admit(request, "anthropic" if is_anthropic else "openai", query)
        return Relay(call)

    async def _admit(self, request: Request, provider: Provider, query: str) -> tuple[Access, Call]:
        began = time.perf_counter()
        access = await self._server.access(request, SOURCE, our_key(request.headers))
        if (upstream := self._server.config.upstreams.get(provider)) is None:
            raise NotFoundError(
                f"This server has no such provider. Start it with --{provider}-upstream URL."
            )
        target = Target(request, provider, upstream, query)
        return access, Call(self._session, target, await request.body(), began)

    def _read(
        self, request: Request, dialect: Dialect, content: bytes, access: Access, workers: Workers
    ) -> tuple[Json, Exchange] | None:
        """A request's body and its exchange; None if it is not JSON. A long one takes a while."""
        if (body := parse(content)) is None:
            return None
        asked = controls.read(request, dialect, body, access)
        conversation = Conversation(dialect, controls.stripped_body(dialect, body))
        assert isinstance(access.vault, ServedVault), "A local server has no proxy."
        return body, Exchange(access.vault, conversation, asked, workers)
