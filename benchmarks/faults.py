"""The long runs with killed processes: `python -m benchmarks.faults [--kills N] [--rounds N]`."""

import argparse
import tempfile
from pathlib import Path

from tests.faults import scenarios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="of SQLite's writers and server")
    parser.add_argument(
        "--rounds", type=int, default=10, help="of a server's and PostgreSQL's death"
    )
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        if args.kills:
            turns = scenarios.kill_writers_and_their_server(
                Path(first), kills=args.kills, seed=args.seed
            )
            print(f"SQLite: {args.kills} kills; each of {turns} acknowledged turns is there once.")
        if args.rounds:
            turns = scenarios.kill_a_server_and_postgres(Path(second), rounds=args.rounds)
            print(
                f"PostgreSQL: {args.rounds} rounds; each of {turns} turns is there once, embedded."
            )


if __name__ == "__main__":
    main()
