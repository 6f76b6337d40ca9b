from contextlib import contextmanager
from uuid import uuid4

import pytest

from aforesaid.home.settings import Settings
from aforesaid.server.config import Upstream
from tests.support.machine import wait_until
from tests.support.provider import Provider
from tests.support.server import running_server


class Site:
    """One vault of a running server, with a key to it."""

    def __init__(self, server, name="default"):
        self.server, self.name, self.url = server, name, server.url
        self.key, record = server.catalogue.create_key(vault=name)
        self._key_id, self._served = record.id, []
        server.server.observers.append(self._observe)

    def _observe(self, served):
        # An earlier test's request may end while this one runs.
        if served.key_id == self._key_id:
            self._served.append(served)

    @property
    def vault(self):
        return self.server.vault(self.name)

    def remember(self, text, **options):
        note = self.vault.remember(text, **options)
        self.settle()
        return note

    def settle(self):
        self.server.settle(self.name)

    def said(self, **scope):
        """The captured messages, in order."""
        found = self.vault.list(kind="message", oldest_first=True, **scope)
        return [(memory.role, memory.text) for memory in found]

    def post(self, path, body=None, *, key=None, **options):
        with self.server.http(key or self.key) as http:
            return http.post(path, json=body, **options)

    def chat(self, text, *, body=None, **options):
        request = {"model": "mock", "messages": [{"role": "user", "content": text}]}
        return self.post("/v1/chat/completions", request | (body or {}), **options)

    def drain(self, requests):
        """Wait until the server is done with this many requests."""
        wait_until(lambda: len(self._served) >= requests)


@pytest.fixture(scope="module")
def shared_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    shared_provider.script.clear()
    shared_provider.seen.clear()
    return shared_provider


@pytest.fixture(scope="module")
def serve(shared_provider):
    def serve(home, *, recall_timeout_s=60, embedding="background", **config):
        settings = Settings(home=home, embedding=embedding, recall_timeout_s=recall_timeout_s)
        upstreams = {
            "openai": Upstream(url=f"{shared_provider.url}/v1", key="server-openai-key"),
            "anthropic": Upstream(url=shared_provider.url, key="server-anthropic-key"),
        }
        return running_server(home, settings=settings, **{"upstreams": upstreams} | config)

    return serve


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("proxy")) as server:
        yield server


@pytest.fixture
def site(server, provider):
    return Site(server, f"v{uuid4().hex}")


@pytest.fixture
def own_site(serve, provider, tmp_path):
    """Starts a server of the test's own. Entering it again is a restart."""

    @contextmanager
    def start(**config):
        with serve(tmp_path / "server", **config) as server:
            yield Site(server)

    return start


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("aforesaid.server.proxy.exchange._STORE_TIMEOUT_S", 60)
