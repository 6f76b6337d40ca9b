"""Keep the index in step with the memories: terms at once, vectors when the model is at hand."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from math import inf
from typing import TYPE_CHECKING

from aforesaid.embed import Embedder, Embedding, catalogue
from aforesaid.embed.embedder import RefusedTextError
from aforesaid.engine.index import models, versions
from aforesaid.engine.index.analyser import codes
from aforesaid.engine.index.passages import indexed_text, joined, split, spoken
from aforesaid.engine.index.periods import nearest
from aforesaid.engine.index.status import IndexStatus
from aforesaid.engine.index.traits import NOT_ENGLISH, traits_of
from aforesaid.store import memories, passages, vectors
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.values.errors import UnavailableError

if TYPE_CHECKING:
    from aforesaid.engine.core import Core

_BATCH = 32  # A third of a second of the model's time, which is all that a kill can waste.
_DROP_BATCH = 2000  # Keeps each transaction short, for other writers.
_NEW_AFTER_MESSAGES = 24  # A word unused for a dozen turns counts as a new subject.
_MUCH_NOT_ENGLISH = 0.2  # By judgement: the share from which a slower model is worth suggesting.

log = logging.getLogger("aforesaid")


def index(tx: Transaction, partition: int, rows: Sequence[Stored]) -> None:
    """Make new memories searchable by keyword, and queue them for the model."""
    if found := _derive(tx, rows):
        passages.add(tx, partition, found)
        versions.note_indexed(tx, min(row.seq for row in rows))


def refresh(tx: Transaction, partition: int, rows: Sequence[Stored]) -> None:
    """Index memories anew. One that is cut into the same passages as before keeps its vectors."""
    old = passages.of_memories(tx, [row.seq for row in rows])
    ids = {passage[:3]: id for id, passage in old.items()}  # By memory, start and stop.
    new = {passage[:3]: passage for passage in _derive(tx, rows)}
    recut = {span[0] for span in ids.keys() ^ new.keys()}
    kept = {ids[span]: passage for span, passage in new.items() if passage.seq not in recut}
    if changed := {id: passage for id, passage in kept.items() if passage != old[id]}:
        passages.rewrite(tx, partition, old, changed)
    if recut:
        passages.remove(tx, partition, recut)
        passages.add(tx, partition, [passage for passage in new.values() if passage.seq in recut])


def unindex(tx: Transaction, partition: int, seqs: Collection[int]) -> None:
    """Remove all that was derived from these memories."""
    passages.remove(tx, partition, seqs)


def clear(tx: Transaction) -> None:
    """Remove all that was derived from any memory."""
    passages.clear(tx)


def embed_pending(
    core: "Core",
    *,
    partition: int | None = None,
    seqs: Collection[int] | None = None,
    limit: int | None = None,
) -> int:
    """Embed waiting passages, newest first, and return how many; 0 while the model is away."""
    with core.database.read() as tx:
        state = models.read(tx, core.settings)
        if state.settled and not vectors.waiting(tx, 1, partition, seqs):
            return 0
    done = 0
    while limit is None or done < limit:
        size = _BATCH if limit is None else min(_BATCH, limit - done)
        count = _embed_batch(core, size, partition, seqs)
        if not count:
            break
        done += count
    return done


def use_model(core: "Core", name: str) -> None:
    """Switch the vault to a model, once it has proved to load. `embed_pending` does the rest."""
    name = catalogue.resolve(name)
    embedder = core.embedders.load(name)
    with core.database.write() as tx:
        models.choose(tx, name)
        models.adopt(tx, models.read(tx, core.settings), embedder)


def progress(core: "Core") -> IndexStatus:
    """The state of the index. This loads no model."""
    with core.database.read() as tx:
        state = models.read(tx, core.settings)
        totals = passages.totals(tx)
        waiting, outdated = vectors.count_waiting(tx), versions.count_outdated(tx)
    suggestion = None
    if state.english_only and totals.not_english > _MUCH_NOT_ENGLISH * totals.passages:
        suggestion = (
            f"{totals.not_english / totals.passages:.0%} of this vault is not in English, and is "
            "found by keywords alone. Run `aforesaid model use multilingual`."
        )
    return IndexStatus(
        model=state.wanted,
        passages=totals.passages,
        embedded=totals.passages - waiting,
        degraded=core.embedders.problem(state.wanted),
        english_only=state.english_only,
        suggestion=suggestion,
        outdated=outdated,
    )


def _derive(tx: Transaction, rows: Sequence[Stored]) -> list[passages.NewPassage]:
    found: list[passages.NewPassage] = []
    threads: dict[int, dict[int, int]] = {}
    for row in rows:
        if row.place is not None and row.thread not in threads:
            first, last = row.place - _NEW_AFTER_MESSAGES, row.place - 1
            threads[row.thread] = passages.last_places(tx, row.thread, first, last)
        found += _passages(row, {} if row.place is None else threads[row.thread])
    return found


def _passages(row: Stored, last_places: dict[int, int]) -> list[passages.NewPassage]:
    """A memory's passages. `last_places` says where its thread last used each term, and learns."""
    memory, text, place, found = row.memory, indexed_text(row.memory), row.place or 0, []
    for start, stop in split(text):
        part = text[start:stop]
        days = nearest(part, memory.said_at.date())
        terms = codes(spoken(memory.speaker, part))
        distinct = set(terms)
        new = sum(place - last_places.get(term, -inf) > _NEW_AFTER_MESSAGES for term in distinct)
        last_places |= dict.fromkeys(distinct, place)
        found.append(
            passages.NewPassage(
                seq=row.seq,
                start=start,
                stop=stop,
                traits=traits_of(part),
                novelty=100 * new // (len(distinct) + 2),
                first_day=days.first.toordinal() if days else None,
                last_day=days.last.toordinal() if days else None,
                terms=terms,
            )
        )
    return found


def _embed_batch(
    core: "Core", size: int, partition: int | None, seqs: Collection[int] | None
) -> int:
    with core.database.read() as tx:
        state = models.read(tx, core.settings)
    try:
        with core.embedders.using(state.wanted, wait=True) as embedder:
            code = models.code_of(embedder)
    except UnavailableError:
        return 0  # `progress` has the reason.
    if (state.current, state.code) != (state.wanted, code):
        with core.database.write() as tx:
            models.adopt(tx, models.read(tx, core.settings), embedder)
    with core.database.read() as tx:
        batch = vectors.waiting(tx, size, partition, seqs)
        wording = memories.wording(tx, {passage.seq for passage in batch})
    if not batch:
        _finish_change(core)
        return 0
    try:
        with core.embedders.using(state.wanted, wait=True) as embedder:
            encoded = _encode(embedder, batch, wording)
    except UnavailableError:
        return 0
    with core.database.write() as tx:
        if models.read(tx, core.settings).code != code:
            return 0  # Another process has switched the model meanwhile.
        for owner, values in encoded.items():
            vectors.put(tx, owner, code, values)
    return len(batch)


def _encode(
    embedder: Embedder, batch: Sequence[vectors.Waiting], wording: dict[int, tuple[str, ...]]
) -> dict[int, dict[int, vectors.Encoded | None]]:
    """The batch's embeddings, by partition and passage."""
    from aforesaid.engine.index.encoding import encode

    texts = {}
    for passage in batch:
        if not (embedder.english_only and passage.traits & NOT_ENGLISH):
            speaker, *parts = wording[passage.seq]
            texts[passage.id] = spoken(speaker, joined(*parts)[passage.start : passage.stop])
    embeddings = dict(zip(texts, _embed(embedder, list(texts.values())), strict=True))
    encoded: dict[int, dict[int, vectors.Encoded | None]] = defaultdict(dict)
    for passage in batch:
        embedding = embeddings.get(passage.id)
        encoded[passage.partition][passage.id] = encode(embedding) if embedding else None
    return encoded


def _embed(embedder: Embedder, texts: list[str]) -> Sequence[Embedding | None]:
    """None for a text that the model refuses, which must not hold up the others."""
    try:
        return embedder.embed(texts)
    except RefusedTextError:
        if len(texts) > 1:
            return [one for text in texts for one in _embed(embedder, [text])]
        log.warning("The embedding model refused a passage. It is found by keywords alone.")
        return [None]


def _finish_change(core: "Core") -> None:
    with core.database.read() as tx:
        state = models.read(tx, core.settings)
        if state.settled or vectors.waiting(tx, 1, None, None):
            return
    if state.previous is not None:
        with core.database.write() as tx:
            models.hand_over(tx, state.previous)
    while True:
        with core.database.write() as tx:
            if not models.drop_leftovers(tx, models.read(tx, core.settings), _DROP_BATCH):
                return
