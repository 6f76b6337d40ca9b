"""Deriving the index from the text again, a little at a time, while recall goes on."""

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing, versions
from aforesaid.engine.lifecycle import changes
from aforesaid.engine.trace import keeping
from aforesaid.store import memories, traces
from aforesaid.store.database import Transaction

_BATCH = 200  # Holds up other writers for about a tenth of a second.


def from_nothing(core: Core) -> int:
    """Delete terms and vectors, and rebuild them. If it is cut short, `step` finishes it."""
    with core.database.write() as tx:
        indexing.clear(tx)
        versions.adopt(tx)
        count = memories.count_after(tx, 0)
    while step(core):
        pass
    changes.embed_all(core)
    return count


def is_due(core: Core, tx: Transaction) -> bool:
    """Whether the vault's index has another version than ours, or is partly rebuilt."""
    return versions.read(tx).needs_rebuild


def step(core: Core) -> int:
    """Bring the next few memories to this process's version, and say how many."""
    with core.database.read() as tx:
        state = versions.read(tx)
    if not state.needs_rebuild:
        return 0
    if not state.is_ours:
        with core.database.write() as tx:
            state = versions.adopt(tx)
    with core.database.read() as tx:
        batch = memories.seqs_by_user(tx, state.rebuilt_to or 0, _BATCH)
    for user, seqs in batch.items():
        with core.writing(user) as tx:
            scope = core.whole_partition(tx, user)
            indexing.refresh(tx, scope.partition, memories.by_seq(tx, scope, seqs))
            for found in traces.by_seq(tx, seqs):
                keeping.save(tx, found.seq, found.trace)
    done = [seq for seqs in batch.values() for seq in seqs]
    with core.database.write() as tx:
        versions.advance(tx, state, max(done) if len(done) == _BATCH else None)
    return len(done)
