"""One record for each request, and the last catch. No key, query or text goes into either."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from starlette.routing import Match, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aforesaid.home import failures
from aforesaid.server.responses import refusal

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_CLIENT_LEFT = 499  # nginx's status for it.

log = logging.getLogger("aforesaid.server")


@dataclass(frozen=True, slots=True, kw_only=True)
class Served:
    """A request that has ended."""

    method: str
    route: str
    """The pattern that matched, and not the path, which is the caller's text."""
    status: int
    seconds: float
    key_id: str | None


class NamedRoute(Route):
    """A plain route that says that it matched, as FastAPI's own do, for the log and the metrics."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        return match, {**found, "route": self}


class Journal:
    """Logs each request, tells the observers, and answers 500 for a fault that nothing caught."""

    def __init__(self, app: ASGIApp, observers: Sequence[Callable[[Served], None]]) -> None:
        self._app, self._observers = app, observers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), None
        state = scope.setdefault("state", {})

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        except Exception as error:  # noqa: BLE001 - a traceback's message may quote a memory
            log.error("A request failed: %s", failures.describe(error))
            if status is None:
                answer = refusal(500, "internal", "The server failed. Its log says where.")
                await answer(scope, receive, noting_status)
        finally:
            served = Served(
                method=scope["method"] if scope["method"] in _METHODS else "OTHER",
                route=getattr(scope.get("route"), "path", "unrouted"),
                status=status or _CLIENT_LEFT,
                seconds=round(time.perf_counter() - began, 4),
                key_id=state.get("key_id"),
            )
            log.info("request", extra={"fields": asdict(served)})
            for observe in self._observers:
                observe(served)
