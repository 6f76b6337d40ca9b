"""Passages and the counts of their terms."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from aforesaid.store import vectors
from aforesaid.store.database import Row, Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.passage import Passage, pack, unpack

NOT_ENGLISH = 1
"""A bit of `traits` that the store keeps a count of."""
PREFERS = 16
"""A bit of `traits` that the store keeps an index of: a preference, a habit or a constraint."""

COLUMNS = """p.id, p.seq, p.start, p.stop, p.traits, p.novelty, p.first_day, p.last_day,
    p.terms, m.id, m.kind <> 'message',
    m.kind = 'message' AND m.origin = 'model' AND m.speaker IS NULL,
    m.speaker, m.thread, m.place, m.said_at, m.mark"""
"""A `Passage`, from `passages p` and `memories m`."""


class NewPassage(NamedTuple):
    """A passage to be stored. See the second migration."""

    seq: int
    start: int
    stop: int
    traits: int
    novelty: int
    first_day: int | None
    last_day: int | None
    terms: Sequence[int]


class Totals(NamedTuple):
    """How much a partition holds."""

    passages: int = 0
    terms: int = 0
    not_english: int = 0
    removed: int = 0


def add(tx: Transaction, partition: int, passages: Sequence[NewPassage]) -> None:
    """Store passages, count their terms and queue them for the model."""
    terms = {}
    for passage in passages:
        id = tx.value(
            """INSERT INTO passages (vault, partition_id, seq, start, stop, traits, novelty,
                                     first_day, last_day, terms)
               VALUES (:vault, :partition, :seq, :start, :stop, :traits, :novelty,
                       :first_day, :last_day, :terms)
               RETURNING id""",
            partition=partition,
            **_columns(passage),
        )
        terms[id] = set(passage.terms)
    vectors.enqueue(tx, list(terms))
    tx.finder.add_terms(tx, partition, terms)
    _count(tx, partition, [(passage.traits, passage.terms) for passage in passages], +1)


def of_memories(tx: Transaction, seqs: Collection[int]) -> dict[int, NewPassage]:
    """These memories' passages as they were stored, by id."""
    rows = tx.rows(
        f"""SELECT id, {", ".join(NewPassage._fields)} FROM passages
            WHERE vault = :vault AND seq IN :seqs ORDER BY id""",
        seqs=seqs,
    )
    return {row[0]: NewPassage._make((*row[1:-1], list(unpack(row[-1])))) for row in rows}


def rewrite(
    tx: Transaction, partition: int, old: Mapping[int, NewPassage], new: Mapping[int, NewPassage]
) -> None:
    """Give passages other terms and traits. They keep their ids, and so their vectors."""
    tx.run_many(
        """UPDATE passages SET traits = :traits, novelty = :novelty, first_day = :first_day,
               last_day = :last_day, terms = :terms
           WHERE vault = :vault AND id = :id""",
        (_columns(passage) | {"id": id} for id, passage in new.items()),
    )
    # Taking terms out of SQLite's index is slow, and most passages keep theirs.
    reworded = [id for id in sorted(new) if set(new[id].terms) != set(old[id].terms)]
    tx.finder.remove_terms(tx, partition, {id: set(old[id].terms) for id in reworded})
    tx.finder.add_terms(tx, partition, {id: set(new[id].terms) for id in reworded})
    _count(tx, partition, [(new[id].traits, new[id].terms) for id in new], +1)
    _count(tx, partition, [(old[id].traits, old[id].terms) for id in new], -1)


def remove(tx: Transaction, partition: int, seqs: Collection[int]) -> None:
    """Delete these memories' passages and every trace of them."""
    rows = tx.rows(
        "SELECT id, traits, terms FROM passages WHERE vault = :vault AND seq IN :seqs ORDER BY id",
        seqs=seqs,
    )
    if not rows:
        return
    terms = {id: set(unpack(packed)) for id, _, packed in rows}
    tx.finder.remove_terms(tx, partition, terms)
    for table in ("unembedded", "vectors", "token_signs"):
        tx.run(f"DELETE FROM {table} WHERE vault = :vault AND passage IN :ids", ids=list(terms))
    tx.run("DELETE FROM passages WHERE vault = :vault AND id IN :ids", ids=list(terms))
    _count(tx, partition, [(traits, unpack(packed)) for _, traits, packed in rows], -1)


def clear(tx: Transaction) -> None:
    """Delete all that is derived from the vault's text."""
    tx.finder.clear(tx)
    for table in ("unembedded", "vectors", "token_signs", "passages", "term_counts"):
        tx.run(f"DELETE FROM {table} WHERE vault = :vault")
    tx.run(
        """UPDATE passage_totals SET passages = 0, terms = 0, not_english = 0, removed = removed + 1
           WHERE vault = :vault"""
    )


def totals(tx: Transaction, partition: int | None = None) -> Totals:
    """The totals of one partition, or of the whole vault."""
    sums = ", ".join(f"coalesce(sum({name}), 0)" for name in Totals._fields)
    one = "" if partition is None else "AND partition_id = :partition"
    sql = f"SELECT {sums} FROM passage_totals WHERE vault = :vault {one}"
    return Totals(*map(int, tx.rows(sql, partition=partition)[0]))


def term_counts(tx: Transaction, partition: int, terms: Collection[int]) -> dict[int, int]:
    """In how many of the partition's passages each term occurs, if in any."""
    rows = tx.rows(
        """SELECT term, passages FROM term_counts
           WHERE vault = :vault AND partition_id = :partition AND term IN :terms""",
        partition=partition,
        terms=terms,
    )
    return dict(rows)


def in_view(tx: Transaction, scope: Scope, terms: Collection[int]) -> tuple[Totals, Counter[int]]:
    """`totals` and `term_counts` over all that a scope's searches see."""
    sums, counts = Totals(), Counter[int]()
    for each in scope.each():
        sums = Totals(*map(sum, zip(sums, totals(tx, each.partition), strict=True)))
        counts.update(term_counts(tx, each.partition, terms) if terms else {})
    return sums, counts


def last_places(tx: Transaction, thread: int, first: int, last: int) -> dict[int, int]:
    """The terms of a stretch of a thread, each with the last place at which it was used."""
    rows = tx.rows(
        """SELECT m.place, p.terms FROM memories m CROSS JOIN passages p
           WHERE m.vault = :vault AND m.thread = :thread AND m.place BETWEEN :first AND :last
           AND p.vault = :vault AND p.seq = m.seq ORDER BY m.place""",
        thread=thread,
        first=first,
        last=last,
    )
    return {term: place for place, packed in rows for term in unpack(packed)}


def by_id(tx: Transaction, scope: Scope, ids: Sequence[int]) -> list[Passage]:
    """Those of these passages that are in scope, in the order given."""
    where, params = scope.where()
    # A cross join fixes the order for SQLite, which would otherwise walk the whole partition.
    rows = tx.rows(
        f"""SELECT {COLUMNS} FROM passages p CROSS JOIN memories m
            WHERE p.vault = :vault AND p.id IN :ids AND m.seq = p.seq AND {where}""",
        ids=ids,
        **params,
    )
    found = {passage.id: passage for passage in from_rows(rows)}
    return [found[id] for id in ids if id in found]


def latest(tx: Transaction, scope: Scope, limit: int) -> list[Passage]:
    """The opening passages of the memories that were said last."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT {COLUMNS} FROM memories m CROSS JOIN passages p
            WHERE p.vault = :vault AND p.seq = m.seq AND p.start = 0 AND {where}
            ORDER BY m.said_at DESC LIMIT :limit""",
        limit=limit,
        **params,
    )
    return from_rows(rows)


def openings(
    tx: Transaction, scope: Scope, seqs: Collection[int], within_chars: int
) -> list[Passage]:
    """The passages of these memories that start within so many characters."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT {COLUMNS} FROM passages p CROSS JOIN memories m
            WHERE p.vault = :vault AND p.seq IN :seqs AND p.start < :within_chars
            AND m.seq = p.seq AND {where}""",
        seqs=seqs,
        within_chars=within_chars,
        **params,
    )
    return from_rows(rows)


def terms_of_prompts(tx: Transaction, scope: Scope, limit: int) -> dict[int, bytes]:
    """For each thread, the packed terms of its prompts, from the `limit` passages said last."""
    where, params = scope.narrowed(role="user").where()
    rows = tx.rows(
        f"""SELECT m.thread, p.id, p.terms FROM memories m CROSS JOIN passages p
            WHERE p.vault = :vault AND p.seq = m.seq AND {where}
            ORDER BY m.said_at DESC LIMIT :limit""",
        limit=limit,
        **params,
    )
    by_thread = groupby(sorted(rows), key=itemgetter(0))
    return {thread: b"".join(terms for *_, terms in own) for thread, own in by_thread}


def preferences(tx: Transaction, scope: Scope, limit: int) -> list[Passage]:
    """The passages stored last in which a person states a preference."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT {COLUMNS} FROM passages p CROSS JOIN memories m
            WHERE p.vault = :vault AND p.partition_id = :f_partition AND p.traits & {PREFERS} <> 0
            AND m.seq = p.seq AND m.origin = 'person' AND {where}
            ORDER BY p.id DESC LIMIT :limit""",
        limit=limit,
        **params,
    )
    return from_rows(rows)


def around(
    tx: Transaction,
    scope: Scope,
    seqs: Collection[int],
    *,
    reach: int,
    within_chars: int,
    known: Collection[int],
) -> list[Passage]:
    """The opening passages of the messages up to `reach` places from these, bar the `known`."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT {COLUMNS} FROM passages p CROSS JOIN memories m
            WHERE p.vault = :vault AND p.id NOT IN :known AND p.start < :within_chars
            AND m.seq = p.seq AND {where}
            AND p.seq IN (
                SELECT near.seq FROM memories seed CROSS JOIN memories near
                WHERE seed.vault = :vault AND seed.seq IN :seqs AND near.thread = seed.thread
                AND near.vault = :vault
                AND near.place BETWEEN seed.place - :reach AND seed.place + :reach)""",
        seqs=seqs,
        reach=reach,
        within_chars=within_chars,
        known=known,
        **params,
    )
    return from_rows(rows)


def from_rows(rows: list[Row]) -> list[Passage]:
    """The passages in rows of `COLUMNS`."""
    return list(map(Passage._make, rows))


def _columns(passage: NewPassage) -> dict[str, Any]:
    return passage._asdict() | {"terms": pack(passage.terms)}


def _count(
    tx: Transaction, partition: int, passages: Sequence[tuple[int, Sequence[int]]], sign: int
) -> None:
    counts = Counter(term for _, terms in passages for term in set(terms))
    tx.run_many(
        """INSERT INTO term_counts (vault, partition_id, term, passages)
           VALUES (:vault, :partition, :term, :change)
           ON CONFLICT (vault, partition_id, term)
           DO UPDATE SET passages = term_counts.passages + excluded.passages""",
        (
            {"partition": partition, "term": term, "change": sign * count}
            for term, count in sorted(counts.items())
        ),
    )
    if sign < 0:
        tx.run(
            """DELETE FROM term_counts WHERE vault = :vault AND partition_id = :partition
               AND term IN :terms AND passages <= 0""",
            partition=partition,
            terms=list(counts),
        )
    tx.run(
        """INSERT INTO passage_totals (vault, partition_id, passages, terms, not_english, removed)
           VALUES (:vault, :partition, :passages, :terms, :not_english, :removed)
           ON CONFLICT (vault, partition_id) DO UPDATE SET
               passages = passage_totals.passages + excluded.passages,
               terms = passage_totals.terms + excluded.terms,
               not_english = passage_totals.not_english + excluded.not_english,
               removed = passage_totals.removed + excluded.removed""",
        partition=partition,
        passages=sign * len(passages),
        terms=sign * sum(len(terms) for _, terms in passages),
        not_english=sign * sum(traits & NOT_ENGLISH for traits, _ in passages),
        removed=int(sign < 0),
    )
