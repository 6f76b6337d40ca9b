import os
from uuid import uuid4

import pytest

from tests.support.server import running_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Recalls by keywords alone, which is quick. Each test takes a vault of its own."""
    with running_server(tmp_path_factory.mktemp("server"), embedding="off") as running:
        yield running


@pytest.fixture(scope="module")
def full_server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def name():
    """The name of a vault that no other test uses."""
    return uuid4().hex


@pytest.fixture
def http(server, name):
    with server.http(server.key(name)) as client:
        yield client


@pytest.fixture(autouse=True)
def no_outside_proxy(monkeypatch):
    for variable in list(os.environ):
        if variable.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.delenv(variable)
