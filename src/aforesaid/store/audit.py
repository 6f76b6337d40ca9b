"""The audit log. Rows are only ever added, and hold ids, never text."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aforesaid.store.database import Transaction
from aforesaid.values.reports import Action

_PLAIN = ("action", "surface", "actor", "user_tag", "thread", "turn", "tokens", "gate", "mid_turn")
PROJECT = """(SELECT CASE WHEN m.session IS NOT NULL THEN m.project END FROM memories m
              WHERE m.vault = :vault AND m.thread = audit.thread AND m.place IS NOT NULL LIMIT 1)"""
"""That of an entry's session. The log outlives erasure, so it holds no project's name itself."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One row of the log. The fields from `thread` to `signals` describe a recall."""

    at: int
    action: Action
    surface: str
    actor: str | None
    user_tag: str
    memory_ids: Sequence[str]
    thread: int | None = None
    turn: str | None = None
    tokens: int | None = None
    gate: str | None = None
    mid_turn: int = 0
    signals: Sequence[Mapping[str, float]] = ()
    number: int = 0


def append(tx: Transaction, entry: Entry) -> None:
    """Add an entry."""
    number = tx.value(
        f"""INSERT INTO audit (vault, done_at, {", ".join(_PLAIN)})
            VALUES (:vault, :at, :{", :".join(_PLAIN)}) RETURNING number""",
        at=entry.at,
        **{name: getattr(entry, name) for name in _PLAIN},
    )
    signals = [json.dumps(each, separators=(",", ":")) for each in entry.signals]
    tx.run_many(
        """INSERT INTO audit_memories (vault, number, slot, memory_id, signals)
           VALUES (:vault, :number, :slot, :id, :signals)""",
        (
            {
                "number": number,
                "slot": slot,
                "id": id,
                "signals": signals[slot] if signals else None,
            }
            for slot, id in enumerate(entry.memory_ids)
        ),
    )


def newest(
    tx: Transaction,
    *,
    limit: int,
    user_tag: str | None = None,
    action: Action | None = None,
    among: Collection[Action] | None = None,
    memory_ids: Collection[str] | None = None,
    thread: int | None = None,
    projects: Collection[str] | None = None,
    before: int | None = None,
    after: int | None = None,
) -> list[Entry]:
    """Entries that meet all the conditions given, newest first."""
    conditions = {
        "user_tag": ("user_tag = :user_tag", user_tag),
        "action": ("action = :action", action),
        "among": ("action IN :among", among),
        "thread": ("thread = :thread", thread),
        "projects": (f"{PROJECT} IN :projects", projects),
        "before": ("number < :before", before),
        "after": ("number > :after", after),
        "ids": (
            "number IN (SELECT number FROM audit_memories"
            " WHERE vault = :vault AND memory_id IN :ids)",
            memory_ids,
        ),
    }
    given = {name: pair for name, pair in conditions.items() if pair[1] is not None}
    where = "".join(f" AND {clause}" for clause, _ in given.values())
    rows = tx.rows(
        f"""SELECT number, done_at, {", ".join(_PLAIN)}
            FROM audit WHERE vault = :vault{where} ORDER BY number DESC LIMIT :limit""",
        limit=limit,
        **{name: value for name, (_, value) in given.items()},
    )
    items = _items(tx, [row[0] for row in rows])
    return [
        Entry(
            **dict(zip(("number", "at", *_PLAIN), row, strict=True)),
            memory_ids=[id for id, _ in items[row[0]]],
            signals=[json.loads(signals) for _, signals in items[row[0]] if signals],
        )
        for row in rows
    ]


def _items(tx: Transaction, numbers: list[int]) -> dict[int, list[tuple[str, Any]]]:
    items = defaultdict(list)
    for number, id, signals in tx.rows(
        """SELECT number, memory_id, signals FROM audit_memories
           WHERE vault = :vault AND number IN :numbers ORDER BY number, slot""",
        numbers=numbers,
    ):
        items[number].append((id, signals))
    return items


def given(tx: Transaction, thread: int, *, after: int, since: int, turn: str | None) -> set[str]:
    """What a thread was given after an entry and since a time, in turns other than `turn`."""
    rows = tx.rows(
        """SELECT i.memory_id FROM audit a
           JOIN audit_memories i ON i.vault = a.vault AND i.number = a.number
           WHERE a.vault = :vault AND a.thread = :thread AND a.number > :after
             AND a.action = 'injected' AND a.done_at >= :since
             AND (a.turn IS NULL OR a.turn <> :turn)""",
        thread=thread,
        after=after,
        since=since,
        turn=turn or "",
    )
    return {id for (id,) in rows}


def last_number(tx: Transaction) -> int:
    """The number of the newest entry, or 0."""
    return int(tx.value("SELECT max(number) FROM audit WHERE vault = :vault") or 0)


def retag(tx: Transaction, old: str, new: str) -> None:
    """Give a user another stand-in, in the log and on tombstones."""
    for table in ("audit", "tombstones"):
        sql = f"UPDATE {table} SET user_tag = :new WHERE vault = :vault AND user_tag = :old"
        tx.run(sql, old=old, new=new)
