"""The process of `aforesaid serve`: its socket, its log and its end."""

import gc
import json
import logging
import signal
import socket
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime

import uvicorn

from aforesaid.embed import Embedders
from aforesaid.home import failures
from aforesaid.home.settings import Settings
from aforesaid.server.app import create_app
from aforesaid.server.catalogue import DEFAULT_VAULT, Catalogue
from aforesaid.server.config import Config
from aforesaid.values.errors import UnavailableError

_GRACE_S = 25
"""How long requests may go on after a signal. Orchestrators commonly wait 30 seconds."""
_SWITCH_INTERVAL_S = 0.001
"""How long a recall may keep the event loop from the interpreter. Python's own is 5 ms."""
_KEEP_ALIVE_S = 75  # Longer than clients and load balancers keep theirs, so that they close first.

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


def serve(config: Config, listener: socket.socket, url: str, log_level: str) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in hand and close the vaults."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    # Libraries stay at warnings: below that they log URLs and bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("aforesaid").setLevel(log_level.upper())
    _check_storage(config)
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(config),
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
    log.info("listening", extra={"fields": {"url": url}})
    server.run([listener])
    if not server.started:
        raise UnavailableError("The server could not start. The lines above say why.")
    log.info("stopped")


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
