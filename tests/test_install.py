import importlib.util
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.machine import free_port

SCRIPT = Path(__file__).parents[1] / "scripts" / "install.py"
UV = Path(sys.executable).with_name("uv")


def test_asking_the_installer_for_help_installs_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, SCRIPT, "--help"], env={"HOME": str(tmp_path)}, capture_output=True
    )
    assert done.returncode == 0
    assert b"--yes" in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.fixture
def installer(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    spec = importlib.util.spec_from_file_location("install", SCRIPT)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize(
    ("platform", "macos", "machine"),
    [
        ("x86_64-manylinux_2_28", "", "x86_64"),
        ("aarch64-manylinux_2_28", "", "aarch64"),
        ("x86_64-apple-darwin", "13.0", "x86_64"),
        ("aarch64-apple-darwin", "13.0", "arm64"),
        ("aarch64-apple-darwin", "14.0", "arm64"),
    ],
)
def test_the_lock_has_wheels_for_each_python_that_is_taken(platform, macos, machine):
    minors = runpy.run_path(str(SCRIPT))["supported_minors"](macos, machine)
    for minor in minors:
        resolve = [UV, "pip", "compile", "pyproject.toml", "--constraint", "requirements.lock"]
        target = ["--python-platform", platform, "--python-version", f"3.{minor}"]
        done = subprocess.run(
            [*resolve, *target, "--only-binary", ":all:"],
            cwd=SCRIPT.parents[1],
            env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": macos or "13.0"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def test_a_python_that_will_not_do_gets_one_line(installer, monkeypatch):
    monkeypatch.setattr(installer, "supported_minors", lambda *machine: range(98, 100))
    with pytest.raises(installer.InstallError, match=r"^Aforesaid needs Python 3.98 to 3.99 .*\.$"):
        installer.find_python(needs_pip=True)


def test_an_environment_without_its_python_is_rebuilt_and_a_failure_is_one_line(tmp_path):
    environment = tmp_path / ".local/share/aforesaid/venv"
    (environment / "bin").mkdir(parents=True)
    (environment / "bin/python").symlink_to(tmp_path / "removed/python")
    (environment / "bin/pip").touch()
    no_index = {"UV_DEFAULT_INDEX": f"http://127.0.0.1:{free_port()}", "UV_HTTP_RETRIES": "0"}
    done = subprocess.run(
        [sys.executable, SCRIPT],
        env={"HOME": str(tmp_path), "PATH": str(UV.parent), **no_index},
        capture_output=True,
        text=True,
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.split(".")[0]) == (1, "The package index is out of reach")
    assert (environment / "bin/python").exists()
