"""A real server on a free loopback port, in a thread of the test's process."""

import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx
import uvicorn

from aforesaid.home.settings import Settings
from aforesaid.server.app import create_app
from aforesaid.server.catalogue import Catalogue
from aforesaid.server.config import Config
from aforesaid.server.frame import Server
from tests.support.machine import free_port, wait_until


@dataclass
class Running:
    url: str
    port: int
    server: Server

    @property
    def catalogue(self) -> Catalogue:
        return self.server.gate.catalogue

    def key(self, vault="default", **options):
        """A new key. The options are those of `Catalogue.create_key`."""
        return self.catalogue.create_key(vault=vault, **options)[0]

    def vault(self, name="default"):
        """The server's own open vault, to seed or inspect. Do not close it."""
        return self.server.gate.vaults.get(name)

    def settle(self, name="default"):
        """Wait until all that a vault holds is embedded."""
        admin = self.vault(name).admin
        wait_until(lambda: (index := admin.status().index).embedded == index.passages)

    def http(self, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, **options
        )


@contextmanager
def running_server(home, *, port=None, parts=(), embedding="background", **config):
    """Serve from a home folder. Enter it again with the same folder and port for a restart.

    `config` holds fields of `Config`; one that is callable, bar `clock`, is given the URL first.
    """
    port = port or free_port()
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{port}"
    config = {k: v(url) if callable(v) and k != "clock" else v for k, v in config.items()}
    config.setdefault("settings", Settings(home=home, embedding=embedding))
    frames = []
    with closing(listener):
        app = create_app(Config(**config), [frames.append, *parts])
        process = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=5,
                timeout_keep_alive=600,  # Or a client may reuse a connection just as it closes.
            )
        )
        thread = threading.Thread(target=process.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: process.started or not thread.is_alive())
            assert process.started, "The server did not start."
            yield Running(url, port, frames[0])
        finally:
            process.should_exit = True
            thread.join()
