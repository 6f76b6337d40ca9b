import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.mishaps import VOLUME_MB
from tests.support.machine import on_a_small_volume

FILL = """
import os, subprocess, sys, aforesaid
ballast = os.path.join(sys.argv[1], "ballast")
with open(ballast, "wb") as file:
    file.write(bytes(2 << 20))
keywords = aforesaid.Settings(embedding="off")
with aforesaid.open(sys.argv[1] + "/vault.db", settings=keywords) as vault:
    acknowledged = 0
    try:
        while True:
            text = f"Turn {acknowledged} on exporters. " + os.urandom(9000).hex(" ", 900)
            acknowledged += vault.capture([{"role": "user", "content": text}]).added
    except aforesaid.StorageError as error:
        print(error)
    assert vault.recall("Turn 3 on exporters").hits
    assert (vault.count(), vault.admin.verify()) == (acknowledged, [])
    at_home = os.environ | {"AFORESAID_HOME": sys.argv[1], "HOME": sys.argv[1]}
    subprocess.run([sys.executable, "-m", "aforesaid", "status"], env=at_home, check=True)
    os.remove(ballast)
    vault.remember("There is room again.")
    assert vault.count() == acknowledged + 1 > 10
"""
TALK = """
import sys
from tests.faults.mishaps import endure
names = ["a_full_disk", "a_full_disk_and_no_server", "a_disk_that_stays_full"]
endure(sys.argv[1], names, seed=1)
"""


def run_on_a_volume(script, folder, megabytes):
    if not (start := on_a_small_volume(folder, megabytes)):
        pytest.skip("this machine cannot mount a small volume for one process")
    command, root = [*start, sys.executable, "-c", script, folder], Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_full_disk_is_named_and_leaves_the_vault_whole_and_readable(tmp_path):
    printed = run_on_a_volume(FILL, tmp_path, 6)
    assert "is full. Free some space" in printed
    assert "is full, or nearly so" in printed


def test_hooks_keep_their_turns_on_a_full_disk_and_report_one_that_they_cannot(tmp_path):
    run_on_a_volume(TALK, tmp_path, VOLUME_MB)
