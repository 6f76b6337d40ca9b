"""The life of the local server: listen, publish the address, keep house, and leave when idle."""

import contextlib
import os
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from aforesaid import failures, paths
from aforesaid.embed import Embedders
from aforesaid.errors import AforesaidError
from aforesaid.local import address
from aforesaid.local.address import Address
from aforesaid.local.app import LocalApp
from aforesaid.local.calls import Calls, open_for_serving
from aforesaid.settings import Settings
from aforesaid.vault import Vault

_ROUND_S = 0.5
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
        if settings.embedding != "off" and not settings.location.startswith(("http:", "https:")):
            loading = threading.Thread(target=_load_model, args=(settings, vault), daemon=True)
            loading.start()
            loading.join(_MODEL_WAIT_S)
        app = LocalApp(vault, calls, ours)
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", timeout_graceful_shutdown=3, ws="none"
        )
        server = uvicorn.Server(config)

        def keep_house() -> None:
            try:
                while not server.started:
                    time.sleep(0.01)
                address.publish(ours)
                on_ready()
                while not server.should_exit and _is_wanted(settings, ours, app, vault):
                    calls.drain()
                    time.sleep(_ROUND_S)
            finally:
                server.should_exit = True

        def withdraw() -> None:
            if _is_published(ours):
                Path(address.run_path("address")).unlink(missing_ok=True)

        # Uvicorn raises the signal again once it has shut down, and we have yet to close the vault.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        threading.Thread(target=keep_house, name="housekeeping", daemon=True).start()
        try:
            server.run([private, loopback])
        finally:
            withdraw()


def _load_model(settings: Settings, vault: Vault) -> None:
    try:
        Embedders(settings).load(vault.admin.status().index.model)
    except AforesaidError as error:
        failures.record("model", f"Recall uses keywords alone. {error}")


def _is_wanted(settings: Settings, ours: Address, app: LocalApp, vault: Vault) -> bool:
    """False once its home folder is gone, its settings have changed or it has nothing to do."""
    try:
        if not _is_published(ours) or Settings.load() != settings:
            return False
        if app.idle_s < settings.idle_exit_s:
            return True
        status = vault.admin.status()
        app.note_use()  # If it is to stay for the embedding, it need not count again so soon.
    except AforesaidError:
        return False  # Whoever needs a server next meets the same error, and records it.
    is_stuck = settings.embedding == "off" or status.index.degraded or status.background_failure
    return not is_stuck and status.index.embedded < status.index.passages


def _is_published(ours: Address) -> bool:
    published = address.read()
    return published is not None and published.instance == ours.instance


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
    if not file.exists() or not file.read_text().startswith("mk_"):
        staged = file.with_suffix(".new")
        staged.write_text(f"mk_{secrets.token_urlsafe(32)}")
        staged.replace(file)
    return file.read_text()
