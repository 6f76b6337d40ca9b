"""The time and memory of `aforesaid sync`: the first run, one with no change, one with a few.

    python benchmarks/sync.py --messages 100000 [--other postgresql://…]

Each run is the whole command, in a process of its own. The other vault must be empty; by default it
is a file. Give a server's key in AFORESAID_KEY. Nothing is embedded.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from import_memory import words

import aforesaid

SESSION = 100


def fill(path: Path, first: int, count: int) -> None:
    with aforesaid.open(path, settings=aforesaid.Settings(embedding="off")) as vault:
        for start in range(first, first + count, SESSION):
            messages = [
                {"role": ("user", "assistant")[n % 2], "content": words(30), "turn": f"t{n // 2}"}
                for n in range(start, min(start + SESSION, first + count))
            ]
            vault.capture(messages, session=f"s{start}")


def measure(name: str, command: list[str], folder: str) -> None:
    started = time.perf_counter()
    env = os.environ | {"AFORESAID_HOME": folder}
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name}: the command failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{name:<14}{time.perf_counter() - started:8.2f} s{megabytes:8.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--other")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, other = Path(folder, "one.db"), options.other or f"{folder}/other.db"
        command = [sys.executable, "-m", "aforesaid", "sync", other, "--vault", str(path)]
        fill(path, 0, options.messages)
        measure("First run", command, folder)
        for _ in range(3):
            measure("No change", command, folder)
        fill(path, options.messages, 10)
        measure("10 messages", command, folder)


if __name__ == "__main__":
    main()
