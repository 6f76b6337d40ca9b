"""The queue of messages that are still to be read for the profile."""

from collections.abc import Collection

from aforesaid.store.database import Transaction


def add(tx: Transaction, seqs: Collection[int], *, awaits_model: bool = False) -> None:
    """Queue those of these rows that are people's messages."""
    tx.run(
        """INSERT INTO unread (vault, seq, awaits_model)
           SELECT vault, seq, :awaits FROM memories
           WHERE vault = :vault AND seq IN :seqs AND kind = 'message' AND origin = 'person'
           ON CONFLICT (vault, seq) DO UPDATE SET awaits_model = excluded.awaits_model""",
        seqs=seqs,
        awaits=int(awaits_model),
    )


def remove(tx: Transaction, seqs: Collection[int]) -> None:
    """Take messages off the queue."""
    tx.run("DELETE FROM unread WHERE vault = :vault AND seq IN :seqs", seqs=seqs)


def first(tx: Transaction, limit: int, *, awaits_model: bool) -> dict[str | None, list[int]]:
    """The rows that were stored first, by user."""
    found: dict[str | None, list[int]] = {}
    for user, seq in tx.rows(
        """SELECT p.user_id, u.seq FROM unread u CROSS JOIN memories m CROSS JOIN partitions p
           WHERE u.vault = :vault AND u.awaits_model = :awaits AND m.vault = :vault
             AND m.seq = u.seq AND p.vault = :vault AND p.id = m.partition_id
           ORDER BY u.seq LIMIT :limit""",
        awaits=int(awaits_model),
        limit=limit,
    ):
        found.setdefault(user or None, []).append(seq)
    return found
