"""The order of messages within a session, and the traces that erased ones leave."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass

from aforesaid.store import audit, changelog
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope

_SLOT = """SELECT place, said_at, mark, seq, id, turn, role, ordinal, project FROM memories
           WHERE vault = :vault AND thread = :thread AND place IS NOT NULL"""


@dataclass(frozen=True, slots=True)
class Slot:
    """What capture needs to know of a stored message."""

    place: int
    said_at: int
    mark: int
    seq: int
    id: str
    turn: str | None
    role: str
    ordinal: int
    project: str


@dataclass(frozen=True, slots=True)
class Tombstone:
    """The identity of an erased memory."""

    id: str
    user_tag: str
    thread: int
    place: int | None
    hint: int
    said_at: int


def last_slots(tx: Transaction, thread: int, project: str, limit: int) -> list[Slot]:
    """The last messages of a thread within a project, newest first."""
    sql = f"{_SLOT} AND project = :project ORDER BY place DESC LIMIT :limit"
    return [Slot(*row) for row in tx.rows(sql, thread=thread, project=project, limit=limit)]


def slots_marked(tx: Transaction, thread: int, project: str, marks: Collection[int]) -> list[Slot]:
    """The messages of a thread within a project that bear any of these marks."""
    sql = f"{_SLOT} AND project = :project AND mark IN :marks"
    return [Slot(*row) for row in tx.rows(sql, thread=thread, project=project, marks=marks)]


def slots_with_ids(tx: Transaction, thread: int, ids: Collection[str]) -> list[Slot]:
    """The messages of a thread that have these ids."""
    return [Slot(*row) for row in tx.rows(f"{_SLOT} AND id IN :ids", thread=thread, ids=ids)]


def slots_between(tx: Transaction, thread: int, since: int, until: int) -> list[Slot]:
    """The messages of a thread that were said in a span of time."""
    sql = f"{_SLOT} AND said_at BETWEEN :since AND :until"
    return [Slot(*row) for row in tx.rows(sql, thread=thread, since=since, until=until)]


def slots_elsewhere(
    tx: Transaction, scope: Scope, thread: int, marks: Collection[int], source: str | None
) -> list[Slot]:
    """The messages of a source in a user's other threads that bear any of these marks."""
    sql = _SLOT.replace("thread = :thread", "thread <> :thread AND mark IN :marks")
    # The sum keeps SQLite on the index of marks.
    sql += " AND partition_id + 0 = :partition AND source = :source"
    rows = tx.rows(sql, thread=thread, marks=marks, partition=scope.partition, source=source)
    return [Slot(*row) for row in rows]


def end(tx: Transaction, thread: int) -> int:
    """The place after a thread's last message, erased or not."""
    sql = "SELECT max(place) FROM {} WHERE vault = :vault AND thread = :thread"
    places = [tx.value(sql.format(table), thread=thread) for table in ("memories", "tombstones")]
    return max((int(place) + 1 for place in places if place is not None), default=0)


def place_after(tx: Transaction, seqs: Collection[int]) -> int:
    """The place after the last of these messages."""
    sql = "SELECT max(place) FROM memories WHERE vault = :vault AND seq IN :seqs"
    return int(tx.value(sql, seqs=seqs)) + 1


def place_in_time(tx: Transaction, thread: int, said_at: int) -> int:
    """The place after the last message that was said no later than this."""
    place = tx.value(
        """SELECT place FROM memories
           WHERE vault = :vault AND thread = :thread AND place IS NOT NULL AND said_at <= :said_at
           ORDER BY place DESC LIMIT 1""",
        thread=thread,
        said_at=said_at,
    )
    return 0 if place is None else int(place) + 1


def shift(tx: Transaction, thread: int, first: int, by: int) -> None:
    """Move all messages from a place on."""
    for table in ("memories", "tombstones"):
        tx.run(
            f"""UPDATE {table} SET place = place + :step
                WHERE vault = :vault AND thread = :thread AND place >= :first""",
            thread=thread,
            first=first,
            step=by,
        )


def bury(tx: Transaction, tombstones: Iterable[Tombstone]) -> None:
    """Keep these identities from coming back."""
    given = {stone.id: stone for stone in reversed(list(tombstones))}
    new = sorted(given.keys() - buried(tx, list(given)))
    changelog.append(tx, new)
    tx.run_many(
        """INSERT INTO tombstones (vault, id, user_tag, thread, place, hint, said_at)
           VALUES (:vault, :id, :user_tag, :thread, :place, :hint, :said_at)
           ON CONFLICT DO NOTHING""",
        (asdict(given[id]) for id in new),
    )


def buried(tx: Transaction, ids: Collection[str]) -> set[str]:
    """Those of these ids that were erased."""
    rows = tx.rows("SELECT id FROM tombstones WHERE vault = :vault AND id IN :ids", ids=ids)
    return {id for (id,) in rows}


def tombstones(
    tx: Transaction,
    *,
    thread: int | None = None,
    user_tag: str | None = None,
    hints: Collection[int] | None = None,
    ids: Collection[str] | None = None,
) -> list[Tombstone]:
    """The tombstones of a thread, of a user, with some hints or ids, or of the whole vault."""
    sql = "SELECT id, user_tag, thread, place, hint, said_at FROM tombstones WHERE vault = :vault"
    if thread is not None:
        sql += " AND thread = :thread"
    if user_tag is not None:
        sql += " AND user_tag = :user_tag"
    if hints is not None:
        sql += " AND hint IN :hints"
    if ids is not None:
        sql += " AND id IN :ids"
    rows = tx.rows(sql, thread=thread, user_tag=user_tag, hints=hints, ids=ids)
    return sorted((Tombstone(*row) for row in rows), key=lambda tombstone: tombstone.id)


def mark_compacted(tx: Transaction, thread: int) -> None:
    """Note that the model has lost sight of all that this thread said or was given so far."""
    tx.run(
        """INSERT INTO compactions (vault, thread, last_seq, last_number)
           VALUES (:vault, :thread, :last_seq, :last_number)
           ON CONFLICT (vault, thread) DO UPDATE
           SET last_seq = excluded.last_seq, last_number = excluded.last_number""",
        thread=thread,
        last_seq=tx.value("SELECT max(seq) FROM memories WHERE vault = :vault") or 0,
        last_number=audit.last_number(tx),
    )


def compaction(tx: Transaction, thread: int) -> tuple[int, int]:
    """The last memory row and audit entry before a thread's latest compaction, or zeros."""
    rows = tx.rows(
        "SELECT last_seq, last_number FROM compactions WHERE vault = :vault AND thread = :thread",
        thread=thread,
    )
    return (rows[0][0], rows[0][1]) if rows else (0, 0)


def recent(tx: Transaction, thread: int, after_seq: int, limit: int) -> list[Slot]:
    """A thread's messages that were stored after a row, newest first."""
    sql = f"{_SLOT} AND seq > :after_seq ORDER BY place DESC LIMIT :limit"
    return [Slot(*row) for row in tx.rows(sql, thread=thread, after_seq=after_seq, limit=limit)]
