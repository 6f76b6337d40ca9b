"""Long runs with kills and accidents: `python -m benchmarks.faults [--kills N] [--messages N]`."""

import argparse
import tempfile
from pathlib import Path

from tests.faults import accidents, scenarios
from tests.support.server import running_server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="of SQLite's writers and server")
    parser.add_argument(
        "--rounds", type=int, default=10, help="of a server's and PostgreSQL's death"
    )
    parser.add_argument("--messages", type=int, default=10_000, help="in each accident's vault")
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
    if args.messages:
        have_accidents(args.messages)


def have_accidents(messages: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        copied, clock, erased, served = (Path(tempfile.mkdtemp(dir=name)) for _ in range(4))
        accidents.copy_a_backup_over_a_killed_writer(copied, messages)
        print("A backup copied over a killed writer's vault was refused unharmed.")
        accidents.start_with_the_clock_ahead(clock / "vault.db", messages)
        print("A clock that was ten years ahead, or one, erased nothing.")
        accidents.restore_after_a_scrub(clock / "scrubbed.db", clock, messages)
        print("A scrub outlasted a restore.")
        took_s, wait_s = accidents.forget_much_beside_a_writer(erased, messages)
        print(f"Forgetting {messages:,} took {took_s:.1f} s; others waited {wait_s:.1f} s at most.")
        with running_server(served, embedding="off") as server:
            took_s = accidents.keep_one_tenant_busy(server, 60)
        print(f"Beside a locked vault, another's write, search and check took {took_s:.2f} s.")


if __name__ == "__main__":
    main()
