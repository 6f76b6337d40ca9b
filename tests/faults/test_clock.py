"""What capture decides by dates, once the clock has jumped back."""

import pytest

import aforesaid
from tests.support.talk import assistant, at, texts, user


@pytest.fixture
def times():
    """The clock shows the last of these."""
    return [at(6, 1)]


@pytest.fixture
def vault(tmp_path, times):
    keywords = aforesaid.Settings(embedding="off")
    with aforesaid.open(tmp_path / "v.db", settings=keywords, clock=lambda: times[-1]) as vault:
        yield vault


def test_a_second_stop_still_replaces_the_answer(vault, times):
    vault.capture([assistant("Half done.")], session="s", turn="t", said_at=times[-1])
    times.append(at(5, 1))
    vault.capture([assistant("All done.")], session="s", turn="t", said_at=times[-1])
    assert texts(vault.list()) == ["All done."]


def test_a_running_pause_still_holds(vault, times):
    vault.admin.pause()
    times.append(at(5, 1))
    assert vault.capture([user("Off the record")], said_at=times[-1]).skipped == {"paused": 1}
    assert vault.capture([user("From a history", said_at=at(4, 1))]).added == 1


def test_a_finished_pause_does_not_come_back(vault, times):
    vault.admin.pause()
    times.append(at(6, 3))
    vault.admin.resume()
    times.append(at(6, 2))
    assert vault.capture([user("On the record")], said_at=times[-1]).added == 1
    assert vault.capture([user("From a history", said_at=at(6, 2))]).skipped == {"paused": 1}
