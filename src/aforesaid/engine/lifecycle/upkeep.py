"""Work over all that a vault holds: masking it, and merging its projects."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.engine.cleaning.text import clean_metadata
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, erase
from aforesaid.engine.trace import keeping
from aforesaid.store import erasure, memories, partitions, traces, versions
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import mark_of
from aforesaid.values.memory import Memory, Version

_BATCH = 200
_Worded = TypeVar("_Worded", Memory, Version)


def scrub(core: Core) -> int:
    """Mask secrets in place, in every version, and leave no byte of them."""

    def mask_rows(tx: Transaction, scope: Scope, rows: list[Stored]) -> int:
        traced = _scrub_traces(tx, rows)
        ids = [row.memory.id for row in rows if _scrub(tx, row) or row.seq in traced]
        if ids:
            erasure.drop_copies(tx, ids)
            core.record(tx, "scrubbed", scope.user, ids)
            erase.await_purge(tx)
        return len(ids)

    count = _walk(core, mask_rows)
    erase.purge(core)
    changes.embed_all(core)
    return count


def merge_projects(core: Core, source: str, into: str, user: str | None) -> int:
    """Move one project into another, and keep its name as an alias."""
    with core.writing(user) as tx:
        return merge(core, tx, core.scope(tx, user).unfiltered(), source, into)


def merge(core: Core, tx: Transaction, scope: Scope, source: str, into: str) -> int:
    """`merge_projects` within a transaction that holds the user's whole partition."""
    names = checks.required_label(source, "source"), checks.required_label(into, "into")
    source, into = (partitions.project_for(tx, scope.partition, name) for name in names)
    if source == into:
        return 0
    if key := partitions.shared_key(tx, scope.partition, (source, into)):
        raise InvalidInputError(f"Both projects have a document at {key!r}. Move one first.")
    if _tightens_retention(tx, scope, source, into):
        raise InvalidInputError(
            f"A retention rule of {source!r} would erase what {into!r} holds. Remove the rule, or "
            "give it to both projects."
        )
    moved = memories.count(tx, replace(scope, projects=(source,)))
    partitions.merge_projects(tx, scope.partition, source, into)
    core.record(tx, "configured", scope.user)
    return moved


def _tightens_retention(tx: Transaction, scope: Scope, source: str, into: str) -> bool:
    """Whether a rule that follows `source` into a merge would cut the life of memories there."""
    rules = defaultdict(list)
    for rule in scope.policy.retention:
        name = rule.project and partitions.project_for(tx, scope.partition, rule.project)
        rules[name or into].append(rule)
    stricter = any(
        not any(own.days <= rule.days and own.kind in (None, rule.kind) for own in rules[into])
        for rule in rules[source]
    )
    return stricter and bool(memories.page(tx, replace(scope, projects=(into,)), limit=1))


def _walk(core: Core, visit: Callable[[Transaction, Scope, list[Stored]], int]) -> int:
    """Visit every memory, in short transactions, and add up what the visits return."""
    with core.database.read() as tx:
        users = partitions.users(tx)
    total = 0
    for user in users:
        last = 0
        while True:
            with core.writing(user) as tx:
                scope = core.whole_partition(tx, user)
                if not (rows := memories.after(tx, scope, last, _BATCH)):
                    break
                total += visit(tx, scope, rows)
            last = rows[-1].seq
    return total


def _scrub(tx: Transaction, row: Stored) -> bool:
    old = row.memory
    history = versions.history(tx, row.seq, old)
    masked = [_masked(version) for version in history]
    new = replace(_masked(old), metadata=clean_metadata(old.metadata))
    if new == old and masked == history:
        return False
    if old.version > 1:
        versions.save(tx, row.seq, masked)
    changes.overwrite(tx, replace(row, memory=new, mark=mark_of(old.role, masked[0].text)), old)
    return True


def _scrub_traces(tx: Transaction, rows: list[Stored]) -> set[int]:
    changed = set()
    for found in traces.by_seq(tx, [row.seq for row in rows]):
        if (masked := keeping.cleaned(found.trace)) != found.trace:
            keeping.save(tx, found.seq, masked)
            changed.add(found.seq)
    return changed


def _masked(value: _Worded) -> _Worded:
    because, outcome = (text and mask(text) for text in (value.because, value.outcome))
    return replace(value, text=mask(value.text), because=because, outcome=outcome)
