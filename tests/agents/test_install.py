"""The package as users get it, in an environment of its own and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import git_server
from tests.support.git_server import REPOSITORY
from tests.support.machine import wait_until
from tests.support.profile import Profile

pytestmark = pytest.mark.timeout(900)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def uv():
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which("uv", path=beside_python) or pytest.skip("uv is not installed")


def wheel(uv, folder):
    run(uv, "build", "--wheel", "--out-dir", folder, REPOSITORY)
    return next(folder.glob("*.whl"))


def git_url(uv, folder):
    return f"git+{git_server.publish(folder).as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_tool_is_set_up_and_survives_an_upgrade_and_leaves(source, uv, tmp_path):
    with Profile(tmp_path) as profile:
        as_the_user = {"env": profile.environment, "cwd": profile.project}
        profile.environment["UV_CACHE_DIR"] = run(uv, "cache", "dir").strip()
        install = [uv, "tool", "install", "--python", sys.executable]
        run(*install, package := source(uv, tmp_path / "source"), **as_the_user)
        program = profile.home / ".local/bin/aforesaid"
        (profile.home / ".claude").mkdir()
        assert "Memory works." in run(program, "setup", "--yes", **as_the_user)

        settings = profile.home / ".claude/settings.json"
        current = json.loads(settings.read_text())
        [command] = [hook["command"] for hook in current["hooks"]["Stop"][0]["hooks"]]

        def server_after_a_turn():
            event = profile.event("Stop", last_assistant_message="Done.")
            run("sh", "-c", command, input=json.dumps(event), **as_the_user)
            return wait_until(lambda: profile.status()["server"]["pid"])

        old_server = server_after_a_turn()
        earlier = {"hooks": {"Stop": current["hooks"]["Stop"]}}  # As a release with fewer hooks.
        settings.write_text(json.dumps(earlier))
        run(*install, "--reinstall-package", "aforesaid", package, **as_the_user)
        wait_until(lambda: server_after_a_turn() != old_server)
        wait_until(lambda: json.loads(settings.read_text()) == current)

        run(program, "uninstall", "--yes", **as_the_user)
        assert [path.name for path in profile.home.rglob("*aforesaid*")] == [".aforesaid"]
