"""Each turn's trace, and the keys by which it is found. See the migration of this name."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from aforesaid.store import changelog
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import label_of
from aforesaid.values.trace import Step, Trace

_DEEPEST = 5000
"""How many messages back a branch is looked for: months of work, and a few milliseconds."""


@dataclass(frozen=True, slots=True)
class Traced:
    """A stored trace. `seq` and `place` are those of its turn's first message."""

    seq: int
    thread: int
    turn: str | None
    place: int
    trace: Trace


def of_messages(tx: Transaction, seqs: Collection[int]) -> dict[int, Traced]:
    """For each of these messages, request or answer, the trace of its turn if that has one."""
    if not seqs:
        return {}
    owners: dict[int, int] = dict(tx.rows(_OWNERS, seqs=seqs))
    found = {each.seq: each for each in by_seq(tx, set(owners.values()))}
    return {seq: found[owner] for seq, owner in owners.items()}


def by_seq(tx: Transaction, seqs: Collection[int]) -> list[Traced]:
    """The traces that hang on these very messages."""
    return _select(tx, "t.seq IN :seqs", seqs=seqs)


def with_keys(
    tx: Transaction, scope: Scope, keys: Collection[int], *, least: int = 1, limit: int
) -> list[Traced]:
    """The traces in scope that have at least `least` of these keys: most keys, then newest."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT m.seq
            FROM (SELECT seq, count(*) AS shared FROM trace_keys
                  WHERE vault = :vault AND key IN :keys GROUP BY seq HAVING count(*) >= :least) k
            CROSS JOIN memories m WHERE m.seq = k.seq AND {where}
            ORDER BY k.shared DESC, m.said_at DESC, m.seq DESC LIMIT :limit""",
        keys=keys,
        least=least,
        limit=limit,
        **params,
    )
    found = {each.seq: each for each in by_seq(tx, [seq for (seq,) in rows])}
    return [found[seq] for (seq,) in rows]


def last_place(
    tx: Transaction, scope: Scope, *, branch: str | None, besides: Collection[int]
) -> tuple[int, int] | None:
    """The thread and place of the newest message, or of the newest turn on a branch."""
    where, params = scope.where()
    on_branch = """WHERE EXISTS (
        SELECT 1 FROM traces t WHERE t.vault = :vault AND t.seq = n.seq AND t.branch = :branch)"""
    rows = tx.rows(
        f"""SELECT n.thread, n.place FROM (
                SELECT m.seq, m.thread, m.place, m.said_at FROM memories m
                WHERE {where} AND m.place IS NOT NULL AND m.thread NOT IN :besides
                ORDER BY m.said_at DESC, m.seq DESC LIMIT :depth) n
            {on_branch if branch else ""} ORDER BY n.said_at DESC, n.seq DESC LIMIT 1""",
        branch=branch,
        besides=besides,
        depth=_DEEPEST if branch else 1,
        **params,
    )
    return (rows[0][0], rows[0][1]) if rows else None


def branches(tx: Transaction, threads: Collection[int]) -> dict[int, str]:
    """The branch that each of these sessions was last on, if that is known."""
    sql = """SELECT thread, branch FROM traces
             WHERE vault = :vault AND thread IN :threads AND branch IS NOT NULL ORDER BY seq"""
    return dict(tx.rows(sql, threads=threads))


def refusals(tx: Transaction, path: str) -> list[int]:
    """The rows, of any user, in which a person refused a change to this file."""
    sql = "SELECT seq FROM labels WHERE vault = :vault AND pair = :pair"
    return [seq for (seq,) in tx.rows(sql, pair=label_of("about", path))]


def save(tx: Transaction, seq: int, trace: Trace, keys: Collection[int]) -> None:
    """Hang a trace on a message, in place of any that it had."""
    _delete(tx, [seq])
    steps = [step[:2] if step[2:] == (None, None) else step for step in trace.steps]
    tx.run(
        """INSERT INTO traces (vault, seq, thread, turn, branch, steps)
           SELECT vault, seq, thread, turn, :branch, :steps FROM memories
           WHERE vault = :vault AND seq = :seq""",
        seq=seq,
        branch=trace.branch,
        steps=json.dumps(steps, ensure_ascii=False, separators=(",", ":")),
    )
    if keys:
        tx.run_many(
            "INSERT INTO trace_keys (vault, seq, key) VALUES (:vault, :seq, :key)",
            ({"seq": seq, "key": key} for key in keys),
        )


def erase(tx: Transaction, seqs: Collection[int]) -> None:
    """Delete the traces of the turns to which these messages belong."""
    _delete(tx, {owner for _, owner in tx.rows(_OWNERS, seqs=seqs)})


# Where a host names no turns, a trace belongs to a request and the answer after it.
_OWNERS = """
    SELECT m.seq, t.seq FROM memories m CROSS JOIN traces t
    WHERE m.vault = :vault AND m.seq IN :seqs AND m.place IS NOT NULL
      AND t.vault = :vault AND t.thread = m.thread AND t.turn = m.turn
    UNION ALL
    SELECT m.seq, t.seq FROM memories m CROSS JOIN memories r CROSS JOIN traces t
    WHERE m.vault = :vault AND m.seq IN :seqs
      AND r.vault = :vault AND r.thread = m.thread AND r.place BETWEEN m.place - 1 AND m.place
      AND (r.seq = m.seq OR (m.turn IS NULL AND m.role = 'assistant' AND r.role = 'user'))
      AND t.vault = :vault AND t.seq = r.seq"""


def _delete(tx: Transaction, seqs: Collection[int]) -> None:
    changelog.append_rows(tx, seqs)
    for table in ("trace_keys", "traces"):
        tx.run(f"DELETE FROM {table} WHERE vault = :vault AND seq IN :seqs", seqs=seqs)


def _select(tx: Transaction, condition: str, **params: object) -> list[Traced]:
    rows = tx.rows(
        f"""SELECT t.seq, t.thread, t.turn, m.place, t.branch, t.steps
            FROM traces t CROSS JOIN memories m
            WHERE t.vault = :vault AND m.vault = :vault AND m.seq = t.seq AND {condition}""",
        **params,
    )
    return [
        Traced(seq, thread, turn, place, Trace(branch, tuple(Step(*s) for s in json.loads(steps))))
        for seq, thread, turn, place, branch, steps in rows
    ]
