"""The application of `aforesaid serve`, with the two routes that hooks use in front of it."""

import hmac
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from aforesaid.agents.link import wire
from aforesaid.agents.link.address import Address
from aforesaid.api.vault import Vault, settings_of
from aforesaid.server.app import create_app
from aforesaid.server.config import Config, Local
from aforesaid.server.local.calls import Calls


class LocalApp:
    """An ASGI application that also knows how long it has been idle.

    Hooks are served over the private socket only, and skip the shared middleware: its limits are
    for strangers, and its time would be added to every prompt.
    """

    def __init__(self, vault: Vault, calls: Calls, address: Address) -> None:
        self._app = create_app(
            Config(settings=settings_of(vault), local=Local(vault=vault, key=address.key))
        )
        self._calls = calls
        self._address = address
        self._open_requests = 0
        self._used_at = time.monotonic()

    @property
    def idle_s(self) -> float:
        """The time since it was last of use."""
        return 0.0 if self._open_requests else time.monotonic() - self._used_at

    def note_use(self) -> None:
        """Start the idle time anew."""
        self._used_at = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_private = (scope.get("server") or (None, None))[1] is None  # A socket has no port.
        if is_private and scope["path"] == wire.IDENTITY_PATH:
            await Response(self._address.instance)(scope, receive, send)
            return
        is_hook = is_private and scope["path"] == wire.HOOK_PATH
        self._open_requests += 1
        try:
            await (self._serve_hook if is_hook else self._app)(scope, receive, send)
        finally:
            self._open_requests -= 1
            self.note_use()

    async def _serve_hook(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        given = request.headers.get("authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {self._address.key}".encode()):
            await Response(status_code=401)(scope, receive, send)
            return
        try:
            packed = await request.body()
        except ClientDisconnect:
            return  # The hook has given up, and spools the turn itself.
        reply = await run_in_threadpool(self._calls.answer, packed)
        await Response(reply, status_code=500 if reply is None else 200)(scope, receive, send)
