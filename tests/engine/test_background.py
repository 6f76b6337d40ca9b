from contextlib import closing
from datetime import timedelta
from unittest.mock import Mock

import apsw
import pytest

import aforesaid
from aforesaid.engine import background
from aforesaid.engine.lifecycle import erase
from aforesaid.store import audit, erasure, leases
from aforesaid.values.moments import SECOND, to_micros
from tests.support.talk import at, texts

KEYWORDS = aforesaid.Settings(embedding="off")


def test_an_idle_vault_is_not_written_to(tmp_path):
    path = tmp_path / "vault.db"
    with aforesaid.open(path) as vault, closing(apsw.Connection(str(path))) as watcher:
        vault.remember("Embedded at once")
        before = watcher.pragma("data_version")
        assert vault.admin.work() == 0
        assert watcher.pragma("data_version") == before


@pytest.mark.parametrize(("later_s", "steps"), [(5, 0), (21, 1), (-3600, 1)])
def test_a_lease_holds_until_it_runs_out_or_the_clock_jumps_back(tmp_path, later_s, steps):
    now, done = at(1, 1) + timedelta(seconds=later_s), []
    with aforesaid.open(tmp_path / "vault.db", settings=KEYWORDS, clock=lambda: now) as vault:
        with vault._core.database.write() as tx:
            assert leases.take(tx, "job", "dead process", to_micros(at(1, 1)), 20 * SECOND)
        background.work(vault._core, jobs=[background.Job("job", lambda _: done.append(1) or 0)])
    assert len(done) == steps


@pytest.fixture
def overdue(tmp_path):
    """A vault in which each of twenty users has a note that has expired and one that is too old."""
    with aforesaid.open(tmp_path / "vault.db", settings=KEYWORDS) as vault:
        vault._runtime.worker.stop()
        for number in range(20):
            vault.remember("Expired", user=f"u{number}", expires_at=at(1, 1))
            vault.remember("Old", user=f"u{number}", said_at=at(1, 1))
        vault.admin.set_policy(retention=[aforesaid.Retention(days=30)])
        yield vault


def test_a_sweep_searches_the_vault_once_a_rule_and_not_once_a_user(overdue, monkeypatch):
    search = Mock(wraps=erasure.due)
    monkeypatch.setattr(erasure, "due", search)
    assert erase.sweep(overdue._core) == 40
    assert (search.call_count, overdue.admin.users()) == (2, [])


def test_a_rule_that_is_lifted_during_a_sweep_erases_no_more(overdue, monkeypatch):
    def lift_the_rule_first(*arguments, sweep_user=erase._sweep_user):
        overdue.admin.set_policy(retention=[])
        return sweep_user(*arguments)

    monkeypatch.setattr(erase, "_sweep_user", lift_the_rule_first)
    assert erase.sweep(overdue._core) == 20
    assert texts(overdue.list(user="u7")) == ["Old"]


def test_a_read_stays_in_the_backlog_until_its_entry_is_committed(tmp_path, monkeypatch):
    with aforesaid.open(tmp_path / "vault.db", settings=KEYWORDS) as vault:
        note, waiting = vault.remember("Tulips need cold soil."), []

        def append(tx, entry, append=audit.append):
            waiting.append(entry in vault._core.backlog)
            append(tx, entry)

        monkeypatch.setattr(audit, "append", append)
        vault.get(note.id)
        assert (len(vault.log(action="read")), waiting) == (1, [True])
