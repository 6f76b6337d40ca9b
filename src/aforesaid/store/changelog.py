"""What changed, in order, for sync. See the migration `sync`.

PostgreSQL commits rows in another order than it draws their serials, so a cursor over those would
miss some. Writers only append, and whoever reads the log first numbers what has been committed.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from aforesaid.store import properties
from aforesaid.store.database import Database, Transaction

ALIASES = ""
"""In place of an id: projects were merged."""
_NUMBERED_AT_ONCE = 20_000  # Holds up SQLite's other writers for about a tenth of a second.
_UNNUMBERED = "FROM changes WHERE vault = :vault AND number IS NULL"


class Change(NamedTuple):
    """A change to a memory that is there, with its `seq` and its user, or to one that is gone."""

    number: int
    id: str
    seq: int | None
    user: str | None


def append(tx: Transaction, ids: Iterable[str]) -> None:
    """Note that these memories were written or erased."""
    tx.run_many("INSERT INTO changes (vault, id) VALUES (:vault, :id)", ({"id": id} for id in ids))


def append_rows(tx: Transaction, seqs: Collection[int]) -> None:
    """The same, by row number."""
    tx.run(
        """INSERT INTO changes (vault, id)
           SELECT vault, id FROM memories WHERE vault = :vault AND seq IN :seqs""",
        seqs=seqs,
    )


def last_serial(tx: Transaction) -> int:
    """What `credit` needs to know the rows that follow."""
    return int(tx.value("SELECT max(serial) FROM changes WHERE vault = :vault") or 0)


def credit(tx: Transaction, run: str, ids: Collection[str], after_serial: int) -> None:
    """Note that this transaction's changes to these memories came from a sync."""
    sql = "UPDATE changes SET run = :run WHERE vault = :vault AND serial > :after AND id IN :ids"
    tx.run(sql, run=run, ids=ids, after=after_serial)


def number_new(database: Database) -> None:
    """Number all that has been committed so far."""
    with database.read() as tx:
        last = tx.value(f"SELECT max(serial) {_UNNUMBERED}")
    while last is not None:
        with database.write() as tx:
            properties.put(tx, "numbering", "")  # The row's lock orders those who do this.
            first = tx.value(f"SELECT min(serial) {_UNNUMBERED}")
            if first is None or first > last:
                return
            tx.run(
                """UPDATE changes SET number = serial + :shift
                   WHERE vault = :vault AND number IS NULL AND serial BETWEEN :first AND :stop""",
                shift=last_number(tx) + 1 - first,
                first=first,
                stop=first + _NUMBERED_AT_ONCE,
            )


def last_number(tx: Transaction) -> int:
    """The cursor of one who has seen everything."""
    return int(tx.value("SELECT max(number) FROM changes WHERE vault = :vault") or 0)


def after(
    tx: Transaction, cursor: int, run: str, users: Mapping[str, str | None] | None, limit: int
) -> list[Change]:
    """The next changes, bar those of a run: everybody's, or those of `users`, by their tags."""
    theirs = """AND (p.user_id IN :users OR c.id = '' OR EXISTS (SELECT 1 FROM tombstones t
        WHERE t.vault = :vault AND t.id = c.id AND t.user_tag IN :tags))"""
    rows = tx.rows(
        f"""SELECT c.number, c.id, m.seq, nullif(p.user_id, '') FROM changes c
            LEFT JOIN memories m ON m.vault = :vault AND m.id = c.id
            LEFT JOIN partitions p ON p.vault = :vault AND p.id = m.partition_id
            WHERE c.vault = :vault AND c.number > :cursor AND coalesce(c.run, '') <> :run
            {"" if users is None else theirs} ORDER BY c.number LIMIT :limit""",
        cursor=cursor,
        run=run,
        users=[user or "" for user in (users or {}).values()],
        tags=list(users or ()),
        limit=limit,
    )
    return list(map(Change._make, rows))


def add_checkpoint(tx: Transaction, token: str) -> None:
    """Mark the present in this vault's history."""
    tx.run("INSERT INTO checkpoints (vault, token) VALUES (:vault, :token)", token=token)


def has_checkpoint(tx: Transaction, token: str) -> bool:
    """Whether this vault still has all that it had when the token was added."""
    sql = "SELECT 1 FROM checkpoints WHERE vault = :vault AND token = :token"
    return bool(tx.value(sql, token=token))
