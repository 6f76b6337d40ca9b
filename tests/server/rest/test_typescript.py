"""The TypeScript example, with mem0's published client."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import TOOLS

EXAMPLE = Path(__file__).parents[3] / "examples/with_typescript.mts"


def test_the_example_stores_a_turn_and_finds_it(server, name, tmp_path):
    if not (packages := TOOLS / "mem0-client/node_modules").is_dir():
        pytest.skip("mem0's client is not installed; run .ci/install/mem0-client.sh")
    (tmp_path / "node_modules").symlink_to(packages)
    environment = {"AFORESAID_URL": server.url, "AFORESAID_KEY": server.key(name)}
    done = subprocess.run(
        [TOOLS / "hosts/bin/node", shutil.copy(EXAMPLE, tmp_path)],
        env={**environment, "HOME": str(tmp_path), "MEM0_TELEMETRY": "false"},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("I am allergic to peanuts.\n", "")
    assert server.vault(name).count(user="ann", session="monday", kind="message") == 2
