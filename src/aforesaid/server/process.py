"""The process of `aforesaid serve`: its socket, its log and its end."""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from aforesaid.embed import Embedders
from aforesaid.home import failures, staging
from aforesaid.home.settings import Settings
from aforesaid.server import supervisor
from aforesaid.server.app import create_app
from aforesaid.server.catalogue import DEFAULT_VAULT, Catalogue
from aforesaid.server.config import Config
from aforesaid.values import locations
from aforesaid.values.errors import UnavailableError

_GRACE_S = 25
"""How long requests may go on after a signal. Orchestrators commonly wait 30 seconds."""
_SWITCH_INTERVAL_S = 0.001
"""How long a recall may keep the event loop from the interpreter. Python's own is 5 ms."""
_KEEP_ALIVE_S = 75  # Longer than clients and load balancers keep theirs, so that they close first.
_FILES_PER_VAULT = 11  # A file and a log for each of five connections, and their shared index.
_MACOS_MAX_FILES = 10_240  # What it grants, while it calls the hard limit unlimited.

log = logging.getLogger("aforesaid.server")


class JsonLines(logging.Formatter):
    """One JSON object a line. Of an exception it keeps only what is safe to log."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = failures.describe(error)
        return json.dumps(entry)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket, and its URL."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, UnicodeError) as error:
        raise UnavailableError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = f"[{host}]" if family == socket.AF_INET6 else host
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def serve(
    config: Config, listener: socket.socket, url: str, log_level: str, workers: int = 1
) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in hand and close the vaults."""
    _start_log(log_level)
    _check_storage(config)
    config = _within_file_limit(config)
    if workers == 1:
        _work(config, listener, url, log_level)
    else:
        with staging.folder_in(Path(tempfile.gettempdir())) as folder:
            work = partial(_work, replace(config, shared_folder=folder), listener, url, log_level)
            supervisor.run(work, workers, folder, listener.close)
    log.info("stopped")


def _start_log(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    # Libraries stay at warnings: below that they log URLs and bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("aforesaid").setLevel(level.upper())


def _work(config: Config, listener: socket.socket, url: str, log_level: str) -> None:
    _start_log(log_level)
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(config),
            http=_Protocol,
            ws="none",  # An upgrade then reaches the proxy, which declines it.
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_GRACE_S,
        )
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        # Uvicorn raises a signal again once it has shut down. This makes that a normal exit.
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    if config.settings.embedding != "off":
        threading.Thread(target=_load_model, args=(config.settings,), daemon=True).start()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    gc.freeze()  # Else each full collection walks all that was imported, and every stream waits.
    log.info("listening", extra={"fields": {"url": url, "pid": os.getpid()}})
    server.run([listener])
    if not server.started:
        raise UnavailableError("The server could not start. The lines above say why.")


class _Protocol(H11Protocol):
    """Closes a connection that goes silent ahead of a request, as uvicorn does only after one."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_a_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._expect_a_request()

    def _expect_a_request(self) -> None:
        if not self.timeout_keep_alive_task and (not self.cycle or self.cycle.response_complete):
            close = self.timeout_keep_alive_handler
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, close)


def _within_file_limit(config: Config) -> Config:
    """Raise the limit on open files as far as is allowed, and leave half of it to connections."""
    if sys.platform == "win32":
        return config
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, _MACOS_MAX_FILES):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            soft = max(soft, wanted)
    most = max(1, soft // 2 // _FILES_PER_VAULT)
    has_files = locations.is_file(config.location or config.settings.location)
    if not has_files or most >= config.limits.open_vaults:
        return config
    log.warning("With a limit of %d open files, %d vaults are held open.", soft, most)
    return replace(config, limits=replace(config.limits, open_vaults=most))


def _check_storage(config: Config) -> None:
    """Fail now if the default vault cannot be used, and not at the first request."""
    with closing(Catalogue(config.settings, config.location)) as catalogue:
        catalogue.open_database(DEFAULT_VAULT).close()
        if not catalogue.keys(limit=1):
            log.warning("There is no key yet. Make one with `aforesaid key create`.")


def _load_model(settings: Settings) -> None:
    try:
        Embedders(settings).load()
    except UnavailableError as error:
        log.warning("Recall uses keywords until the model loads: %s", error)
