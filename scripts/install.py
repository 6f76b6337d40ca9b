"""Install or upgrade Aforesaid for this user, and run `aforesaid setup` with the arguments given.

It gets an environment of its own, so the checkout can be deleted afterwards.
`--yes` agrees to all that setup asks, and `--no-import` leaves your agents' history out.
"""

# Whichever `python3` a machine has must be able to run this far enough to find a better one.
from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = (ROOT / "src/aforesaid/_version.py").read_text().split('"')[1]
FOLDER = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "aforesaid"
ENVIRONMENT = FOLDER / "venv"
PYTHON = ENVIRONMENT / "bin/python"
PROGRAM = ENVIRONMENT / "bin/aforesaid"
LINK = Path.home() / ".local/bin/aforesaid"
LOG = FOLDER / "install.log"

_DESCRIBE = """\
import importlib.util, os, sys
is_usual = sys.implementation.name == "cpython" and "t" not in sys.abiflags
print(sys.version_info[1], is_usual, importlib.util.find_spec("ensurepip") is not None)
print(os.path.realpath(sys.executable))
"""
_CAUSES = {
    "No space left": "The disk is full. Free 1 GB",
    "CERTIFICATE_VERIFY|peer certificate": "The package index's certificate is not trusted. "
    "Name your network's in SSL_CERT_FILE and PIP_CERT",
    "NewConnectionError|ProxyError|ConnectTimeout|Failed to (fetch|download)|timed out": "The "
    "package index is out of reach. Check the network",
    "No matching distribution|ResolutionImpossible|No solution found": "A dependency has no "
    "wheel for this machine, or your package index lacks it. Use macOS 13, a Linux with glibc "
    "2.28, or later",
}


class InstallError(Exception):
    """One line that says what to do."""


def supported_minors(macos: str, machine: str) -> range:
    """The releases of Python 3 for which every locked dependency has a wheel on a machine."""
    # ONNX Runtime left Intel Macs and macOS 13 before it came to Python 3.14.
    is_older_mac = macos and (machine != "arm64" or int(macos.split(".")[0]) < 14)
    return range(11, 14 if is_older_mac else 15)


def find_python(*, needs_pip: bool) -> str:
    """The Python that runs this, or else the latest one on PATH that will do."""
    minors = supported_minors(platform.mac_ver()[0], platform.machine())
    names = [sys.executable, *(f"python3.{minor}" for minor in reversed(minors))]
    advice = (
        f"Aforesaid needs Python 3.{minors[0]} to 3.{minors[-1]} on this machine. Install one, "
        "as with `uv python install 3.13` or `brew install python@3.13`, and try again."
    )
    for program in filter(None, map(shutil.which, names)):
        done = subprocess.run([program, "-I", "-c", _DESCRIBE], capture_output=True, text=True)
        if done.returncode == 0:
            traits, path = done.stdout.splitlines()
            minor, is_usual, has_pip = traits.split()
            if int(minor) in minors and is_usual == "True":
                if has_pip == "True" or not needs_pip:
                    return path
                advice = f"Python lacks pip. Run `sudo apt install python3.{minor}-venv` first."
    raise InstallError(advice)


def has_module(name: str) -> bool:
    """Whether the environment's Python is still there, and finds a module."""
    command = [PYTHON, "-I", "-c", f"import {name}"]
    return PYTHON.exists() and subprocess.run(command, capture_output=True).returncode == 0


def lock(*, wait: bool):
    """Become the only installation under way, until the file is closed. None if another is."""
    import fcntl

    FOLDER.mkdir(parents=True, exist_ok=True)
    file = (FOLDER / "install.lock").open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        return None
    return file


def install() -> None:
    """Put this checkout into the environment, which is made anew unless it works."""
    uv = shutil.which("uv")  # Five times as fast as pip, and only its users have set it up.
    LOG.write_bytes(b"")
    for mark in ENVIRONMENT.glob("serves-*"):
        mark.unlink()
    if not has_module("aforesaid" if uv else "aforesaid, pip"):
        python = find_python(needs_pip=not uv)
        _run(python, "-I", "-m", "venv", "--clear", *(["--without-pip"] if uv else []), ENVIRONMENT)
    if uv:
        pip = [uv, "pip", "install", "--python", PYTHON, "--reinstall-package", "aforesaid"]
    else:
        pip = [PYTHON, "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    # Wheels only, so that it cannot end in a compiler. The lock goes by a relative path, since
    # both programs split that of a constraint at its spaces.
    wheels = ["--only-binary", ":all:", "--no-binary", "aforesaid"]
    _run(*pip, "--no-cache-dir", *wheels, "--constraint", "requirements.lock", ".")
    if not LINK.exists():
        LINK.parent.mkdir(parents=True, exist_ok=True)
        LINK.unlink(missing_ok=True)  # It led to an installation that is gone.
        LINK.symlink_to(PROGRAM)


def mark_ready() -> None:
    """Tell the plugin of this version, in plugin/run.sh, that it can use the environment."""
    (ENVIRONMENT / f"serves-{VERSION}").touch()


def _run(*command: str | Path) -> None:
    with LOG.open("ab") as log:
        done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    if done.returncode:
        output = LOG.read_text(errors="replace")
        known = (cause for sign, cause in _CAUSES.items() if re.search(sign, output))
        raise InstallError(f"{next(known, 'The installation failed')}. The details are in {LOG}.")


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    if os.name != "posix":
        raise InstallError("This needs Linux or macOS. On Windows, run it inside WSL.")
    print(f"Installing into {ENVIRONMENT}. This takes a minute or so.", flush=True)
    with lock(wait=True):
        install()
        mark_ready()
    if LINK.resolve() != PROGRAM.resolve():
        print(f"{LINK} is another program, and was left alone. Ours is {PROGRAM}.", flush=True)
    elif shutil.which("aforesaid") is None:
        print(f"Add {LINK.parent} to your PATH to run `aforesaid` by name.", flush=True)
    return subprocess.run([PROGRAM, "setup", *arguments]).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (InstallError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. It is safe to run this again.")
