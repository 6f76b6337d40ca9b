"""Backups, and going back to one without undoing an erasure or a scrub, or losing the audit log."""

import logging
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, erase, upkeep
from aforesaid.store import (
    audit,
    dismissals,
    erasure,
    memories,
    partitions,
    properties,
    threads,
    transfer,
)
from aforesaid.store.database import Database, Transaction
from aforesaid.store.threads import Tombstone

_BATCH = 1000  # Audit entries are small, and a whole log may not fit in memory.

log = logging.getLogger("aforesaid")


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
    changes.embed_all(core)
    core.wake.set()


def _carry_over(core: Core, staged: Database) -> None:
    """Give the staged backup what a restore must not undo: the log, policy, erasures, scrubs."""
    with core.database.read() as live, staged.write() as tx:
        is_foreign = transfer.change_salt(tx, core.salt)
        was_asked = core.surface == "cli"
        if is_foreign and memories.any_at_all(live) and not was_asked:
            log.warning("The backup is another vault's. Its memories replace all of this one's.")
        since = 0 if is_foreign else audit.last_number(tx)
        was_scrubbed = bool(audit.newest(live, limit=1, action="scrubbed", after=since))
        _copy_log(live, tx, after=since)
        if policy := properties.get(live, "policy"):
            properties.put(tx, "policy", policy)
        for name, projects in properties.starting(live, properties.SYNC_EXCLUDED).items():
            properties.put(tx, name, projects)
        _carry_users(live, tx)
        _erase_again(core, live, tx)
        core.record(tx, "restored", None)
    if was_scrubbed:
        upkeep.scrub(
            replace(core, database=staged, settings=replace(core.settings, embedding="off"))
        )


def _carry_users(live: Transaction, staged: Transaction) -> None:
    """Users' own pauses stay as they are now, and nothing else keeps an erased user's id."""
    for user in {*partitions.users(live), *partitions.users(staged)}:
        held, _, pauses = partitions.view(live, user)
        partition = partitions.claim(staged, user) if pauses else partitions.find(staged, user)
        partitions.set_pauses(staged, partition, pauses)
        if not held:
            dismissals.clear(staged, partition)
            partitions.drop_if_empty(staged, partition)


def _erase_again(core: Core, live: Transaction, staged: Transaction) -> None:
    tombstones = _on_request(live)
    threads.bury(staged, tombstones)
    # An imported tombstone may not name its user, so the backup is asked whose each memory is.
    erased = defaultdict(list)
    for id, user in memories.holders(staged, [stone.id for stone in tombstones]).items():
        erased[user].append(id)
    for user, ids in erased.items():
        scope = core.whole_partition(staged, user)
        seqs = [row.seq for row in memories.by_id(staged, scope, ids)]
        # A note that has outlived its sources, as retention allows, must outlive a restore too.
        notes = memories.select(staged, scope.narrowed(derived=True))
        alive = memories.known_ids(live, [note.memory.id for note in notes])
        spared = [note.seq for note in notes if note.memory.id in alive]
        erase.erase_with_derived(core, staged, scope, seqs, spared)


def _on_request(tx: Transaction) -> list[Tombstone]:
    """The tombstones that expiry did not leave. What is still due after a restore expires anew."""
    expired = erasure.only_expired(tx)
    stones = threads.tombstones(tx)
    messages = {(s.thread, s.said_at, s.hint) for s in stones if s.id in expired and s.hint}
    return [  # A queued request has a second one, with no place.
        s
        for s in stones
        if s.id not in expired
        and (s.place is not None or (s.thread, s.said_at, s.hint) not in messages)
    ]


def _copy_log(source: Transaction, target: Transaction, *, after: int) -> None:
    for start in range(after, audit.last_number(source), _BATCH):
        batch = audit.newest(source, limit=_BATCH, after=start, before=start + _BATCH + 1)
        for entry in reversed(batch):
            audit.append(target, entry)
