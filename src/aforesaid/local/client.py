"""The default vault by way of the local server, so that one loaded model serves every process."""

import httpx

from aforesaid.client import RemoteVault
from aforesaid.local import control
from aforesaid.vault import Vault

_URL = "http://localhost"


def open_vault(*, surface: str) -> Vault:
    """The default vault, through a server that is started now and again whenever it has left.

    Raises `UnavailableError` if none can be started.
    """
    return RemoteVault(_URL, key=control.ensure().key, surface=surface, transport=_Transport())


class _Transport(httpx.BaseTransport):
    """Finds the server afresh for each request, which also proves who answers."""

    def __init__(self) -> None:
        self._by_socket: dict[str, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        server = control.ensure()
        if server.socket not in self._by_socket:
            self._by_socket[server.socket] = httpx.HTTPTransport(uds=server.socket)
        request.headers["Authorization"] = f"Bearer {server.key}"
        return self._by_socket[server.socket].handle_request(request)

    def close(self) -> None:
        for transport in self._by_socket.values():
            transport.close()
