from contextlib import closing
from datetime import timedelta

import apsw
import pytest

import aforesaid
from aforesaid import background
from aforesaid.lifecycle import upkeep
from aforesaid.moments import SECOND, to_micros
from aforesaid.store import leases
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


def test_the_background_finishes_a_reindex_that_was_cut_short(tmp_path, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    with aforesaid.open(tmp_path / "vault.db", settings=KEYWORDS) as vault:
        vault._runtime.worker.stop()
        vault.remember("Tulips need cold soil.")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(upkeep, "_walk", interrupted)
            vault.admin.reindex()
        vault.remember("Tulips like sun.")
        assert texts(vault.search("tulips")) == ["Tulips like sun."]
        vault.admin.work()
        assert len(vault.search("tulips")) == vault.admin.status().index.passages == 2
