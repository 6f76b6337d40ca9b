"""The default vault by way of the local server, so that one loaded model serves every process."""

import secrets

import httpx

from aforesaid.agents.link import control
from aforesaid.api.remote.client import RemoteVault
from aforesaid.api.vault import Vault

_URL = "http://localhost"


def open_vault(*, surface: str) -> Vault:
    """The default vault, through a server that is started now and again whenever it has left.

    Raises `UnavailableError` if none can be started.
    """
    return RemoteVault(_URL, key=control.ensure().key, surface=surface, transport=_Transport())


def troubles() -> tuple[str | None, str | None]:
    """Why the server recalls by keywords alone, and why its background work fails, if they do."""
    with open_vault(surface="cli") as vault:
        status = vault.admin.status()
        # Only a search tells of a model that is still on its way. This one finds nothing to audit.
        degraded = (
            status.index.degraded or vault.search("a model", session=secrets.token_hex()).degraded
        )
    return degraded, status.background_failure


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
