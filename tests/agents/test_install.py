"""The package as users get it, in an environment of its own and outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.profile import Profile

REPOSITORY = Path(__file__).parents[2]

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
    """A repository with the files as they are now, committed or not."""
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "src", folder / "src", ignore=caches)
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.test"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        run(*git, *arguments)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installation_passes_its_own_check(source, uv, tmp_path):
    with Profile(tmp_path) as profile:
        environment = profile.home / "tool"
        run(uv, "venv", "--python", sys.executable, environment)
        package = source(uv, tmp_path / "source")
        run(uv, "pip", "install", "--python", environment / "bin/python", package, cwd=tmp_path)

        as_the_user = {"env": profile.environment, "cwd": profile.project}
        run(environment / "bin/aforesaid", "connect", "opencode", **as_the_user)
        report = run(environment / "bin/aforesaid", "check", **as_the_user)
    assert {line.split()[0] for line in report.splitlines() if line} == {"ok", "Memory"}
