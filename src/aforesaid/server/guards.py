"""What every request must pass before a route sees it. Nothing here buffers a stream."""

import ipaddress
from collections.abc import Mapping
from itertools import accumulate
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aforesaid.api.remote.codes import RateLimitError
from aforesaid.server.config import Config
from aforesaid.server.rates import RateLimit
from aforesaid.server.responses import error_response, refusal
from aforesaid.values.errors import TooLargeError

_NOT_BRACKETS = bytes(set(range(256)).difference(b"[]{}"))
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # Space, and byte-order marks.
_SILENT = "The rest of the request did not come. Send it again."
_CLOSE = {"Connection": "close"}


class CallerGuard:
    """Refuses a foreign `Host` or `Origin`, and an address that calls too often.

    A page can point a name of its own at this server, but not an address: so names must be listed.
    """

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        self._loopback_only = config.local is not None
        per_minute = config.limits.address_requests_per_minute
        self._rate = RateLimit(per_minute, "address", folder=config.shared_folder)
        public = [config.public_url] if config.public_url else []
        self._names = {"localhost", *(_host_name(host) for host in config.allowed_hosts)}
        self._names.update(urlsplit(url).hostname or "" for url in public)
        self._names.discard("")
        self._origins = {origin_of(url) for url in (*public, *config.allowed_origins)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (refused or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        try:
            self._rate.spend((scope.get("client") or [""])[0])
        except RateLimitError as error:
            return error_response(error)
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(_host_name(host)):
            advice = "Start it with --public-url or --allow-host to add one."
            return refusal(421, "access_denied", f"This server has no such host name. {advice}")
        allowed = (f"http://{host}", f"https://{host}", *self._origins)
        if origin is None or origin.lower() in allowed:
            return None
        advice = "Start it with --allow-origin to add one."
        return refusal(403, "access_denied", f"Other sites may not call this server. {advice}")

    def _is_ours(self, name: str) -> bool:
        if name in self._names or "*" in self._names:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or not self._loopback_only
        except ValueError:
            return False


def origin_of(url: str) -> str:
    """The scheme, host and port of a URL, as a browser sends them."""
    parts = urlsplit(url.lower())
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


class BodyGuard:
    """Refuses a body that is too large, too deeply nested or gone silent, as soon as that shows."""

    def __init__(self, app: ASGIApp, config: Config, larger: Mapping[str, int]) -> None:
        self._app, self._limits, self._larger = app, config.limits, larger

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limits = (size for prefix, size in self._larger.items() if scope["path"].startswith(prefix))
        body = _Body(max(limits, default=self._limits.body_bytes), self._limits.nesting)
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and (error := body.check_size(int(declared))):
            return await error_response(error)(scope, receive, send)
        started = refused = is_whole = False

        async def checked_receive() -> Message:
            nonlocal refused, is_whole
            if not refused:
                answer = None
                with anyio.move_on_after(None if is_whole else self._limits.silence_s):
                    message = await receive()
                    is_whole = not message.get("more_body")
                    if not (error := body.check(message.get("body", b""))):
                        return message
                    answer = error_response(error)
                refused = True
                if not started:
                    await (answer or refusal(408, "unavailable", _SILENT, _CLOSE))(
                        scope, receive, send
                    )
            return {"type": "http.disconnect"}

        async def send_unless_refused(message: Message) -> None:
            nonlocal started
            if not refused:
                started = True
                await send(message)

        try:
            await self._app(scope, checked_receive, send_unless_refused)
        except ClientDisconnect:
            return None


class _Body:
    """Measures a body chunk by chunk. Nesting counts if it starts as JSON, whatever its type."""

    def __init__(self, max_bytes: int, max_depth: int) -> None:
        self._max_bytes, self._max_depth = max_bytes, max_depth
        self._size = self._depth = 0
        self._start = self._escape = b""
        self._in_string = False

    def check_size(self, size: int) -> TooLargeError | None:
        if size <= self._max_bytes:
            return None
        return TooLargeError(f"The request is over the limit of {self._max_bytes:,} bytes.")

    def check(self, chunk: bytes) -> TooLargeError | None:
        self._size += len(chunk)
        self._start = self._start or chunk.lstrip(_BEFORE_JSON)[:1]
        if self._start in (b"{", b"[") and self._deepest(chunk) > self._max_depth:
            return TooLargeError(f"The request is nested more than {self._max_depth} deep.")
        return self.check_size(self._size)

    def _deepest(self, chunk: bytes) -> int:
        chunk = (self._escape + chunk).replace(b"\\\\", b"")
        self._escape = b"\\" if chunk.endswith(b"\\") else b""
        pieces = chunk.replace(b'\\"', b"").split(b'"')
        brackets = b"".join(pieces[self._in_string :: 2]).translate(None, _NOT_BRACKETS)
        self._in_string ^= len(pieces) % 2 == 0
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        self._depth = depths[-1]
        return max(depths)
