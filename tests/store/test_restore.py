import subprocess
import sys
import tempfile

import pytest

import aforesaid
from aforesaid.store import partitions
from tests.support.talk import files_holding

KEYWORDS = aforesaid.Settings(embedding="off")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "vault.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


def test_no_writer_slips_in_while_a_restore_is_prepared(location, tmp_path):
    with (
        aforesaid.open(location, settings=KEYWORDS) as vault,
        aforesaid.open(location, settings=KEYWORDS) as other,
    ):
        vault.remember("Kept")
        vault.admin.backup(tmp_path / "backup.db")
        vault.remember("Later")

        def write_meanwhile(staged):
            with other._core.database.write(casual=True) as tx:
                partitions.claim(tx, None)

        with pytest.raises(aforesaid.UnavailableError, match="locked"):
            vault._core.database.restore(tmp_path / "backup.db", write_meanwhile)
        assert (vault.count(), other.remember("The lock is free again").version) == (2, 1)


KILLED_RESTORE = """
import os, pathlib, sys, aforesaid
vault = aforesaid.open(sys.argv[1], settings=aforesaid.Settings(embedding="off"))
vault._core.database.restore(pathlib.Path(sys.argv[2]), lambda staged: os._exit(0))
"""


def test_forget_reaches_the_copy_that_a_killed_restore_left(location, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    backup = tmp_path / "backup.db"
    with aforesaid.open(location, settings=KEYWORDS) as vault:
        note = vault.remember("zephyrmarl42")
        vault.admin.backup(backup)
        subprocess.run([sys.executable, "-c", KILLED_RESTORE, location, backup], check=True)
        assert any("staging" in file for file in files_holding(tmp_path, "zephyrmarl42"))
        vault.forget(note.id)
        assert files_holding(tmp_path, "zephyrmarl42") == [str(backup)]
