"""Keep a memory from prompts like one for which it was marked as not relevant."""

from aforesaid.engine.core import Core
from aforesaid.engine.index import analyser
from aforesaid.engine.lifecycle import changes, log
from aforesaid.store import dismissals, passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Memory

_READ_CHARS = 20_000
"""As much of a prompt as recall itself reads."""


def dismiss(core: Core, id: str, prompt: str | None, user: str | None, *, undo: bool) -> Memory:
    """Mark a memory, for this prompt or else the last one for which it was given."""
    core.flush_backlog()
    with core.writing(user) as tx:
        scope = core.scope(tx, user)
        _, row = changes.require_visible(tx, scope, id)
        last = log.entries(
            core, tx, scope, limit=1, before=None, action="injected", id=row.memory.id
        )
        if prompt is None and last and (asked := log.injection(tx, scope, last[0]).prompt):
            prompt = asked.text
        terms = _terms(tx, [row.seq])[row.seq]
        if prompt is not None:
            terms.intersection_update(analyser.codes(prompt[:_READ_CHARS]))
        terms = terms.union(
            *(d.terms for d in dismissals.of(tx, scope.partition) if d.seq == row.seq)
        )
        dismissals.put(tx, scope.partition, row.seq, None if undo else terms)
        core.record(tx, "configured", user, [row.memory.id])
    return row.memory


def withheld(tx: Transaction, scope: Scope, prompt: str = "") -> set[str]:
    """The ids to keep from a prompt. One comes back if most of what ties it to this one is new."""
    if not (marked := dismissals.of(tx, scope.partition)):
        return set()
    asked = set(analyser.codes(prompt[:_READ_CHARS]))
    held = _terms(tx, [one.seq for one in marked])
    return {
        id
        for seq, id, terms in marked
        if len((held[seq] & asked) - terms) <= max(1, len(terms & asked))
    }


def _terms(tx: Transaction, seqs: list[int]) -> dict[int, set[int]]:
    found: dict[int, set[int]] = {seq: set() for seq in seqs}
    for passage in passages.of_memories(tx, seqs).values():
        found[passage.seq].update(passage.terms)
    return found
