"""Install or upgrade Aforesaid for this user, and run `aforesaid setup` with the arguments given.

It gets an environment of its own, so the checkout can be deleted afterwards.
`--yes` agrees to all that setup asks, and `--no-import` leaves your agents' history out.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked
        sys.exit("Aforesaid needs Python 3.11 or later.")
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    environment = data / "aforesaid" / "venv"
    print(f"Installing into {environment}. This takes a minute or so.", flush=True)
    if not (environment / "bin" / "pip").exists():
        venv.create(environment, with_pip=True, symlinks=True)
    pip = [environment / "bin" / "python", "-m", "pip", "install", "--quiet"]
    pip += ["--disable-pip-version-check", "--constraint", ROOT / "requirements.lock"]
    if status := subprocess.run([*pip, ROOT]).returncode:
        return status

    program, link = environment / "bin" / "aforesaid", Path.home() / ".local" / "bin" / "aforesaid"
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(program)
    if link.resolve() != program.resolve():
        print(f"{link} is another program, and was left alone. Ours is {program}.", flush=True)
    elif shutil.which("aforesaid") is None:
        print(f"Add {link.parent} to your PATH to run `aforesaid` by name.", flush=True)
    return subprocess.run([program, "setup", *arguments]).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Interrupted. It is safe to run this again.")
