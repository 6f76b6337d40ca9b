"""Finding what must go with a memory, and deleting it."""

from collections.abc import Collection
from typing import Any

from aforesaid.store import memories, replay, traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import past_retention
from aforesaid.values.policy import Retention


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
    """Delete memories with their versions, links and traces. What they superseded stays retired."""
    traces.erase(tx, seqs)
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


def due(
    tx: Transaction, rule: Retention | None, now: int, limit: int
) -> list[tuple[str | None, int]]:
    """The user and row of memories that are past a rule or, with none, their own expiry."""
    condition, params = _is_due(rule, now)
    # The order of the join picks the index: each partition's by time, or the one of expiries.
    tables = "partitions p CROSS JOIN memories m" if rule else "memories m CROSS JOIN partitions p"
    rows = tx.rows(
        f"""SELECT p.user_id, m.seq FROM {tables}
            WHERE p.vault = :vault AND m.vault = :vault AND m.partition_id = p.id
              AND {condition} LIMIT :limit""",
        limit=limit,
        **params,
    )
    return [(user or None, seq) for user, seq in rows]


def still_due(
    tx: Transaction, rule: Retention | None, now: int, seqs: Collection[int]
) -> list[int]:
    """Those of these rows that `due` would give."""
    condition, params = _is_due(rule, now)
    sql = f"SELECT m.seq FROM memories m WHERE m.vault = :vault AND m.seq IN :seqs AND {condition}"
    return [seq for (seq,) in tx.rows(sql, seqs=seqs, **params)]


def _is_due(rule: Retention | None, now: int) -> tuple[str, dict[str, Any]]:
    if rule is None:
        return "m.expires_at <= :now", {"now": now}
    params: dict[str, Any] = {}
    return past_retention(rule, now, "rule", params), params
