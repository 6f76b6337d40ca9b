from uuid import uuid4

import pytest

import aforesaid


@pytest.fixture(scope="package")
def shared_vault(tmp_path_factory):
    home = tmp_path_factory.mktemp("adapters")
    with aforesaid.open(settings=aforesaid.Settings(home=home)) as vault:
        yield vault


@pytest.fixture
def vault(shared_vault, tmp_path, monkeypatch):
    """One vault for all these tests, which keep apart by their `user`."""
    monkeypatch.setenv("AFORESAID_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AFORESAID_RECALL_TIMEOUT_S", "120")
    return shared_vault


@pytest.fixture
def user():
    return f"user-{uuid4().hex}"


@pytest.fixture
def said(vault, user):
    """Gives the user's captured messages, in order."""
    return lambda: [m.text for m in vault.list(user=user, kind="message", oldest_first=True)]
