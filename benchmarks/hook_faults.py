"""Put one user of the hooks through every mishap, again and again in a random order.

    python -m benchmarks.hook_faults [--rounds N] [--seed N] [MISHAP]...

After each, `status` must have named the cause, the vault must be sound, and every message whose
hook has exited must be there once; or else the run ends with an error. The home folder is on a
small volume that only this run sees, which needs Linux.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile

from aforesaid.agents.hook import DEFAULT_DEADLINE_S
from tests.faults.mishaps import MISHAPS, VOLUME_MB, endure
from tests.support.machine import on_a_small_volume


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="MISHAP", help=", ".join(MISHAPS))
    parser.add_argument("--rounds", type=int, default=5, help="how often each mishap comes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--volume", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - MISHAPS.keys():
        parser.error(f"there is no mishap {unknown.pop()!r}")
    if not options.volume:
        sys.exit(run_again_on_a_volume())

    names = (options.names or list(MISHAPS)) * options.rounds
    random.Random(options.seed).shuffle(names)
    person = endure(options.volume, names, seed=options.seed, deadline_s=DEFAULT_DEADLINE_S)
    waits_s = person.waits_s
    late = sum(wait_s > DEFAULT_DEADLINE_S + 0.5 for wait_s in waits_s)
    print(f"{len(names)} mishaps; each of {person.said.total()} messages is there once.")
    print(
        f"{len(waits_s)} hooks: median {statistics.median(waits_s):.2f} s, slowest "
        f"{max(waits_s):.1f} s, {late} more than 0.5 s past the deadline."
    )


def run_again_on_a_volume() -> int | str:
    with tempfile.TemporaryDirectory() as folder:
        if not (start := on_a_small_volume(folder, VOLUME_MB)):
            return "This machine cannot mount a small volume for one process."
        again = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--volume", folder]
        return subprocess.run([*start, *again]).returncode


if __name__ == "__main__":
    main()
