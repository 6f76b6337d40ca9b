import pytest

from tests.support.profile import Profile


@pytest.fixture
def profile(tmp_path, monkeypatch):
    with Profile(tmp_path) as profile:
        profile.enter(monkeypatch)
        yield profile
