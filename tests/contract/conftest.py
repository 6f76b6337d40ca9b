"""One suite for every kind of vault. A backend is a fixture `<name>_opener` of empty vaults."""

from contextlib import ExitStack
from itertools import count

import pytest

import aforesaid

BACKENDS = ["sqlite", "postgres"]


@pytest.fixture
def sqlite_opener(tmp_path):
    numbers = count()
    return lambda: aforesaid.open(tmp_path / f"vault-{next(numbers)}.db")


@pytest.fixture(scope="session")
def postgres_opener(postgres):
    url, numbers = postgres.url(postgres.new_database()), count()
    return lambda: aforesaid.open(f"{url}?vault=vault-{next(numbers)}")


@pytest.fixture(params=BACKENDS)
def new_vault(request):
    """Opens another empty vault each time it is called."""
    opener = request.getfixturevalue(f"{request.param}_opener")
    with ExitStack() as stack:
        yield lambda: stack.enter_context(opener())


@pytest.fixture
def vault(new_vault):
    return new_vault()
