"""One suite for every kind of vault. A backend is a fixture `<name>_opener` of empty vaults."""

from contextlib import ExitStack
from itertools import count

import pytest

import aforesaid
from tests.support.server import running_server

BACKENDS = ["sqlite", "postgres", "remote"]


@pytest.fixture
def sqlite_opener(tmp_path):
    numbers = count()
    return lambda: aforesaid.open(tmp_path / f"vault-{next(numbers)}.db")


@pytest.fixture(scope="session")
def postgres_opener(postgres):
    url, numbers = postgres.url(postgres.new_database()), count()
    return lambda: aforesaid.open(f"{url}?vault=vault-{next(numbers)}")


@pytest.fixture(scope="module")
def remote_opener(tmp_path_factory):
    """The server embeds before it answers, so that no test has to wait for the background."""
    numbers = count()
    with running_server(tmp_path_factory.mktemp("server"), embedding="inline") as server:
        yield lambda: aforesaid.open(
            server.url, key=server.key(f"v{next(numbers)}", rights="admin")
        )


@pytest.fixture(params=BACKENDS)
def new_vault(request):
    """Opens another empty vault each time it is called."""
    opener = request.getfixturevalue(f"{request.param}_opener")
    with ExitStack() as stack:
        yield lambda: stack.enter_context(opener())


@pytest.fixture
def vault(new_vault):
    return new_vault()
