"""Copy SQLite vaults into a scratch PostgreSQL server, and time recall on both.

    python -m benchmarks.postgres HAYSTACKS.jsonl.xz VAULT...

The server is the one that the tests use, with 2 GB of shared buffers. Its two search indexes are
built after the copy, which is much quicker than filling them row by row.
"""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from aforesaid.store import transfer
from aforesaid.store.opening import open_database
from benchmarks.large_vaults import questions
from benchmarks.recall_speed import measure
from tests.support.postgres import Postgres, running_postgres

SETTINGS = ("shared_buffers=2GB", "maintenance_work_mem=1GB", "max_wal_size=16GB")


def load(postgres: Postgres, path: str) -> str:
    name = postgres.new_database()
    with closing(open_database(path)) as file, closing(open_database(postgres.url(name))) as target:
        indexes = postgres.run(
            """SELECT indexname, indexdef FROM pg_indexes
               WHERE schemaname = 'aforesaid' AND indexdef NOT LIKE '%USING btree%'""",
            name,
        )
        for index, _ in indexes:
            postgres.run(f"DROP INDEX aforesaid.{index}", name)
        transfer.copy(file, target)
    for _, definition in indexes:
        postgres.run(definition, name)
    postgres.run("VACUUM ANALYZE", name)
    postgres.run("CHECKPOINT", name)
    return postgres.url(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("vaults", nargs="+")
    parser.add_argument("--wait", action="store_true", help="time a round for each line of input")
    args = parser.parse_args()
    prompts = questions(args.haystacks)
    with running_postgres(*SETTINGS) as postgres:
        locations = [place for path in args.vaults for place in (path, load(postgres, path))]
        print("Loaded:", *locations, flush=True)
        for _ in sys.stdin if args.wait else [None]:
            for location in locations:
                measure(location, prompts, threads=2)


if __name__ == "__main__":
    main()
