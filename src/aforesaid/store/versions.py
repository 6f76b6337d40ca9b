"""The earlier states of memories that have changed."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from aforesaid.store.database import Transaction
from aforesaid.values.memory import Memory, Version
from aforesaid.values.moments import from_micros, to_micros


def save(tx: Transaction, seq: int, versions: Iterable[Version]) -> None:
    """Add versions, or overwrite the words of those that exist."""
    tx.run_many(
        """INSERT INTO versions
               (vault, seq, number, change, written_at, superseded_by, because, outcome, text)
           VALUES
               (:vault, :seq, :number, :change, :written_at, :superseded_by, :because, :outcome,
                :text)
           ON CONFLICT (vault, seq, number) DO UPDATE
           SET because = excluded.because, outcome = excluded.outcome, text = excluded.text""",
        (asdict(v) | {"seq": seq, "written_at": to_micros(v.written_at)} for v in versions),
    )


def replace_all(tx: Transaction, seq: int, versions: Iterable[Version]) -> None:
    """Give a memory another history."""
    tx.run("DELETE FROM versions WHERE vault = :vault AND seq = :seq", seq=seq)
    save(tx, seq, versions)


def first(memory: Memory) -> Version:
    """The only version of a memory that never changed."""
    return Version(
        number=1,
        change="created",
        written_at=memory.said_at,
        text=memory.text,
        because=memory.because,
        outcome=memory.outcome,
    )


def timed_as(field: str) -> str:
    """A field's name in `changed_at`. A retirement and its successor change as one."""
    return "retired_at" if field == "superseded_by" else field


def history(tx: Transaction, seq: int, memory: Memory) -> list[Version]:
    """All versions, oldest first, the current one included."""
    if memory.version == 1:
        return [first(memory)]
    rows = tx.rows(
        """SELECT number, change, written_at, text, because, outcome, superseded_by FROM versions
           WHERE vault = :vault AND seq = :seq ORDER BY number""",
        seq=seq,
    )
    return [
        Version(
            number=number,
            change=change,
            written_at=from_micros(written_at),
            text=text,
            because=because,
            outcome=outcome,
            superseded_by=superseded_by,
        )
        for number, change, written_at, text, because, outcome, superseded_by in rows
    ]


def as_of(tx: Transaction, seq: int, memory: Memory, moment: int) -> Memory:
    """The memory with the words that it had at a moment."""
    oldest, *later = history(tx, seq, memory)
    then = [oldest, *(v for v in later if to_micros(v.written_at) <= moment)][-1]
    return replace(
        memory, version=then.number, text=then.text, because=then.because, outcome=then.outcome
    )
