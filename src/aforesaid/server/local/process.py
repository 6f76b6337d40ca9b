"""The life of the local server: listen, publish the address, keep house, and leave when idle."""

import contextlib
import os
import re
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from aforesaid.agents.link import address
from aforesaid.agents.link.address import Address
from aforesaid.api import syncing
from aforesaid.api.vault import Vault
from aforesaid.embed import Embedders
from aforesaid.home import ballast, failures, paths, staging
from aforesaid.home.settings import Settings
from aforesaid.server.local.app import LocalApp
from aforesaid.server.local.calls import Calls, open_for_serving
from aforesaid.values import locations
from aforesaid.values.errors import AforesaidError

_ROUND_S = 0.5  # How soon a spooled turn or a changed setting is noticed.
_SYNC_S = 15  # Sooner than one changes desks, for two small requests a time.
_MODEL_WAIT_S = 10.0  # Enough to load it. During a download we serve by keywords.
_MAX_SOCKET_PATH_BYTES = 100  # The kernel's limit is 104 on macOS and 108 on Linux.


def serve(*, on_ready: Callable[[], None]) -> None:
    """Run the server. The caller holds its lock."""
    settings = Settings.load()
    with (
        open_for_serving(settings) as vault,
        contextlib.closing(Calls(settings, vault)) as calls,
        _private_socket() as private,
        socket.create_server(("127.0.0.1", 0)) as loopback,
    ):
        ours = Address(
            home=os.path.realpath(paths.home()),
            instance=secrets.token_hex(16),
            key=_owner_key(),
            pid=str(os.getpid()),
            port=str(loopback.getsockname()[1]),
            release=address.release(),
            socket=private.getsockname(),
        )
        if settings.sync:
            threading.Thread(target=_keep_in_step, args=(vault, settings.sync), daemon=True).start()
        _load_model(settings, vault)
        _Server(settings, vault, calls, ours).run([private, loopback], on_ready)


class _Uvicorn(uvicorn.Server):
    """Withdraws its address before it stops listening, so that no hook takes that for a crash."""

    def __init__(self, app: LocalApp, ours: Address) -> None:
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="warning",
            loop="asyncio",  # It carries no streams, so uvloop would only add to its size.
            timeout_graceful_shutdown=3,
            timeout_keep_alive=75,  # Past the time for which clients reuse an idle connection.
            ws="none",
        )
        super().__init__(config)
        self._address = ours

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        address.withdraw(self._address)
        await super().shutdown(sockets)


class _Server:
    """Uvicorn, and a thread that keeps house beside it."""

    def __init__(self, settings: Settings, vault: Vault, calls: Calls, ours: Address) -> None:
        self._settings, self._vault, self._calls, self._address = settings, vault, calls, ours
        self._vault_file = _file_identity(settings.location)
        self._app = LocalApp(vault, calls, ours)
        self._uvicorn = _Uvicorn(self._app, ours)

    def run(self, listeners: list[socket.socket], on_ready: Callable[[], None]) -> None:
        # Uvicorn raises the signal again once it has shut down, and we have yet to close the vault.
        signal.signal(signal.SIGTERM, lambda *_: self._leave())
        threading.Thread(target=self._maintain, args=(on_ready,), daemon=True).start()
        try:
            self._uvicorn.run(listeners)
        finally:
            address.withdraw(self._address)

    def _leave(self) -> None:
        self._uvicorn.should_exit = True

    def _maintain(self, on_ready: Callable[[], None]) -> None:
        try:
            while not self._uvicorn.started:
                time.sleep(0.01)
            self._app.note_use()  # A slow start is not idleness.
            ballast.refill(self._settings.home)
            address.publish(self._address)
            on_ready()
            while not self._uvicorn.should_exit and self._is_current() and self._has_work():
                self._calls.drain()
                ballast.refill(self._settings.home)
                time.sleep(_ROUND_S)
        except (AforesaidError, OSError) as error:
            failures.record("local server", error)
        finally:
            self._leave()

    def _is_current(self) -> bool:
        """Whether its home folder, own files, settings and vault's file are as it found them."""
        return (
            self._address.is_published
            and self._address.is_installed
            and Settings.load() == self._settings
            and _file_identity(self._settings.location) == self._vault_file
        )

    def _has_work(self) -> bool:
        if self._app.idle_s < self._settings.idle_exit_s:
            return True
        if not _embeds(self._settings):
            return False
        status = self._vault.admin.status()
        self._app.note_use()  # Counting is slow in a large vault, so it is not done every round.
        is_stuck = status.index.degraded or status.background_failure
        return not is_stuck and status.index.embedded < status.index.passages


def _keep_in_step(vault: Vault, other: str) -> None:
    while True:
        with contextlib.suppress(Exception):  # The vault keeps the reason, for `status`.
            syncing.sync(vault, other, create=False)
        time.sleep(_SYNC_S)


def _embeds(settings: Settings) -> bool:
    return settings.embedding != "off" and not locations.is_server(settings.location)


def _load_model(settings: Settings, vault: Vault) -> None:
    def load() -> None:
        try:
            Embedders(settings).load(vault.admin.status().index.model)
        except AforesaidError as error:
            failures.record("model", f"Recall uses keywords alone. {error}")
            return
        # Reading a large vault's vectors takes longer than a hook waits, so it is done here. The
        # session does not exist, and a search that finds nothing is not audited.
        with contextlib.suppress(AforesaidError):
            vault.search("warm", session=secrets.token_hex(16))

    if _embeds(settings):
        loading = threading.Thread(target=load, daemon=True)
        loading.start()
        loading.join(_MODEL_WAIT_S)


def _file_identity(location: str) -> int | None:
    try:
        return os.stat(os.path.expanduser(location)).st_ino
    except OSError:
        return None


@contextlib.contextmanager
def _private_socket() -> Iterator[socket.socket]:
    with contextlib.ExitStack() as cleanup:
        path = Path(address.run_path("socket"))
        if len(os.fsencode(path)) > _MAX_SOCKET_PATH_BYTES:
            folder = tempfile.TemporaryDirectory(prefix="aforesaid-", dir="/tmp")
            path = Path(cleanup.enter_context(folder), "socket")
        path.unlink(missing_ok=True)
        listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        yield listener


def _owner_key() -> str:
    """The key to the default vault. It outlives a server, as its clients do."""
    file = Path(address.run_path("key"))
    if not file.exists() or not re.fullmatch(rb"mk_[\w-]{43}", file.read_bytes()):
        staging.write(file, f"mk_{secrets.token_urlsafe(32)}".encode())
    return file.read_text()
