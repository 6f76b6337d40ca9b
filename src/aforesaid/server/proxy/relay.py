"""Carrying one request to a provider, and its response back as it arrives."""

import time
from dataclasses import dataclass

import aiohttp
import anyio
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from aforesaid.home import failures
from aforesaid.server.proxy.conversation import encode
from aforesaid.server.proxy.dialect import Dialect, Json, Reader
from aforesaid.server.proxy.exchange import SOURCE, Exchange
from aforesaid.server.proxy.upstream import Target, returned_headers
from aforesaid.server.responses import refusal

_FAULTS = (aiohttp.ClientError, TimeoutError)


@dataclass(frozen=True, slots=True)
class Call:
    """A request on its way out."""

    session: aiohttp.ClientSession
    target: Target
    content: bytes
    """The body as it came."""
    began: float


class Relay(Response):
    """Passes a request and its response through untouched. A client that leaves ends both."""

    def __init__(self, call: Call, report: dict[str, str] | None = None) -> None:
        super().__init__()
        self._call, self._report = call, report or {}
        self._complaint = b""
        """The body of a refusal, where `_open` has read it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with anyio.create_task_group() as group:

            async def watch() -> None:
                while (await receive())["type"] != "http.disconnect":
                    pass
                group.cancel_scope.cancel()

            group.start_soon(watch)
            try:
                await self._relay(scope, receive, send)
            finally:
                await self._ended()
            group.cancel_scope.cancel()

    async def _relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        sent = time.perf_counter()
        try:
            response = await self._open()
        except _FAULTS as error:
            status = 504 if isinstance(error, TimeoutError) else 502
            answer = refusal(status, "unavailable", _noted("cannot be reached", error))
            return await answer(scope, receive, send)
        try:
            headers = returned_headers(response) + self._own_headers(sent)
            start = {"type": "http.response.start", "status": response.status}
            await send(start | {"headers": headers})
            if self._complaint:
                await send(
                    {"type": "http.response.body", "body": self._complaint, "more_body": True}
                )
            # All that has arrived comes as one chunk, so a server that falls behind catches up.
            async for chunk in response.content.iter_any():
                await self._passing(chunk)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await self._passing(None)
            await send({"type": "http.response.body"})
        except _FAULTS as error:
            # Left unfinished, the connection is cut, so the client too knows that it broke off.
            _noted("broke off its reply", error)
        finally:
            response.release()  # This hangs up, unless the body has ended.

    async def _open(self) -> aiohttp.ClientResponse:
        return await self._send(self._call.content)

    async def _passing(self, chunk: bytes | None) -> None:
        """See a chunk before the client does; None is the end of the response."""

    async def _ended(self) -> None:
        """Called last, however the call ended."""

    async def _send(self, content: bytes) -> aiohttp.ClientResponse:
        return await self._call.target.send(self._call.session, content)

    def _own_headers(self, sent: float) -> list[tuple[bytes, bytes]]:
        now, began = time.perf_counter(), self._call.began
        spans = {
            "x-mr-processing-ms": sent - began,
            "x-provider-response-ms": now - sent,
            "x-total-ms": now - began,
        }
        headers = self._report | {name: f"{span * 1000:.0f}" for name, span in spans.items()}
        return [(k.encode(), v.strip().encode()) for k, v in headers.items() if v.isprintable()]


class MemoryRelay(Relay):
    """Sends the request with its blocks, and reads the reply on its way through.

    The chunk that ends a reply waits for the capture, so that a client's next request finds it.
    """

    def __init__(self, call: Call, exchange: Exchange, dialect: Dialect, original: Json) -> None:
        super().__init__(call, exchange.report)
        self._exchange, self._dialect, self._original = exchange, dialect, original
        self._reader: Reader | None = None
        self._finished = False

    async def _open(self) -> aiohttp.ClientResponse:
        response = await self._send(self._content())
        complaint = await response.read() if response.status == 400 else b""
        # Blocks can be lost without trace, as when an older backup is restored.
        if b"signature" in complaint and self._exchange.drop_thinking():
            self._report = self._exchange.report
            response = await self._send(self._content())
        else:
            self._complaint = complaint
        if response.status < 300:
            streamed = "event-stream" in response.headers.get("content-type", "").lower()
            self._reader = self._dialect.reader(streamed=streamed)
        return response

    async def _passing(self, chunk: bytes | None) -> None:
        if self._reader is None or self._finished:
            return
        if chunk is None:
            self._reader.finish()
        else:
            self._reader.feed(chunk)
        if chunk is None or self._reader.ending:
            await self._ended()

    async def _ended(self) -> None:
        if not self._finished:
            self._finished = True
            if self._reader is None:
                await self._exchange.abandon()
            else:
                await self._exchange.finish(self._reader.reply())

    def _content(self) -> bytes:
        body = self._exchange.body()
        return self._call.content if body is self._original else encode(body)


def _noted(what: str, error: Exception) -> str:
    """The error's own words are left out, as they may hold the provider's address or key."""
    message = f"The model provider {what} ({type(error).__name__})."
    failures.record(f"{SOURCE} upstream", message)
    return message
