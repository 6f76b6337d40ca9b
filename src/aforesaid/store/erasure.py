"""Finding what must go with a memory, and deleting it."""

from collections.abc import Collection
from typing import Any

from aforesaid.store import memories, replay, traces, unread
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
    unread.remove(tx, seqs)
    memories.unlink(tx, seqs)
    drop_copies(tx, ids)
    for table in ("dismissals", "versions", "memories"):
        tx.run(f"DELETE FROM {table} WHERE vault = :vault AND seq IN :seqs", seqs=seqs)
    tx.run(
        "UPDATE memories SET superseded_by = NULL WHERE vault = :vault AND superseded_by IN :ids",
        ids=ids,
    )


def detach_passages(tx: Transaction, seqs: Collection[int]) -> None:
    """Cut passages off from their memories, by a negative `seq`, so that they can go later."""
    theirs = "vault = :vault AND seq IN :seqs"
    tx.run(
        f"""DELETE FROM unembedded
            WHERE vault = :vault AND passage IN (SELECT id FROM passages WHERE {theirs})""",
        seqs=seqs,
    )
    tx.run(f"UPDATE passages SET seq = -seq WHERE {theirs}", seqs=seqs)


def detached(tx: Transaction, limit: int) -> list[tuple[int, int]]:
    """The partition and `seq` of some passages that were cut off."""
    sql = "SELECT partition_id, seq FROM passages WHERE vault = :vault AND seq < 0"
    return tx.rows(f"{sql} ORDER BY seq DESC LIMIT :limit", limit=limit)


def only_expired(tx: Transaction, among: Collection[str] | None = None) -> set[str]:
    """The ids that expiry has erased, and no request."""
    if among is None:
        logged = "SELECT i.memory_id FROM audit a CROSS JOIN audit_memories i WHERE"
    else:
        logged = """SELECT i.memory_id FROM audit_memories i CROSS JOIN audit a
                    WHERE i.memory_id IN :ids AND"""
    logged += " a.vault = :vault AND i.vault = :vault AND i.number = a.number"
    sql = f"{logged} AND a.action = 'expired' EXCEPT {logged} AND a.action = 'erased'"
    return {id for (id,) in tx.rows(sql, ids=among)}


def drop_copies(tx: Transaction, ids: Collection[str]) -> None:
    """Delete whatever else quotes these memories."""
    replay.erase_quoting(tx, ids)


def due(
    tx: Transaction, rule: Retention | None, now: int, limit: int, *, stored_by_then: bool = False
) -> list[tuple[str | None, int]]:
    """The user and row of memories that are past a rule or, with none, their own expiry."""
    condition, params = _is_due(rule, now)
    if stored_by_then:
        condition, params = f"{condition} AND m.stored_at < :now", params | {"now": now}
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


def count_up_to(tx: Transaction, limit: int) -> int:
    """How many memories the vault holds, counting no further than a limit."""
    some = "SELECT 1 FROM memories WHERE vault = :vault LIMIT :limit"
    return int(tx.value(f"SELECT count(*) FROM ({some}) AS counted", limit=limit))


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
