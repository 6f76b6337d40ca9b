"""How far a language model has read, and the meter of its use."""

from dataclasses import dataclass
from typing import Any

from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope

_COUNTS = ("calls", "input_tokens", "output_tokens", "notes", "dropped", "failures")
_WORTH_READING = "m.kind = 'message' AND m.origin <> 'machine' AND m.said_at >= :since"


@dataclass(frozen=True, slots=True)
class Bookmark:
    """How far one thread was read, and how many calls have failed there since."""

    thread: int
    read_to: int = 0
    failures: int = 0


def bookmark(tx: Transaction, thread: int) -> Bookmark:
    """A thread's bookmark, at its start if it was never read."""
    sql = "SELECT read_to, failures FROM bookmarks WHERE vault = :vault AND thread = :thread"
    return Bookmark(thread, *next(iter(tx.rows(sql, thread=thread)), ()))


def advance(tx: Transaction, old: Bookmark, read_to: int) -> bool:
    """Move a bookmark; False if another process has moved it meanwhile."""
    return _move(tx, old, read_to, 0)


def stall(tx: Transaction, old: Bookmark) -> None:
    """Count a failure at a bookmark, which sends its thread to the back of the queue."""
    _move(tx, old, old.read_to, old.failures + 1)


def _move(tx: Transaction, old: Bookmark, read_to: int, failures: int) -> bool:
    return bool(
        tx.run(
            """INSERT INTO bookmarks (vault, thread, read_to, failures)
               VALUES (:vault, :thread, :read_to, :failures)
               ON CONFLICT (vault, thread) DO UPDATE
               SET read_to = excluded.read_to, failures = excluded.failures
               WHERE bookmarks.read_to = :expected""",
            thread=old.thread,
            read_to=read_to,
            failures=failures,
            expected=old.read_to,
        )
    )


def unread_threads(
    tx: Transaction, since: int, quiet_since: int, full: int
) -> list[tuple[str | None, int]]:
    """The user and thread of unread messages, where those are quiet or number `full` or more."""
    rows = tx.rows(
        f"""SELECT p.user_id, m.thread FROM partitions p CROSS JOIN memories m
            LEFT JOIN bookmarks b ON b.vault = m.vault AND b.thread = m.thread
            WHERE p.vault = :vault AND m.vault = :vault AND m.partition_id = p.id
              AND {_WORTH_READING} AND m.retired_at IS NULL AND m.seq > coalesce(b.read_to, 0)
            GROUP BY p.user_id, m.thread
            HAVING max(m.stored_at) <= :quiet_since OR count(*) >= :full
            ORDER BY max(coalesce(b.failures, 0)), min(m.said_at), min(m.seq)""",
        since=since,
        quiet_since=quiet_since,
        full=full,
    )
    return [(user or None, thread) for user, thread in rows]


def unread(tx: Transaction, scope: Scope, mark: Bookmark, since: int, limit: int) -> list[Stored]:
    """The next messages after a bookmark."""
    tail = (
        f"AND m.thread = :thread AND m.seq > :seq AND {_WORTH_READING} ORDER BY m.seq LIMIT :limit"
    )
    return memories.select(
        tx, scope, tail, thread=mark.thread, seq=mark.read_to, since=since, limit=limit
    )


def count_call(tx: Transaction, day: int, cap: int) -> bool:
    """Count a call that is about to be made; False, and not counted, once the cap is reached."""
    return cap > 0 and bool(
        tx.run(
            """INSERT INTO llm_usage (vault, day, calls) VALUES (:vault, :day, 1)
               ON CONFLICT (vault, day) DO UPDATE SET calls = llm_usage.calls + 1
               WHERE llm_usage.calls < :cap""",
            day=day,
            cap=cap,
        )
    )


def count(tx: Transaction, day: int, **amounts: int) -> None:
    """Add to the counts of a day on which a call was counted."""
    additions = ", ".join(f"{name} = {name} + :{name}" for name in _COUNTS if name in amounts)
    tx.run(
        f"UPDATE llm_usage SET {additions} WHERE vault = :vault AND day = :day", day=day, **amounts
    )


def count_failure(tx: Transaction, day: int, reason: str, now: int) -> None:
    """Record that a counted call failed."""
    tx.run(
        """UPDATE llm_usage SET failures = failures + 1, last_failure = :reason, failed_at = :now
           WHERE vault = :vault AND day = :day""",
        day=day,
        reason=reason,
        now=now,
    )


def calls(tx: Transaction, day: int) -> int:
    """How many calls were made on a day."""
    sql = "SELECT calls FROM llm_usage WHERE vault = :vault AND day = :day"
    return int(tx.value(sql, day=day) or 0)


def last_failed_at(tx: Transaction) -> int:
    """When a call last failed; 0 if none has."""
    return int(tx.value("SELECT max(failed_at) FROM llm_usage WHERE vault = :vault") or 0)


def usage(tx: Transaction, limit: int) -> dict[int, dict[str, Any]]:
    """The counts and last failure of the latest days, newest first."""
    names = (*_COUNTS, "last_failure")
    rows = tx.rows(
        f"""SELECT day, {", ".join(names)} FROM llm_usage WHERE vault = :vault
            ORDER BY day DESC LIMIT :limit""",
        limit=limit,
    )
    return {day: dict(zip(names, values, strict=True)) for day, *values in rows}
