"""Debian's Chromium under Playwright, kept off the network."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 375, "height": 740}

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        with closing(launched):
            yield launched


def sign_in_link(server, key):
    """What `aforesaid ui` would print for this key."""
    with server.http(key) as http:
        return server.url + http.post("/ui/links").raise_for_status().json()["path"]
