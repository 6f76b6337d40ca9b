import re
from contextlib import ExitStack
from uuid import uuid4

import pytest

from tests.support.browser import sign_in_link
from tests.support.server import running_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("web"), embedding="off") as running:
        yield running


@pytest.fixture
def name(server):
    """The name of a new, empty vault."""
    return server.catalogue.create_vault(uuid4().hex).name


@pytest.fixture
def vault(server, name):
    return server.vault(name)


@pytest.fixture
def visitor(server, name):
    """Signs in with a given key, or a new one with the given options, without a browser."""
    with ExitStack() as stack:

        def sign_in(key=None, *, at=server, **options):
            http = stack.enter_context(at.http(follow_redirects=True))
            page = http.get(sign_in_link(at, key or server.key(name, **options)))
            token = re.search(r'name="csrf" value="(\w+)"', page.text)[1]
            http.send_form = lambda path, **fields: http.post(path, data={"csrf": token} | fields)
            return http

        yield sign_in
