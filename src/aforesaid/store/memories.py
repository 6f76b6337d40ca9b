"""Reading and writing memories."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from aforesaid.store import changelog, versions
from aforesaid.store.database import Row, Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import label_of
from aforesaid.values.memory import SHARED, Memory
from aforesaid.values.moments import from_micros, offset_s, to_micros

_PLAIN = (
    *("id", "kind", "text", "origin", "role", "speaker", "session", "turn", "source", "agent"),
    *("author", "version", "because", "outcome", "key", "superseded_by"),
)
_CONVERTED = (
    *("project", "said_at", "offset_s", "stored_at", "updated_at", "expires_at", "retired_at"),
    *("pinned", "reviewed", "cites", "metadata", "thread", "place", "ordinal", "mark"),
    "changed_at",
)
_WRITTEN = (*_PLAIN, *_CONVERTED)
_SELECT = f"SELECT m.seq, {', '.join(f'm.{name}' for name in _WRITTEN)} FROM memories m"
_INSERT = (
    f"INSERT INTO memories (vault, partition_id, {', '.join(_WRITTEN)})"
    f" VALUES (:vault, :partition, {', '.join(f':{name}' for name in _WRITTEN)}) RETURNING seq"
)
_UPDATE = (
    f"UPDATE memories SET {', '.join(f'{name} = :{name}' for name in _WRITTEN if name != 'id')}"
    " WHERE vault = :vault AND seq = :seq"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    """A memory with what only the store knows about it. See the first migration."""

    memory: Memory
    thread: int
    mark: int
    place: int | None = None
    ordinal: int = 0
    changed_at: dict[str, int] = field(default_factory=dict)
    seq: int = 0
    """Its row number, never reused; 0 until it is inserted."""


def insert(tx: Transaction, partition: int, row: Stored) -> Stored:
    """Add a memory and return it with its `seq`."""
    row = replace(row, seq=tx.value(_INSERT, partition=partition, **_columns(row)))
    _link(tx, row)
    changelog.append(tx, [row.memory.id])
    return row


def update(tx: Transaction, row: Stored) -> None:
    """Overwrite a memory's row."""
    tx.run(_UPDATE, seq=row.seq, **_columns(row))
    unlink(tx, [row.seq])
    _link(tx, row)
    changelog.append(tx, [row.memory.id])


def count_change(tx: Transaction, seq: int, name: str) -> None:
    """Advance one entry of a row's `changed_at`, for a part of it that is kept elsewhere."""
    where = "WHERE vault = :vault AND seq = :seq"
    times = json.loads(tx.value(f"SELECT changed_at FROM memories {where}", seq=seq) or "{}")
    times[name] = times.get(name, 0) + 1
    tx.run(f"UPDATE memories SET changed_at = :times {where}", seq=seq, times=json.dumps(times))


def unlink(tx: Transaction, seqs: Collection[int]) -> None:
    """Drop these memories from the indexes of metadata and citations."""
    tx.run("DELETE FROM labels WHERE vault = :vault AND seq IN :seqs", seqs=seqs)
    tx.run("DELETE FROM citations WHERE vault = :vault AND seq IN :seqs", seqs=seqs)


def select(tx: Transaction, scope: Scope, tail: str = "", /, **params: Any) -> list[Stored]:
    """The memories in scope. `tail` adds conditions and an order, and is for `store` alone.

    Under `as_of` each has the text that it had then.
    """
    where, bound = scope.where()
    rows = tx.rows(f"{_SELECT} WHERE {where} {tail}", **bound, **params)
    found = [_stored(row, scope.user) for row in rows]
    if scope.as_of is None:
        return found
    return [replace(r, memory=versions.as_of(tx, r.seq, r.memory, scope.as_of)) for r in found]


def by_seq(tx: Transaction, scope: Scope, seqs: Collection[int]) -> list[Stored]:
    """Those of these rows that are in scope, oldest row first."""
    return select(tx, scope, "AND m.seq IN :seqs ORDER BY m.seq", seqs=seqs)


def visible(tx: Transaction, scope: Scope, seqs: Collection[int]) -> list[Stored]:
    """As `by_seq`, in the shared partition too."""
    return [row for each in scope.each() if seqs for row in by_seq(tx, each, seqs)]


def by_id(tx: Transaction, scope: Scope, ids: Collection[str]) -> list[Stored]:
    """Those of these memories that are in scope, in no particular order."""
    return select(tx, scope, "AND m.id IN :ids", ids=ids)


def by_prefix(tx: Transaction, scope: Scope, prefix: str) -> list[Stored]:
    """Up to two memories whose id starts this way."""
    tail = "AND m.id BETWEEN :low AND :high ORDER BY m.id LIMIT 2"
    return select(tx, scope, tail, low=prefix, high=prefix + "z" * 16)


def by_key(tx: Transaction, scope: Scope, key: str) -> Stored | None:
    """The current document with this key."""
    rows = select(tx, scope, "AND m.key = :key AND m.retired_at IS NULL LIMIT 1", key=key)
    return rows[0] if rows else None


def labelled(tx: Transaction, scope: Scope, name: str, values: Collection[str]) -> list[Stored]:
    """The memories whose metadata has one of these values under a name."""
    tail = "AND m.seq IN (SELECT seq FROM labels WHERE vault = :vault AND pair IN :pairs)"
    return select(tx, scope, tail, pairs=[label_of(name, value) for value in values])


def by_mark(tx: Transaction, scope: Scope, mark: int) -> list[Stored]:
    """The memories whose first text bears this mark."""
    return select(tx, scope, "AND m.mark = :mark", mark=mark)


def nearest(
    tx: Transaction, scope: Scope, thread: int, role: str, turn: str | None, at: int, within: int
) -> Stored | None:
    """A thread's message of a turn or, with no turn, the one stored nearest to a moment.

    An answer is looked for only after the moment.
    """
    match = "m.turn = :turn" if turn else "m.stored_at BETWEEN :first AND :last"
    rows = select(
        tx,
        scope,
        f"AND m.thread = :thread AND m.role = :role AND {match}"
        " ORDER BY abs(m.stored_at - :at), m.place LIMIT 1",
        thread=thread,
        role=role,
        turn=turn,
        at=at,
        first=at if role == "assistant" else at - within,
        last=at + within,
    )
    return rows[0] if rows else None


def under_key(tx: Transaction, scope: Scope, prefix: str, limit: int, offset: int) -> list[Stored]:
    """The current documents whose key starts this way, in the order of their keys' bytes."""
    tail = (
        "AND m.key >= :prefix AND substr(m.key, 1, :length) = :prefix AND m.retired_at IS NULL"
        " ORDER BY m.key LIMIT :limit OFFSET :offset"
    )
    return select(tx, scope, tail, prefix=prefix, length=len(prefix), limit=limit, offset=offset)


def page(
    tx: Transaction, scope: Scope, *, limit: int, offset: int = 0, oldest_first: bool = False
) -> list[Stored]:
    """Memories by the time they were said, or one session's messages in the order of capture."""
    order = "ASC" if oldest_first else "DESC"
    is_session = "session" in scope.filters and scope.filters.get("kind") == ["message"]
    first = "m.place" if is_session else "m.said_at"
    tail = f"ORDER BY {first} {order}, m.seq {order} LIMIT :limit OFFSET :offset"
    return select(tx, scope, tail, limit=limit, offset=offset)


def after(tx: Transaction, scope: Scope, seq: int, limit: int) -> list[Stored]:
    """The next rows after `seq`, for walking a whole partition."""
    return select(tx, scope, "AND m.seq > :seq ORDER BY m.seq LIMIT :limit", seq=seq, limit=limit)


def around(tx: Transaction, scope: Scope, thread: int, first: int, last: int) -> list[Stored]:
    """The messages of a thread from one place to another, in order."""
    tail = "AND m.thread = :thread AND m.place BETWEEN :first AND :last ORDER BY m.place"
    return select(tx, scope, tail, thread=thread, first=first, last=last)


def of_turns(tx: Transaction, scope: Scope, thread: int, turns: Collection[str]) -> list[Stored]:
    """The messages of these turns of a thread, in order."""
    tail = "AND m.thread = :thread AND m.turn IN :turns AND m.place IS NOT NULL ORDER BY m.place"
    return select(tx, scope, tail, thread=thread, turns=turns)


def latest(tx: Transaction, scope: Scope, thread: int, limit: int) -> list[Stored]:
    """The last messages of a thread, in order."""
    tail = "AND m.thread = :thread AND m.place IS NOT NULL ORDER BY m.place DESC LIMIT :limit"
    return select(tx, scope, tail, thread=thread, limit=limit)[::-1]


def seqs(tx: Transaction, scope: Scope) -> list[int]:
    """The row numbers of all that is in scope."""
    where, params = scope.where()
    return [seq for (seq,) in tx.rows(f"SELECT m.seq FROM memories m WHERE {where}", **params)]


def wording(tx: Transaction, seqs: Collection[int]) -> dict[int, tuple[str, ...]]:
    """The speaker, text, reason and outcome of each memory, with "" for those that it lacks."""
    rows = tx.rows(
        """SELECT seq, speaker, text, because, outcome FROM memories
           WHERE vault = :vault AND seq IN :seqs""",
        seqs=seqs,
    )
    return {seq: tuple(part or "" for part in parts) for seq, *parts in rows}


def count(tx: Transaction, scope: Scope) -> int:
    """How many memories are in scope."""
    where, params = scope.where()
    return int(tx.value(f"SELECT count(*) FROM memories m WHERE {where}", **params))


def any_at_all(tx: Transaction) -> bool:
    """Whether the vault holds a memory, for any user."""
    return bool(tx.value("SELECT 1 FROM memories WHERE vault = :vault LIMIT 1"))


def known_ids(tx: Transaction, ids: Sequence[str]) -> set[str]:
    """Those of these ids that the vault holds, for any user."""
    rows = tx.rows("SELECT id FROM memories WHERE vault = :vault AND id IN :ids", ids=ids)
    return {id for (id,) in rows}


def holders(tx: Transaction, ids: Collection[str]) -> dict[str, str | None]:
    """The user who has each of these memories, if anyone has."""
    rows = tx.rows(
        """SELECT m.id, p.user_id FROM memories m CROSS JOIN partitions p
           WHERE m.vault = :vault AND m.id IN :ids
           AND p.vault = :vault AND p.id = m.partition_id""",
        ids=ids,
    )
    return {id: user or None for id, user in rows}


def citing(tx: Transaction, ids: Collection[str]) -> dict[str, list[str]]:
    """For each of these ids, held or erased, those of the notes that cite it."""
    found: dict[str, list[str]] = {id: [] for id in ids}
    for cited, note in tx.rows(
        """SELECT c.cited, m.id FROM citations c CROSS JOIN memories m
           WHERE c.vault = :vault AND c.cited IN :ids AND m.vault = :vault AND m.seq = c.seq""",
        ids=ids,
    ):
        found[cited].append(note)
    return found


def count_after(tx: Transaction, seq: int) -> int:
    """How many rows come after `seq`, for any user."""
    sql = "SELECT count(*) FROM memories WHERE vault = :vault AND seq > :seq"
    return int(tx.value(sql, seq=seq))


def seqs_by_user(tx: Transaction, seq: int, limit: int) -> dict[str | None, list[int]]:
    """The next row numbers after `seq`, for walking the whole vault."""
    found: dict[str | None, list[int]] = {}
    for user, number in tx.rows(
        """SELECT p.user_id, m.seq FROM memories m CROSS JOIN partitions p
           WHERE m.vault = :vault AND m.seq > :seq AND p.vault = :vault AND p.id = m.partition_id
           ORDER BY m.seq LIMIT :limit""",
        seq=seq,
        limit=limit,
    ):
        found.setdefault(user or None, []).append(number)
    return found


def _link(tx: Transaction, row: Stored) -> None:
    if row.memory.metadata:
        tx.run_many(
            "INSERT INTO labels (vault, seq, pair) VALUES (:vault, :seq, :pair)",
            ({"seq": row.seq, "pair": label_of(*pair)} for pair in row.memory.metadata.items()),
        )
    if row.memory.cites:
        tx.run_many(
            "INSERT INTO citations (vault, cited, seq) VALUES (:vault, :cited, :seq)",
            ({"seq": row.seq, "cited": cited} for cited in set(row.memory.cites)),
        )


def _columns(row: Stored) -> dict[str, Any]:
    memory = row.memory
    changed = memory.updated_at != memory.stored_at
    return {name: getattr(memory, name) for name in _PLAIN} | {
        "project": memory.project or "",
        "said_at": to_micros(memory.said_at),
        "offset_s": offset_s(memory.said_at),
        "stored_at": to_micros(memory.stored_at),
        "updated_at": to_micros(memory.updated_at) if changed else None,
        "expires_at": to_micros(memory.expires_at),
        "retired_at": to_micros(memory.retired_at),
        "pinned": int(memory.pinned),
        "reviewed": int(memory.reviewed),
        "cites": json.dumps(memory.cites) if memory.cites else None,
        "metadata": json.dumps(memory.metadata) if memory.metadata else None,
        "thread": row.thread,
        "place": row.place,
        "ordinal": row.ordinal,
        "mark": row.mark,
        "changed_at": json.dumps(row.changed_at) if row.changed_at else None,
    }


def _stored(row: Row, user: str | None) -> Stored:
    project, said_at, offset, stored_at, updated_at, expires_at, retired_at = row[-16:-9]
    pinned, reviewed, cites, metadata, thread, place, ordinal, mark, changed_at = row[-9:]
    stored = from_micros(stored_at)
    memory = Memory(
        **dict(zip(_PLAIN, row[1:], strict=False)),
        user=None if user == SHARED else user,
        shared=user == SHARED,
        project=project or None,
        said_at=from_micros(said_at, offset),
        stored_at=stored,
        updated_at=from_micros(updated_at) or stored,
        expires_at=from_micros(expires_at),
        retired_at=from_micros(retired_at),
        pinned=bool(pinned),
        reviewed=bool(reviewed),
        cites=tuple(json.loads(cites)) if cites else (),
        metadata=json.loads(metadata) if metadata else {},
    )
    return Stored(
        memory=memory,
        seq=row[0],
        thread=thread,
        place=place,
        ordinal=ordinal,
        mark=mark,
        changed_at=json.loads(changed_at) if changed_at else {},
    )
