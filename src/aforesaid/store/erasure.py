"""Finding what must go with a memory, and deleting it."""

from collections.abc import Collection
from typing import Any

from aforesaid.policy import Retention
from aforesaid.store import memories, replay
from aforesaid.store.database import Transaction
from aforesaid.store.scope import past_retention


def citing(tx: Transaction, seqs: Collection[int]) -> set[int]:
    """The notes that cite any of these memories."""
    rows = tx.rows(
        """SELECT seq FROM citations WHERE vault = :vault
           AND cited IN (SELECT id FROM memories WHERE vault = :vault AND seq IN :seqs)""",
        seqs=seqs,
    )
    return {seq for (seq,) in rows}


def ids_of(tx: Transaction, seqs: Collection[int]) -> list[str]:
    """The ids of these rows."""
    rows = tx.rows("SELECT id FROM memories WHERE vault = :vault AND seq IN :seqs", seqs=seqs)
    return [id for (id,) in rows]


def delete(tx: Transaction, seqs: Collection[int], ids: Collection[str]) -> None:
    """Delete memories with their versions and links. What they superseded stays retired."""
    memories.unlink(tx, seqs)
    drop_copies(tx, ids)
    tx.run("DELETE FROM versions WHERE vault = :vault AND seq IN :seqs", seqs=seqs)
    tx.run("DELETE FROM memories WHERE vault = :vault AND seq IN :seqs", seqs=seqs)
    tx.run(
        "UPDATE memories SET superseded_by = NULL WHERE vault = :vault AND superseded_by IN :ids",
        ids=ids,
    )


def drop_copies(tx: Transaction, ids: Collection[str]) -> None:
    """Delete whatever else quotes these memories."""
    replay.erase_quoting(tx, ids)


def expired(tx: Transaction, now: int, limit: int) -> list[tuple[str | None, int]]:
    """The user and row of memories that are past their own expiry."""
    rows = tx.rows(
        """SELECT p.user_id, m.seq FROM memories m
           JOIN partitions p ON p.vault = m.vault AND p.id = m.partition_id
           WHERE m.vault = :vault AND m.expires_at <= :now LIMIT :limit""",
        now=now,
        limit=limit,
    )
    return [(user or None, seq) for user, seq in rows]


def outlived(
    tx: Transaction, rule: Retention, now: int, limit: int
) -> list[tuple[str | None, int]]:
    """The user and row of memories that are past a retention rule."""
    params: dict[str, Any] = {"limit": limit}
    rows = tx.rows(
        f"""SELECT p.user_id, m.seq FROM partitions p CROSS JOIN memories m
            WHERE p.vault = :vault AND m.vault = :vault AND m.partition_id = p.id
              AND {past_retention(rule, now, "rule", params)} LIMIT :limit""",
        **params,
    )
    return [(user or None, seq) for user, seq in rows]
