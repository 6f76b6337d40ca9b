"""Erasure: on request, on expiry, and down to the bytes."""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from time import sleep
from typing import Any, Literal

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing
from aforesaid.engine.lifecycle import changes, linked
from aforesaid.home import staging
from aforesaid.store import audit, dismissals, erasure, memories, partitions, properties, threads
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.store.threads import Tombstone
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import hint_of, turn_id
from aforesaid.values.memory import NOTE_KINDS, SHARED, SHARED_FROM, UNSET, Unset
from aforesaid.values.moments import DAY, SECOND, to_micros
from aforesaid.values.policy import Retention
from aforesaid.values.reports import Erasure, ForgetPreview

_PENDING = "erasure_pending"
_BATCH = 500  # Keeps a statement's list of values far below the databases' limits.
_STEP = 200  # Passages, which take up to half a second to leave SQLite's keyword index for good.
_PAUSE_S = 0.12  # Between steps. A writer in another process tries SQLite's lock every 0.1 s.
_CONFIRMED = "expiry_confirmed_at"
_OVERDUE = 180 * DAY  # Longer than a holiday, and shorter than a clock that is wrong by a year.
_MANY = 100  # So many overdue memories hold a sweep up, as does half of a smaller vault.
_FEW = 5  # Fewer that were each given an expiry say nothing about the clock.
_SAMPLE = 50  # Enough for a person to recognise what was selected.
_LONGEST_TURN = 3600 * SECOND
_Due = dict[Retention | None, list[int]]
"""Rows by the rule that they have outlived, or under None by their own expiry."""


@dataclass(frozen=True, slots=True)
class Selection:
    """What to forget. A slip must never widen it, so anything empty is an error."""

    ids: str | Sequence[str] | Unset
    user: str | None
    project: str | None
    everything: bool
    filters: Mapping[str, Any]

    def __post_init__(self) -> None:
        checks.filters(self.filters)
        for name, value in self.filters.items():
            if value is None:
                raise InvalidInputError(f"The filter {name} is None. Give it a value or drop it.")
        if self.ids is not UNSET and not (self.ids and isinstance(self.ids, str | list | tuple)):
            raise InvalidInputError(f"forget needs an id or a list of ids, not {self.ids!r:.60}.")
        named = self.ids is not UNSET or self.user is not None or self.project is not None
        everything = checks.switch(self.everything, "everything")
        if not (named or everything or self.filters.keys() - {"state"}):
            raise InvalidInputError(
                "Say what to forget: an id, session, project, user, source or date range."
            )

    @property
    def is_whole_user(self) -> bool:
        """Whether it is all that an end user has."""
        return self.user is not None and self.ids is UNSET and not (self.project or self.filters)

    def resolve(self, core: Core, tx: Transaction) -> tuple[Scope, list[int], list[Stored]]:
        """The user's whole scope, the selected rows of their own, and those that are shared."""
        filters = {"state": "any", **self.filters}
        scope = core.scope(tx, self.user, self.project, exact=self.ids is UNSET, filters=filters)
        scope, own, shared = replace(scope, now=None), list[int](), list[Stored]()
        if self.ids is not UNSET:
            ids = [self.ids] if isinstance(self.ids, str) else self.ids
            rows = [changes.require_visible(tx, scope, id)[1] for id in ids]
            own = sorted({row.seq for row in rows if not row.memory.shared})
            shared = [row for row in rows if row.memory.shared]
        elif scope.user == SHARED:
            is_own = self.user and "author" not in self.filters
            shared = memories.select(tx, scope.narrowed(author=self.user) if is_own else scope)
        else:
            own = memories.seqs(tx, scope)
        for row in shared:
            core.require_share_right(scope, row.memory)
        whole = core.scope(tx, self.user).unfiltered()
        if self.is_whole_user:
            shared += memories.select(tx, whole.of_shared().narrowed(author=self.user))
        elif whole.shared_partition:
            shared += copies(core, tx, self.user, erasure.ids_of(tx, own + derived_from(tx, own)))
        return whole, own, list({row.seq: row for row in shared}.values())


def copies(core: Core, tx: Transaction, user: str | None, ids: Collection[str]) -> list[Stored]:
    """The copies that a user has shared of these memories."""
    if user == SHARED or not partitions.find(tx, SHARED):
        return []
    rows = memories.labelled(tx, core.whole_partition(tx, SHARED), SHARED_FROM, ids)
    return [row for row in rows if user in (None, row.memory.author)]


def preview(core: Core, selection: Selection) -> ForgetPreview:
    """What `forget` would erase."""
    core.flush_backlog()
    with core.database.read() as tx:
        scope, seqs, shared = selection.resolve(core, tx)
        derived = derived_from(tx, seqs)
        # Notes are what a person would miss, so a long session's messages must not hide them.
        notes = set(memories.seqs(tx, scope.narrowed(kind=NOTE_KINDS)))
        others = sorted(seqs[1:] + derived, key=lambda seq: seq not in notes)
        shown = {*seqs[:1], *others[: _SAMPLE - 1]}
        sample = memories.by_seq(tx, scope, shown.intersection(seqs)) + shared[:_SAMPLE]
        sample += memories.by_seq(tx, scope, shown.intersection(derived))
        return ForgetPreview(
            count=len(seqs) + len(shared),
            derived=len(derived),
            sample=[row.memory for row in sample],
            echoes=[row.memory for row in _echoes(tx, scope, seqs + derived)],
            shared=len(shared),
        )


def forget(core: Core, selection: Selection, *, echoes: bool) -> Erasure:
    """Erase a selection with the notes derived from it, and if asked the answers that echo it."""
    core.flush_backlog()
    with core.writing(selection.user) as tx:
        scope, seqs, shared = selection.resolve(core, tx)
        if checks.switch(echoes, "echoes"):
            seqs += [row.seq for row in _echoes(tx, scope, seqs + derived_from(tx, seqs))]
        if selection.is_whole_user:  # These would keep their id. A running pause is worth that.
            dismissals.clear(tx, scope.partition)
            running = (p for p in partitions.view(tx, scope.user)[2] if p.until is None)
            partitions.set_pauses(tx, scope.partition, tuple(running))
        notes = memories.by_seq(tx, scope.narrowed(kind=NOTE_KINDS, derived=True), seqs)
        derived = erase_with_derived(core, tx, scope, seqs)
        for note in notes:
            linked.follow(core, tx, scope, note.memory, None)
        if shared:
            partitions.claim(tx, SHARED)
            derived += erase_with_derived(core, tx, scope.of_shared(), [row.seq for row in shared])
    count = len(seqs) + len(shared)
    return Erasure(count=count, derived=derived, shared=len(shared), pending=not purge(core))


def erase_with_derived(
    core: Core, tx: Transaction, scope: Scope, seqs: list[int], spared: Collection[int] = ()
) -> int:
    """Erase rows, the notes derived from them and a partition left empty; count those notes."""
    derived = derived_from(tx, seqs, spared)
    erase(core, tx, scope, seqs + derived, "erased")
    partitions.drop_if_empty(tx, scope.partition)
    return len(derived)


def erase(
    core: Core,
    tx: Transaction,
    scope: Scope,
    seqs: Sequence[int],
    action: Literal["erased", "expired"],
) -> None:
    """Delete rows, leaving tombstones. `purge` must follow the commit.

    Nearly all the time goes into the index, so of many rows that part is left to `purge`.
    """
    for start in range(0, len(seqs), _BATCH):
        rows = memories.by_seq(tx, scope.unfiltered(), seqs[start : start + _BATCH])
        found, ids = [row.seq for row in rows], [row.memory.id for row in rows]
        threads.bury(tx, tombstones_of(rows, core.user_tag(scope.user)))
        if len(seqs) > _STEP:
            erasure.detach_passages(tx, found)
        else:
            indexing.unindex(tx, scope.partition, found)
        erasure.delete(tx, found, ids)
        if action == "erased" and (shared := copies(core, tx, scope.user, ids)):
            partitions.claim(tx, SHARED)
            erase(core, tx, core.whole_partition(tx, SHARED), [row.seq for row in shared], action)
        core.record(tx, action, scope.user, ids)
        await_purge(tx)


def await_purge(tx: Transaction) -> None:
    """Note that deleted text may be on disk still, so that a crash cannot leave it there."""
    properties.put(tx, _PENDING, os.urandom(8).hex())


def is_pending(tx: Transaction) -> bool:
    """Whether deleted text may be on disk still."""
    return properties.get(tx, _PENDING) is not None


def purge(core: Core, most_steps: float = math.inf) -> bool:
    """Remove the bytes of what was deleted; False if that takes more steps, or a reader's end."""
    with core.database.read() as tx:
        token = properties.get(tx, _PENDING)
    if token is None:
        return True
    while _unindex_some(core):
        if (most_steps := most_steps - 1) <= 0:
            return False
    staging.remove_abandoned(core.settings.home)  # A server's uploads and downloads of backups.
    if not core.database.purge():
        return False  # The next sweep tries again. Trying at once would starve every writer.
    with core.database.write() as tx:
        properties.remove(tx, _PENDING, token)
    return True


def _unindex_some(core: Core) -> bool:
    """Take a step through what a big erasure left in the index, and give other writers a turn."""
    with core.database.read() as tx:
        if not (found := erasure.detached(tx, _STEP)):
            return False
    partition = found[0][0]
    with core.database.write() as tx:
        partitions.lock(tx, partition)
        properties.lock(tx, _PENDING)  # A partition that was dropped orders no writers.
        indexing.unindex(tx, partition, {seq for one, seq in found if one == partition})
    sleep(_PAUSE_S)
    return True


def sweep_is_due(core: Core, tx: Transaction) -> bool:
    """Whether `sweep` has anything to do."""
    return is_pending(tx) or bool(_due(core, tx))


def sweep(core: Core) -> int:
    """Erase a batch of what is past its expiry or retention, and say how much was done."""
    with core.database.read() as tx:
        due = _due(core, tx)
    erased = sum(_sweep_user(core, user, rows) for user, rows in due.items())
    purge(core, most_steps=_BATCH / _STEP + 1)
    with core.database.read() as tx:
        return erased + len(erasure.detached(tx, 1))


def sweep_is_held(core: Core, tx: Transaction) -> bool:
    """Whether so much is so long overdue that the clock may be wrong, and a person should say.

    In a vault that is in use, nothing stays due for more than moments.
    """
    now = to_micros(core.clock())
    if now - _OVERDUE < int(properties.get(tx, _CONFIRMED) or 0) < now + DAY:
        return False
    rules = properties.policy(tx).retention
    overdue = {
        seq
        for rule in (None, *rules)
        for _, seq in erasure.due(tx, rule, now - _OVERDUE, _MANY, stored_by_then=True)
    }
    fewest = 1 if rules else _FEW
    return len(overdue) >= fewest and 2 * len(overdue) >= erasure.count_up_to(tx, 2 * _MANY)


def confirm_sweep(core: Core, tx: Transaction) -> None:
    """Note that a person stands by the rules, at the time that the clock shows."""
    properties.put(tx, _CONFIRMED, str(to_micros(core.clock())))


def _due(core: Core, tx: Transaction) -> dict[str | None, _Due]:
    """A batch of the rows whose time is up, by user."""
    now = to_micros(core.clock())
    due: dict[str | None, _Due] = defaultdict(lambda: defaultdict(list))
    for rule in (None, *properties.policy(tx).retention):
        for user, seq in erasure.due(tx, rule, now, _BATCH):
            due[user][rule].append(seq)
    return {} if due and sweep_is_held(core, tx) else due


def _sweep_user(core: Core, user: str | None, due: _Due) -> int:
    with core.writing(user) as tx:
        scope, now = core.whole_partition(tx, user), to_micros(core.clock())
        pins = memories.seqs(tx, scope.narrowed(pinned=True))
        doomed: set[int] = set()
        # Asked again under the lock, as an expiry or a rule may have been lifted meanwhile.
        for rule in due.keys() & {None, *scope.policy.retention}:
            seqs = erasure.still_due(tx, rule, now, due[rule])
            doomed.update(seqs)
            if rule is None:
                doomed.update(derived_from(tx, seqs))
            elif rule.kind is None:  # A rule for one kind lets notes outlive their messages.
                doomed.update(derived_from(tx, seqs, spared=pins))
        erase(core, tx, scope, sorted(doomed), "expired")
        partitions.drop_if_empty(tx, scope.partition)
    return len(doomed)


def derived_from(tx: Transaction, seqs: Collection[int], spared: Collection[int] = ()) -> list[int]:
    """The notes that cite these rows, and the notes that cite those, short of the spared."""
    seen, frontier = {*seqs, *spared}, set(seqs)
    while frontier := erasure.citing(tx, frontier) - seen:
        seen |= frontier
    return sorted(seen.difference(seqs, spared))


def _echoes(tx: Transaction, scope: Scope, seqs: Sequence[int]) -> list[Stored]:
    """The answers of turns into which these rows were injected, and messages that they quote."""
    ids = erasure.ids_of(tx, seqs)
    answers = {
        cited.seq: cited
        for note in memories.by_seq(tx, scope.narrowed(kind=NOTE_KINDS), seqs)
        for cited in memories.by_id(tx, scope, note.memory.cites)
        if note.memory.text in cited.memory.text
    }
    for entry in audit.newest(tx, limit=checks.MAX_PAGE, action="injected", memory_ids=ids):
        thread, turn = entry.thread or 0, entry.turn
        if row := memories.nearest(tx, scope, thread, "assistant", turn, entry.at, _LONGEST_TURN):
            answers[row.seq] = row
    return [answers[seq] for seq in sorted(answers.keys() - seqs)]


def tombstones_of(rows: Sequence[Stored], user_tag: str) -> Iterator[Tombstone]:
    """What keeps these rows from coming back."""
    for row in rows:
        memory, hint = row.memory, 0 if row.place is None else hint_of(row.mark)
        stone = Tombstone(
            memory.id, user_tag, row.thread, row.place, hint, to_micros(memory.said_at)
        )
        yield stone
        if memory.turn:  # A queued request keeps the id of the turn in which it was typed.
            moved = turn_id(row.thread, memory.turn, memory.role, row.ordinal)
            yield replace(stone, id=moved, place=None)
