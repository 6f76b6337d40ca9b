import shutil
import subprocess
import sys

import pytest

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


def test_a_full_disk_is_named_and_leaves_the_vault_whole_and_readable(tmp_path):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=6m tmpfs "$0"'
    if not shutil.which("unshare") or subprocess.run([*private, mount, tmp_path]).returncode:
        pytest.skip("this machine cannot mount a small volume for one process")
    command = [*private, f'{mount} && exec "$1" -c "$2" "$0"', tmp_path, sys.executable, FILL]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "is full. Free some space" in result.stdout
    assert "Turns may be lost" in result.stdout
