"""Install the locked tools into `.venv`, and run the tests. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / ".venv" / "bin"


def install() -> None:
    if not (BIN / "uv").exists():
        venv.create(BIN.parent, with_pip=True, symlinks=True)
        subprocess.run([BIN / "python", "-m", "pip", "install", "--quiet", "uv<1"], check=True)
    uv = [BIN / "uv", "pip", "install", "--quiet", "--python", BIN / "python"]
    subprocess.run([*uv, "--requirements", "requirements.lock", "--editable", "."], check=True)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked
        sys.exit("Aforesaid needs Python 3.11 or later.")
    os.chdir(ROOT)
    install()
    if arguments == ["--install-only"]:
        return 0
    if arguments == ["--quick"]:
        arguments = ["tests/engine", "tests/api/contract", "-k", "not postgres and not remote"]
    workers = min(os.cpu_count() or 1, 4)
    pytest = [BIN / "python", "-m", "pytest", "-q", "-n", str(workers), "--dist", "loadfile"]
    return subprocess.run([*pytest, *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
