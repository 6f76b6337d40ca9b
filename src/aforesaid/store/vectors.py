"""The vectors of passages, and the queue of those that have none yet."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from aforesaid.store.database import Transaction

_ENQUEUE = """INSERT INTO unembedded (vault, passage, partition_id, said_at)
    SELECT p.vault, p.id, p.partition_id, m.said_at FROM passages p CROSS JOIN memories m
    WHERE p.vault = :vault AND m.vault = :vault AND m.seq = p.seq"""
_COUNT_REMOVAL = "UPDATE passage_totals SET removed = removed + 1 WHERE vault = :vault"


class Waiting(NamedTuple):
    """A passage that waits for the model."""

    id: int
    partition: int
    seq: int
    start: int
    stop: int
    traits: int


class Encoded(NamedTuple):
    """A passage's embedding as it is stored."""

    vector: bytes
    signs: bytes


def enqueue(tx: Transaction, ids: Collection[int]) -> None:
    """Queue new passages for the model."""
    tx.run(f"{_ENQUEUE} AND p.id IN :ids", ids=ids)


def enqueue_all(tx: Transaction) -> None:
    """Queue every passage. Those that have a vector keep it until `put` replaces it."""
    tx.run(f"{_ENQUEUE} ON CONFLICT DO NOTHING")


def waiting(
    tx: Transaction, limit: int, partition: int | None, seqs: Collection[int] | None
) -> list[Waiting]:
    """The waiting passages that were said last, of one partition or of some memories if given."""
    if seqs is not None:
        narrow = "AND u.passage IN (SELECT id FROM passages WHERE vault = :vault AND seq IN :seqs)"
    else:
        narrow = "" if partition is None else "AND u.partition_id = :partition"
    rows = tx.rows(
        f"""SELECT p.id, p.partition_id, p.seq, p.start, p.stop, p.traits
            FROM unembedded u CROSS JOIN passages p
            WHERE u.vault = :vault AND p.vault = :vault AND p.id = u.passage {narrow}
            ORDER BY u.said_at DESC, u.passage DESC LIMIT :limit""",
        partition=partition,
        seqs=seqs,
        limit=limit,
    )
    return list(map(Waiting._make, rows))


def count_waiting(tx: Transaction) -> int:
    """How many of the vault's passages wait."""
    return int(tx.value("SELECT count(*) FROM unembedded WHERE vault = :vault"))


def put(tx: Transaction, partition: int, model: int, encoded: Mapping[int, Encoded | None]) -> None:
    """Take passages off the queue, and store the embeddings of those that were still on it.

    None stands for a passage that the model cannot read.
    """
    taken = tx.rows(
        "DELETE FROM unembedded WHERE vault = :vault AND passage IN :ids RETURNING passage",
        ids=list(encoded),
    )
    fresh = {id: value for (id,) in sorted(taken) if (value := encoded[id])}
    shared = {"partition": partition, "model": model}
    where = "vault = :vault AND passage IN :ids AND model = :model"
    if tx.run(f"DELETE FROM vectors WHERE {where}", ids=list(fresh), model=model):
        tx.run(f"DELETE FROM token_signs WHERE {where}", ids=list(fresh), model=model)
        tx.run(f"{_COUNT_REMOVAL} AND partition_id = :partition", partition=partition)
    tx.run_many(
        """INSERT INTO vectors (vault, partition_id, passage, model, vector)
           VALUES (:vault, :partition, :id, :model, :vector) ON CONFLICT DO NOTHING""",
        (shared | {"id": id, "vector": value.vector} for id, value in fresh.items()),
    )
    tx.run_many(
        """INSERT INTO token_signs (vault, passage, model, signs)
           VALUES (:vault, :id, :model, :signs) ON CONFLICT DO NOTHING""",
        (shared | {"id": id, "signs": value.signs} for id, value in fresh.items() if value.signs),
    )
    tx.finder.add_vectors(tx, partition, model, {id: value.vector for id, value in fresh.items()})


def requeue(tx: Transaction, model: int) -> None:
    """Make the queue hold exactly the passages that have no vector from this model."""
    tx.run("DELETE FROM unembedded WHERE vault = :vault")
    tx.run(
        f"""{_ENQUEUE} AND NOT EXISTS (
                SELECT 1 FROM vectors v
                WHERE v.vault = :vault AND v.passage = p.id AND v.model = :model)
            ON CONFLICT DO NOTHING""",
        model=model,
    )


def drop_others(tx: Transaction, model: int, limit: int) -> int:
    """Delete some of the vectors that other models made; 0 when none is left."""
    rows = tx.rows(
        "SELECT passage FROM vectors WHERE vault = :vault AND model <> :model LIMIT :limit",
        model=model,
        limit=limit,
    )
    for table in ("vectors", "token_signs"):
        tx.run(
            f"DELETE FROM {table} WHERE vault = :vault AND passage IN :ids AND model <> :model",
            ids=[id for (id,) in rows],
            model=model,
        )
    tx.run(_COUNT_REMOVAL)
    return len(rows)


def of_passages(
    tx: Transaction, model: int, ids: Sequence[int]
) -> tuple[list[bytes | None], list[bytes | None]]:
    """The vectors and the token signs that a model made of these passages, in their order."""
    rows = tx.rows(
        """SELECT v.passage, v.vector, s.signs FROM vectors v LEFT JOIN token_signs s
               ON s.vault = v.vault AND s.passage = v.passage AND s.model = v.model
           WHERE v.vault = :vault AND v.passage IN :ids AND v.model = :model""",
        ids=ids,
        model=model,
    )
    vectors, signs = ({row[0]: row[column] for row in rows} for column in (1, 2))
    return list(map(vectors.get, ids)), list(map(signs.get, ids))
