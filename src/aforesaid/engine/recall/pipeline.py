"""The one path from a prompt to memories: understand, gather, rank, gate, pack."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from aforesaid.engine.inject import BYTES_PER_TOKEN, Block
from aforesaid.engine.recall import gate, packing
from aforesaid.engine.recall.candidates import gather
from aforesaid.engine.recall.query import understand
from aforesaid.engine.recall.quoting import Quoter
from aforesaid.engine.recall.rank import Ranked, rank
from aforesaid.engine.recall.reading import read_aside
from aforesaid.engine.recall.relations import in_order
from aforesaid.engine.recall.request import Request
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Hits, Memory, Recall

if TYPE_CHECKING:
    from aforesaid.engine.core import Core

_CONSIDERED = 50


def search(core: "Core", scope: Scope, query: str, *, limit: int, now: datetime) -> Hits:
    """The best matches, however weak."""
    understood = understand(query, now=now)
    reading, degraded = read_aside(core, scope, understood)
    with core.database.read() as tx:
        pool = gather(tx, scope, understood, reading, at_least=limit)
        ranked = in_order(pool, rank(pool))[:limit]
        found = _memories(tx, scope, ranked)
    quoter = Quoter(scope, pool.weights)
    hits = Hits(quoter.match(found[entry.passage.seq], entry) for entry in ranked)
    hits.degraded = degraded
    return hits


def recall(core: "Core", scope: Scope, request: Request) -> Recall:
    """The block for a prompt: standing notes, the brief, and what passes the gate."""
    query = understand(request.prompt, now=request.now, previous=request.previous)
    block = Block(request.budget_tokens, request.now.tzinfo, request.limit)
    packing.add_standing(block, Quoter(scope, {}), request)
    if query.is_chatter:
        packing.add_brief(block, request.brief, ())
        return _result(block, gate.CHATTER, None)
    reading, degraded = read_aside(core, scope, query)
    with core.database.read() as tx:
        pool = gather(tx, scope, query, reading, hidden=request.exclude)
        ranked = _unseen(tx, in_order(pool, rank(pool)), request, block.hits)
        verdict = gate.judge(pool, ranked)
        matches = ranked if verdict.is_open else []
        found = _memories(tx, scope, matches)
    quoter = Quoter(scope, pool.weights)
    packing.add_brief(block, request.brief, matches)
    packing.Packer(block, quoter, pool, found).fill(matches)
    return _result(block, verdict, degraded)


def _result(block: Block, verdict: gate.Verdict, degraded: str | None) -> Recall:
    text = block.render()
    tokens = -(-len(text.encode()) // BYTES_PER_TOKEN)
    return Recall(text=text, hits=block.hits, tokens=tokens, gate=verdict.reason, degraded=degraded)


def _unseen(
    tx: Transaction, ranked: Sequence[Ranked], request: Request, shown: Sequence[Hit]
) -> list[Ranked]:
    """The best of what the model cannot see already, and the best taste among the rest."""
    ids = {*request.exclude, *(hit.memory.id for hit in shown)}
    fresh = [entry for entry in ranked if entry.passage.memory_id not in ids]
    best = fresh[:_CONSIDERED] + [e for e in fresh[_CONSIDERED:] if e.signal("says_taste")][:1]
    texts = {text.strip() for text in (*request.visible, *(hit.memory.text for hit in shown))}
    if not texts:
        return best
    wording = memories.wording(tx, [entry.passage.seq for entry in best])
    return [entry for entry in best if wording[entry.passage.seq][1].strip() not in texts]


def _memories(tx: Transaction, scope: Scope, ranked: Sequence[Ranked]) -> dict[int, Memory]:
    rows = memories.by_seq(tx, scope, [entry.passage.seq for entry in ranked])
    return {row.seq: row.memory for row in rows}
