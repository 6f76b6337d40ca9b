"""The blocks that the proxy gave to conversations, kept so that it can give them again."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aforesaid.store.database import Transaction
from aforesaid.values.identity import ID_LENGTH

_PRUNED_AT_ONCE = 200  # A request does the pruning, so it must be brief.
_RANGES_AT_ONCE = 100  # Far below SQLite's limit on the depth of an expression.


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One human message of one conversation. The schema says what the fields hold."""

    id: str
    anchor: str
    parent: str | None
    thread: str
    traits: frozenset[str]
    made_at: int
    replies: frozenset[str] = frozenset()
    block: str | None = ""


def at_anchor(tx: Transaction, anchor: str, limit: int) -> list[Turn]:
    """The latest turns that followed these words, newest first."""
    tail = "anchor = :anchor ORDER BY made_at DESC LIMIT :limit"
    return _select(tx, tail, anchor=anchor, limit=limit)


def by_id(tx: Transaction, id: str) -> Turn | None:
    """A turn, unless it was pruned."""
    return next(iter(_select(tx, "id = :id", id=id)), None)


def add(tx: Transaction, turn: Turn, quoted: Collection[str] = ()) -> None:
    """Store a turn, with the ids of the memories in its block. One that exists is left alone."""
    added = tx.run(
        """INSERT INTO replay_turns
               (vault, id, anchor, parent, thread, replies, traits, made_at, used_at, block)
           VALUES (:vault, :id, :anchor, :parent, :thread, '', :traits, :made_at, :made_at, :block)
           ON CONFLICT DO NOTHING""",
        id=turn.id,
        anchor=turn.anchor,
        parent=turn.parent,
        thread=turn.thread,
        traits=" ".join(turn.traits),
        made_at=turn.made_at,
        block=turn.block,
    )
    if added and quoted:
        tx.run_many(
            "INSERT INTO replay_quotes (vault, memory_id, turn_id) VALUES (:vault, :memory, :turn)",
            [{"memory": memory, "turn": turn.id} for memory in set(quoted)],
        )


def note_replies(tx: Transaction, turn: Turn) -> None:
    """Store a turn's thread and replies. Its block is left alone: it may be erased by now."""
    tx.run(
        """UPDATE replay_turns SET thread = :thread, replies = :replies
           WHERE vault = :vault AND id = :id""",
        id=turn.id,
        thread=turn.thread,
        replies=" ".join(turn.replies),
    )


def remove(tx: Transaction, ids: Collection[str]) -> None:
    """Delete turns."""
    tx.run("DELETE FROM replay_quotes WHERE vault = :vault AND turn_id IN :ids", ids=ids)
    tx.run("DELETE FROM replay_turns WHERE vault = :vault AND id IN :ids", ids=ids)


def hold_memories(tx: Transaction, partition: int, ids: Collection[str]) -> bool:
    """Keep these memories from being erased until commit; False if one is gone already."""
    # This takes the lock of `partitions.claim` without telling caches that something changed.
    tx.run(
        "UPDATE partitions SET changes = changes WHERE vault = :vault AND id = :partition",
        partition=partition,
    )
    found = tx.value("SELECT count(*) FROM memories WHERE vault = :vault AND id IN :ids", ids=ids)
    return bool(found == len(set(ids)))


def erase_quoting(tx: Transaction, memory_ids: Collection[str]) -> None:
    """Erase the blocks that quote any of these memories. Their turns stay, to mark the gap."""
    quoting = "SELECT turn_id FROM replay_quotes WHERE vault = :vault AND memory_id IN :ids"
    tx.run(
        f"UPDATE replay_turns SET block = NULL WHERE vault = :vault AND id IN ({quoting})",
        ids=memory_ids,
    )
    tx.run(
        f"DELETE FROM replay_quotes WHERE vault = :vault AND turn_id IN ({quoting})", ids=memory_ids
    )


def whole_ids(tx: Transaction, short_ids: Sequence[str]) -> set[str]:
    """The ids of the memories that a block shows under these short ones."""
    found: set[str] = set()
    for start in range(0, len(short_ids), _RANGES_AT_ONCE):
        batch = list(enumerate(short_ids[start : start + _RANGES_AT_ONCE]))
        ranges = " OR ".join(f"id BETWEEN :low{at} AND :high{at}" for at, _ in batch)
        rows = tx.rows(
            f"SELECT id FROM memories WHERE vault = :vault AND ({ranges})",
            **{f"low{at}": id for at, id in batch},
            **{f"high{at}": id.ljust(ID_LENGTH, "z") for at, id in batch},
        )
        found.update(id for (id,) in rows)
    return found


def links(tx: Transaction, sources: Collection[str]) -> dict[str, list[str]]:
    """The targets of each source that has any, the most recently used last."""
    rows = tx.rows(
        """SELECT source, target FROM replay_links
           WHERE vault = :vault AND source IN :sources ORDER BY used_at""",
        sources=sources,
    )
    found = defaultdict(list)
    for source, target in rows:
        found[source].append(target)
    return dict(found)


def link(tx: Transaction, pairs: Collection[tuple[str, str]], now: int) -> None:
    """Store links from source to target."""
    if pairs:
        tx.run_many(
            """INSERT INTO replay_links (vault, source, target, used_at)
               VALUES (:vault, :source, :target, :now)
               ON CONFLICT (vault, source, target) DO UPDATE SET used_at = :now""",
            [{"source": source, "target": target, "now": now} for source, target in sorted(pairs)],
        )


def touch(
    tx: Transaction, turn_ids: Collection[str], sources: Collection[str], *, before: int, now: int
) -> None:
    """Mark turns and links as used, where they last were before `before`."""
    for table, column, keys in (
        ("replay_turns", "id", turn_ids),
        ("replay_links", "source", sources),
    ):
        tx.run(
            f"""UPDATE {table} SET used_at = :now
                WHERE vault = :vault AND {column} IN :keys AND used_at < :before""",
            keys=keys,
            before=before,
            now=now,
        )


def prune(tx: Transaction, before: int) -> None:
    """Delete a batch of what has not been used since `before`."""
    stale = "WHERE vault = :vault AND used_at < :before"
    rows = tx.rows(f"SELECT id FROM replay_turns {stale} LIMIT {_PRUNED_AT_ONCE}", before=before)
    if rows:
        remove(tx, [id for (id,) in rows])
    tx.run(
        f"""DELETE FROM replay_links {stale}
            AND source IN (SELECT source FROM replay_links {stale} LIMIT {_PRUNED_AT_ONCE})""",
        before=before,
    )


def _select(tx: Transaction, tail: str, /, **params: object) -> list[Turn]:
    rows = tx.rows(
        f"""SELECT id, anchor, parent, thread, traits, made_at, replies, block FROM replay_turns
            WHERE vault = :vault AND {tail}""",
        **params,
    )
    return [
        Turn(
            id=id,
            anchor=anchor,
            parent=parent,
            thread=thread,
            traits=frozenset(traits.split()),
            made_at=made_at,
            replies=frozenset(replies.split()),
            block=block,
        )
        for id, anchor, parent, thread, traits, made_at, replies, block in rows
    ]
