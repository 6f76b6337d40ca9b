"""Fuzz the parsers that we wrote, and check that their time is linear in their input.

    python -m benchmarks.parsers [--cases N] [--seed N] [NAME]...

Each parser is given its usual input with random damage. An error other than our own ends the run.

It then reads long repetitions of what it finds hardest (deep nesting, openings that never close,
runs on which a pattern could backtrack) and of random pairs of those. Four times the input should
cost four times the CPU, and would cost sixteen times if the parser were quadratic. Exits with
status 1 if any grows by more than eight times.
"""

import argparse
import contextlib
import gc
import random
import sys
import time
from collections.abc import Callable

from aforesaid.values.errors import InvalidInputError
from tests.faults.parsers import PARSERS, RUNS, fuzz

MOST_GROWTH = 8
NOISE_S = 0.01  # Below this a time says little about growth.


def cost_s(parse: Callable[[str], object], unit: str, size: int) -> float:
    gc.collect()
    gc.freeze()  # Or else a parser would pay for walking all that this program holds.
    text, started = unit * (size // len(unit)), time.process_time()
    with contextlib.suppress(InvalidInputError):
        parse(text)
    return time.process_time() - started


def growth(parse: Callable[[str], object], unit: str, size: int) -> tuple[float, float]:
    """How many times dearer the size is than a quarter of it, and its cost."""
    small, large = (cost_s(parse, unit, one) for one in (size // 4, size))
    if large > NOISE_S and large > MOST_GROWTH * small:  # Perhaps the garbage collector ran.
        large = min(large, cost_s(parse, unit, size))
    return (large / max(small, 1e-6) if large > NOISE_S else 0, large)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PARSERS))
    parser.add_argument("--characters", type=int, default=100_000)
    parser.add_argument("--cases", type=int, default=10_000, help="of damage, for each parser")
    parser.add_argument("--pairs", type=int, default=30, help="to time, for each parser")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    is_linear = True
    print("parser           fuzzed  taken  timed  worst growth    slowest  on")
    for name in options.names or PARSERS:
        taken = fuzz(name, cases=options.cases, seed=options.seed)
        parse, hardest = PARSERS[name]
        chance, units = random.Random(options.seed), [*RUNS, *hardest]
        units += ["".join(chance.sample(units, 2)) for _ in range(options.pairs)]
        found = {unit: growth(parse, unit, options.characters) for unit in units}
        slowest = max(found, key=lambda unit: found[unit][1])
        worst, slowest_ms = max(times for times, _ in found.values()), found[slowest][1] * 1000
        shown = f"{worst:.1f}×" if worst else "too fast"
        counts = f"{options.cases:>7}{taken:>7}{len(found):>7}"
        print(f"{name:<16}{counts}{shown:>14}{slowest_ms:>8.0f} ms  {slowest!r:.40}")
        for unit, (times, seconds) in found.items():
            if times > MOST_GROWTH:
                is_linear = False
                print(f"  NOT LINEAR on {unit!r}: {times:.0f}×, {seconds * 1000:.0f} ms")
    sys.exit(not is_linear)


if __name__ == "__main__":
    main()
