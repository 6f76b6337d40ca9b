"""Backups, and going back to one without undoing an erasure or losing the audit log."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import erase
from aforesaid.store import audit, memories, partitions, properties, threads, transfer
from aforesaid.store.database import Database, Transaction

_BATCH = 1000  # Audit entries are small, and a whole log may not fit in memory.


def backup(core: Core, target: Path) -> None:
    """Copy the vault to a new file."""
    core.flush_backlog()
    core.database.backup(target)
    with core.database.write() as tx:
        core.record(tx, "backed_up", None)


def restore(core: Core, source: Path) -> None:
    """Replace the vault's memories with a backup's."""
    core.flush_backlog()
    core.database.restore(source, partial(_carry_over, core))
    erase.purge(core)
    core.wake.set()


def _carry_over(core: Core, staged: Database) -> None:
    """Give the staged backup what a restore must not undo: the log, the policy and erasures."""
    with core.database.read() as live, staged.write() as tx:
        is_foreign = transfer.change_salt(tx, core.salt)
        _copy_log(live, tx, after=0 if is_foreign else audit.last_number(tx))
        if policy := properties.get(live, "policy"):
            properties.put(tx, "policy", policy)
        _erase_again(core, live, tx)
        core.record(tx, "restored", None)


def _erase_again(core: Core, live: Transaction, staged: Transaction) -> None:
    tombstones = threads.tombstones(live)
    threads.bury(staged, tombstones)
    # An imported tombstone may not name its user, so the backup is asked whose each memory is.
    erased = defaultdict(list)
    for id in memories.known_ids(staged, [stone.id for stone in tombstones]):
        erased[partitions.users_holding(staged, id)[0]].append(id)
    for user, ids in erased.items():
        scope = core.whole_partition(staged, user)
        seqs = [row.seq for row in memories.by_id(staged, scope, ids)]
        # A note that has outlived its sources, as retention allows, must outlive a restore too.
        notes = memories.select(staged, scope.narrowed(derived=True))
        alive = memories.known_ids(live, [note.memory.id for note in notes])
        spared = [note.seq for note in notes if note.memory.id in alive]
        erase.erase_with_derived(core, staged, scope, seqs, spared)


def _copy_log(source: Transaction, target: Transaction, *, after: int) -> None:
    for start in range(after, audit.last_number(source), _BATCH):
        batch = audit.newest(source, limit=_BATCH, after=start, before=start + _BATCH + 1)
        for entry in reversed(batch):
            audit.append(target, entry)
