"""Build a large vault from real chat text, for measuring speed and size.

    python -m benchmarks.large_vaults HAYSTACKS.jsonl.xz VAULT --messages 100000 [--users 100]

Each paragraph of the haystacks is a message. Once they run out, halves of two are joined. Embedding
all would take hours, so only the first few thousand passages are embedded. Every other gets a blend
of two of their vectors, and as many borrowed token signs as its length calls for. Such a vault is
for timing alone, and says nothing about the quality of recall.

`--copies 10` then gives each user nine twins with the same history, which is far quicker than
indexing ten times the text. Users share nothing, so a twin costs what a stranger would.
"""

import argparse
import json
import lzma
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import aforesaid
from aforesaid.engine.index import indexing, models
from aforesaid.store import transfer, vectors

PROJECT = "benchmark"
SESSION_LENGTH = 100
EMBEDDED = 3000
SHORTEST = 150
NUMBERED = {
    "partition_id": ("partitions", "id"),
    "seq": ("memories", "seq"),
    "passage": ("passages", "id"),
    "vector_id": ("vectors", "id"),
}
TWINNED = {
    "partitions": "id <= {partition_id}",
    "memories": "seq <= {seq}",
    "passages": "id <= {passage}",
    "passage_totals": "partition_id <= {partition_id}",
    "term_counts": "partition_id <= {partition_id}",
    "vectors": "id <= {vector_id}",
    "token_signs": "passage <= {passage}",
}
START = datetime(2024, 1, 1, tzinfo=UTC)


def haystacks(path: Path) -> Iterator[dict]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def questions(path: Path) -> list[str]:
    return [question["text"] for stack in haystacks(path) for question in stack["questions"]]


def messages(path: Path) -> Iterator[dict[str, str]]:
    """An endless run of chat messages, all different."""
    seen: dict[str, str] = {}
    for stack in haystacks(path):
        for message in (m for session in stack["sessions"] for m in session["messages"]):
            text = ""
            for paragraph in message["text"].split("\n\n"):
                if len(text := f"{text}\n\n{paragraph}".strip()) >= SHORTEST:
                    if text not in seen:
                        seen[text] = message["role"]
                        yield {"role": message["role"], "content": text}
                    text = ""
    texts, chance = list(seen), random.Random(0)
    for first in cycle(texts):
        head, tail = first.split(" "), chance.choice(texts).split(" ")
        words = head[: len(head) // 2] + tail[len(tail) // 2 :]
        yield {"role": seen[first], "content": " ".join(words)}


def user_of(number: int, users: int) -> str | None:
    return f"user-{number % users}" if users > 1 else None


def fill(vault: aforesaid.Vault, path: Path, count: int, users: int) -> None:
    """Users take turns, a session each, so that their rows are mixed as in real use."""
    source = messages(path)
    vault.admin.set_policy(standing_notes=False)
    for number in range(count // SESSION_LENGTH):
        vault.capture(
            list(islice(source, SESSION_LENGTH)),
            user=user_of(number, users),
            project=PROJECT,
            session=f"s{number}",
            said_at=START + timedelta(days=700 * number * SESSION_LENGTH / count),
        )


def lend_vectors(vault: aforesaid.Vault) -> None:
    core, chance = vault._core, np.random.default_rng(0)
    indexing.embed_pending(core, limit=EMBEDDED)
    with core.database.read() as tx:
        model = models.read(tx, core.settings).code
        real = tx.rows(
            """SELECT v.vector, s.signs, p.stop - p.start FROM vectors v
               JOIN token_signs s ON s.vault = v.vault AND s.passage = v.passage
               JOIN passages p ON p.vault = v.vault AND p.id = v.passage
               WHERE v.vault = :vault LIMIT :limit""",
            limit=EMBEDDED,
        )
    seeds = np.array([np.frombuffer(vector, np.int8) for vector, _, _ in real], np.float32)
    pool = b"".join(signs for _, signs, _ in real)
    token_bytes = int(np.gcd.reduce([len(signs) for _, signs, _ in real]))
    tokens_per_char = len(pool) / token_bytes / sum(length for _, _, length in real)
    while True:
        with core.database.write() as tx:
            if not (batch := vectors.waiting(tx, 5000, None, None)):
                return
            first, second = seeds[chance.integers(len(seeds), size=(2, len(batch)))]
            blends = (0.65 * first + 0.35 * second).astype(np.int8)
            starts = chance.integers(len(pool) // token_bytes // 2, size=len(batch)) * token_bytes
            lent = defaultdict(dict)
            for passage, blend, start in zip(batch, blends, starts, strict=True):
                size = round((passage.stop - passage.start) * tokens_per_char) * token_bytes
                signs = pool[start : start + size]
                lent[passage.partition][passage.id] = vectors.Encoded(blend.tobytes(), signs)
            for partition, encoded in lent.items():
                vectors.put(tx, partition, model, encoded)


def add_twins(vault: aforesaid.Vault, copies: int) -> None:
    with vault._core.database.write() as tx:
        tables = tx.tables()
        last = {
            column: tx.value(f"SELECT max({key}) FROM {table} WHERE vault = :vault")
            for column, (table, key) in NUMBERED.items()
        }
        for copy in range(1, copies):
            moved = {column: f"{column} + {copy * count}" for column, count in last.items()}
            moved |= {"thread": f"thread + {copy}", "user_id": f"user_id || '-{copy}'"}
            for table, original in TWINNED.items():
                own = [count for c, count in last.items() if NUMBERED[c] == (table, "id")]
                moved["id"] = f"id + {copy * own[0]}" if own else f"id || '{copy}'"
                columns = tables[table]
                tx.run(
                    f"""INSERT INTO {table} (vault, {", ".join(columns)})
                        SELECT vault, {", ".join(moved.get(c, c) for c in columns)} FROM {table}
                        WHERE vault = :vault AND {original.format(**last)}"""
                )
        tx.finder.clear(tx)
        transfer.rebuild_finder(tx)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("vault", help="a new file, or a postgresql:// URL")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=1)
    parser.add_argument("--copies", type=int, default=1, help="with several users, in a file")
    args = parser.parse_args()
    with aforesaid.open(args.vault, settings=aforesaid.Settings(embedding="off")) as vault:
        fill(vault, args.haystacks, args.messages, args.users)
    print(f"Stored {args.messages:,} messages in {time.process_time():.0f} s of processor time.")
    with aforesaid.open(args.vault, settings=aforesaid.Settings()) as vault:
        vault._runtime.worker.stop()
        lend_vectors(vault)
        if args.copies > 1:
            add_twins(vault, args.copies)


if __name__ == "__main__":
    main()
