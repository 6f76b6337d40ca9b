"""`aforesaid ui`."""

import contextlib
import json
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from dataclasses import replace

import click

from aforesaid.agents.link import control, wire
from aforesaid.cli.display import hint
from aforesaid.cli.options import open_vault, read_settings, require_vault, vault_option
from aforesaid.cli.output import say
from aforesaid.home.settings import Settings
from aforesaid.values import locations

_LINKS_PATH = "/ui/links"


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@vault_option
def ui(no_browser: bool, location: str | None) -> None:
    """Open the web page, where you can see and correct what is remembered.

    The link signs you in. It works once, within two minutes. For a file or database other than
    your usual vault, the command serves the page itself until you press Ctrl-C.
    """
    if location is not None:
        require_vault(location)
    settings = read_settings()
    where = location or settings.location
    if locations.is_server(where):
        _show(_remote_link(where, settings.key_for(where)), no_browser)
    elif location or os.environ.get("AFORESAID_VAULT"):
        with _own_server(replace(settings, embedding="background"), where) as (link, server):
            _show(link, no_browser)
            hint("Serving this vault until you press Ctrl-C.")
            with contextlib.suppress(KeyboardInterrupt):
                server.join()
    else:
        _show(_local_link(), no_browser)


def _show(link: str, no_browser: bool) -> None:
    say(link)
    if no_browser or not _has_desktop() or not webbrowser.open(link):
        hint("Open this link within two minutes. It works once.")


def _has_desktop() -> bool:
    """Without one, a browser in the terminal would take the screen and spend the link."""
    names = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


def _local_link() -> str:
    address = control.ensure()
    with wire.Connection(address, timeout_s=60) as connection:
        return f"{address.url}{json.loads(connection.post(_LINKS_PATH, b''))['path']}"


def _remote_link(url: str, key: str) -> str:
    from aforesaid.api.remote.connection import Connection

    with contextlib.closing(Connection(url, key, transport=None, timeout_s=60)) as connection:
        answer = b"".join(connection.chunks(connection.send("POST", _LINKS_PATH, {})))
        return f"{connection.url}{json.loads(answer)['path']}"


@contextlib.contextmanager
def _own_server(settings: Settings, location: str) -> Iterator[tuple[str, threading.Thread]]:
    """Serve a vault on loopback, and give a link to it and the thread that serves."""
    import uvicorn

    from aforesaid.server.app import create_app
    from aforesaid.server.config import Config, Local

    key = secrets.token_urlsafe(32)
    with (
        open_vault(location, settings=settings) as vault,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        app = create_app(Config(settings=settings, local=Local(vault=vault, key=key)))
        server = uvicorn.Server(
            uvicorn.Config(app, access_log=False, log_level="warning", timeout_graceful_shutdown=3)
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield _remote_link(url, key), thread
        finally:
            server.should_exit = True
            thread.join()
