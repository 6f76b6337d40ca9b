"""From a prompt to a block, top to bottom: find candidates, score them, decide, pack.

A question wants an answer, so the best matches are given if there is any sign of one. A task wants
work done, and a block spends the agent's attention unasked: it gets only the turns that it needs.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from aforesaid.engine.inject import BYTES_PER_TOKEN, Block
from aforesaid.engine.recall import candidates, gate, intent, long_prompts, packing, tasks
from aforesaid.engine.recall.query import Query, question_in, understand
from aforesaid.engine.recall.quoting import Quoter
from aforesaid.engine.recall.reading import Reader
from aforesaid.engine.recall.relations import in_order
from aforesaid.engine.recall.request import Request
from aforesaid.engine.recall.signals import Ranked, rank
from aforesaid.engine.trace.turns import subject
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Hits, Memory, Recall

if TYPE_CHECKING:
    from aforesaid.engine.core import Core

_CONSIDERED = 50
"""More matches than the largest block has room for."""
_CLOSEST = 3
"""How many matches an explanation of silence shows."""
_AT_WORK_FIRST, _AT_WORK_LATER = 12, 3
"""How many memories answer a question at work. In mid-session it is mostly about that session."""


def search(core: "Core", scope: Scope, text: str, *, limit: int, now: datetime) -> Hits:
    """The best matches, however weak."""
    summary, terms = long_prompts.condense(core, scope, text, thread=None)
    at_work = scope.projects is not None
    query = understand(question_in(text) or summary, now=now, pasted=terms, at_work=at_work)
    reader = Reader(core, scope)
    reading = reader.start(query)
    with core.database.read() as tx:
        pool = candidates.for_question(tx, scope, query, reading, at_least=limit)
        ranked = in_order(pool, rank(pool))[:limit]
        found = _memories(tx, scope, [entry.passage.seq for entry in ranked])
    quoter = Quoter(scope, pool.weights)
    hits = Hits(quoter.match(found[entry.passage.seq], entry) for entry in ranked)
    hits.degraded = reader.degraded
    return hits


def recall(core: "Core", scope: Scope, request: Request) -> Recall:
    """The block for a prompt: standing notes, where things stood, and what bears on the prompt."""
    block = Block(request.budget_tokens, request.now.tzinfo, request.limit)
    packing.add_standing(block, Quoter(scope, {}), request)
    reader = Reader(core, scope)
    summary, terms = long_prompts.condense(core, scope, request.prompt, request.thread)
    question, verdict = _question_of(request, summary), gate.NOTHING_NAMED
    if question:
        query = understand(
            question,
            now=request.now,
            previous=request.previous,
            pasted=terms,
            at_work=request.at_work,
        )
        verdict = _answer(core, scope, request, query, reader, block)
    if request.at_work and not verdict.is_open and _names_work(summary):
        query = Query(text=summary, terms=terms, now=request.now)
        verdict = _remind(core, scope, request, query, reader, block)
    packing.add_brief(block, request.brief)
    # Chosen as if nothing had been given, so that a second prompt does not get the second best.
    if block.discard(request.given) and not block.hits:
        verdict = gate.ALREADY_GIVEN
    text = block.render()
    return Recall(
        text=text,
        hits=block.hits,
        tokens=-(-len(text.encode()) // BYTES_PER_TOKEN),
        gate=verdict.reason,
        degraded=reader.degraded,
        closest=list(verdict.closest),
    )


def _question_of(request: Request, summary: str) -> str | None:
    """What in a prompt wants an answer from memory. In a chat, whatever is said may."""
    question = question_in(request.prompt, request.at_work)
    if not question:
        if request.at_work:
            return None
        goes_on = request.previous and intent.is_order(intent.plain(summary))
        return summary if goes_on or _names_work(summary) else None
    plain = intent.plain(question)
    is_follow_up = request.previous and intent.asks(plain) and not request.at_work
    return question if is_follow_up or not intent.is_small_talk(plain) else None


def _answer(
    core: "Core", scope: Scope, request: Request, query: Query, reader: Reader, block: Block
) -> gate.Verdict:
    """Add what may answer a question."""
    reading = reader.start(query)
    with core.database.read() as tx:
        pool = candidates.for_question(tx, scope, query, reading, hidden=request.own)
        ranked = _unseen(tx, in_order(pool, rank(pool)), request, block.hits)
        verdict = gate.judge_question(pool, ranked, request)
        ranked = ranked if verdict.is_open else ranked[:_CLOSEST]
        found = _memories(tx, scope, [entry.passage.seq for entry in ranked])
    quoter = Quoter(scope, pool.weights)
    if not verdict.is_open:
        return verdict._replace(closest=[quoter.match(found[e.passage.seq], e) for e in ranked])
    if not subject(query.text) or "last" in query.cues:
        packing.add_brief(block, request.brief)
    packer = packing.Packer(block, quoter, pool, found)
    if request.at_work:
        is_brief = request.prompts_before or "keywords" in query.cues
        packer.fill_in_order(ranked, _AT_WORK_LATER if is_brief else _AT_WORK_FIRST)
    else:
        packer.fill(ranked)
    return verdict


def _remind(
    core: "Core", scope: Scope, request: Request, query: Query, reader: Reader, block: Block
) -> gate.Verdict:
    """Add the earlier turns that a task needs."""
    reading = reader.start(query)
    with core.database.read() as tx:
        pool = candidates.for_task(tx, scope, query, reading, request)
        turns = tasks.score(tx, pool, request)
        close = [turn for turn in turns if turn.request and gate.is_close(turn)]
        found = _memories(tx, scope, [one.passage.seq for turn in close for one in turn.request])
        kept = [t for t in close if any(packing.is_kept(found[o.passage.seq]) for o in t.request)]
        chosen = gate.needed_turns(turns, kept)
        nearest = {turn: pool.best_of(turn.answer or turn.request) for turn in turns[:_CLOSEST]}
        parts = [*nearest.values(), *(one for turn in chosen for one in turn.parts)]
        found |= _memories(tx, scope, list({one.passage.seq for one in parts} - found.keys()))
    quoter = Quoter(scope, pool.weights)
    quotations = [
        hits
        for turn in chosen
        if (hits := packing.quote_turn(quoter, pool, turn, found, request.visible))
    ]
    if not quotations:
        closest = [
            packing.quote(quoter, turn, one.passage, found[one.passage.seq])
            for turn, one in nearest.items()
        ]
        return gate.NOT_NEEDED._replace(closest=closest)
    packing.add_brief(block, request.brief)
    packing.add_turns(block, quotations)
    return gate.NEEDED


def _names_work(task: str) -> bool:
    """Whether it is more than small talk or a chore, such as "y" or "commit and push"."""
    return bool(subject(task)) and not intent.is_small_talk(intent.plain(task))


def _unseen(
    tx: Transaction, ranked: Sequence[Ranked], request: Request, shown: Sequence[Hit]
) -> list[Ranked]:
    """The best of what the model cannot see already, and the best preference among the rest."""
    ids = {*request.own, *(hit.memory.id for hit in shown)}
    fresh = [entry for entry in ranked if entry.passage.memory_id not in ids]
    best = fresh[:_CONSIDERED] + [e for e in fresh[_CONSIDERED:] if e.signal("preference")][:1]
    texts = {text.strip() for text in (*request.visible, *(hit.memory.text for hit in shown))}
    if not texts:
        return best
    wording = memories.wording(tx, [entry.passage.seq for entry in best])
    return [entry for entry in best if wording[entry.passage.seq][1].strip() not in texts]


def _memories(tx: Transaction, scope: Scope, seqs: Sequence[int]) -> dict[int, Memory]:
    return {row.seq: row.memory for row in memories.visible(tx, scope, seqs)}
