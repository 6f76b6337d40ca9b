"""The application: a frame, and the parts that are installed in it."""

from collections.abc import Callable, Iterable
from importlib import import_module

from fastapi import FastAPI

from aforesaid.server.config import Config
from aforesaid.server.frame import Server

# Modules of this package with an `install(server)`, in the order in which their routes are tried.
# A local server imports only its own, so that it starts quickly and stays small.
_LOCAL_PARTS = [
    "health",
    "rest",
    "web",
]
_PARTS = [
    *_LOCAL_PARTS,
    "keys",
    "sync",
    "memoryrouter",
    "mem0",
    "metrics",
    "openapi",
    "mcp.http",
    "oauth.routes",
    "proxy",  # It ends in a catch-all for /v1.
]


def create_app(config: Config, parts: Iterable[Callable[[Server], None]] = ()) -> FastAPI:
    """The ASGI application, with the routes of any further `parts` ahead of its own."""
    server = Server(config)
    for install in parts:
        install(server)
    for name in _LOCAL_PARTS if config.local else _PARTS:
        import_module(f"aforesaid.server.{name}").install(server)
    return server.app
