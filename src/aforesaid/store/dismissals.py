"""What users have marked as not relevant."""

import json
from collections.abc import Collection
from typing import NamedTuple

from aforesaid.store.database import Transaction

_OWN = "vault = :vault AND partition_id = :partition"


class Dismissal(NamedTuple):
    """A memory, and those of its terms by which it came up where it was not wanted."""

    seq: int
    id: str
    terms: frozenset[int]


def of(tx: Transaction, partition: int) -> list[Dismissal]:
    """One user's."""
    rows = tx.rows(
        """SELECT d.seq, m.id, d.terms FROM dismissals d CROSS JOIN memories m
           WHERE d.vault = :vault AND d.partition_id = :partition
           AND m.vault = :vault AND m.seq = d.seq""",
        partition=partition,
    )
    return [Dismissal(seq, id, frozenset(json.loads(terms))) for seq, id, terms in rows]


def put(tx: Transaction, partition: int, seq: int, terms: Collection[int] | None) -> None:
    """Set a dismissal or, with None, take it back."""
    tx.run(f"DELETE FROM dismissals WHERE {_OWN} AND seq = :seq", partition=partition, seq=seq)
    if terms is not None:
        tx.run(
            """INSERT INTO dismissals (vault, partition_id, seq, terms)
               VALUES (:vault, :partition, :seq, :terms)""",
            partition=partition,
            seq=seq,
            terms=json.dumps(sorted(terms)),
        )


def clear(tx: Transaction, partition: int) -> None:
    """Take back all of one user's."""
    tx.run(f"DELETE FROM dismissals WHERE {_OWN}", partition=partition)
