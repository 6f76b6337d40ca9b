import subprocess
import sys

import pytest

import aforesaid
from aforesaid.home import staging
from tests.support.talk import files_holding

KILLED = """
import os, pathlib, sys
from aforesaid.home import staging
with staging.folder_in(pathlib.Path(sys.argv[1])) as folder:
    (folder / "backup.db").write_text("zephyrmarl42")
    os._exit(0)
"""


def test_forget_removes_what_a_killed_transfer_left_and_spares_a_running_one(tmp_path):
    settings = aforesaid.Settings(home=tmp_path, embedding="off")
    with aforesaid.open(settings=settings) as vault, staging.folder_in(tmp_path) as running:
        note = vault.remember("zephyrmarl42")
        (running / "backup.db").write_text("In use")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True)
        assert any("staging" in file for file in files_holding(tmp_path, "zephyrmarl42"))
        vault.forget(note.id)
        assert files_holding(tmp_path, "zephyrmarl42") == []
        assert (running / "backup.db").read_text() == "In use"
    assert not running.exists()


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    staging.write(target := folder / "file", b"old")
    with pytest.raises(TypeError):
        staging.write(target, "not bytes")
    with pytest.raises(KeyError), staging.new_file(target) as staged:
        staged.write_bytes(b"half")
        raise KeyError
    assert [(file, file.read_bytes()) for file in folder.iterdir()] == [(target, b"old")]
    assert target.stat().st_mode & 0o777 == 0o600
