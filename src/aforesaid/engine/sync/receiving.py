"""Taking in another vault's records. Taking the same ones again changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing
from aforesaid.engine.lifecycle import changes, erase, export, records, upkeep
from aforesaid.engine.lifecycle.records import Exported
from aforesaid.engine.sync import merge
from aforesaid.engine.sync.reach import UNKNOWN_USER, Reach, Record, translated
from aforesaid.engine.trace import keeping
from aforesaid.store import (
    changelog,
    erasure,
    memories,
    partitions,
    properties,
    threads,
    traces,
    versions,
)
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.threads import Tombstone
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import SHARED
from aforesaid.values.moments import to_micros
from aforesaid.values.trace import Trace


@dataclass(slots=True)
class _Batch:
    """One user's records, checked."""

    stones: list[Tombstone] = field(default_factory=list)
    items: list[Exported] = field(default_factory=list)
    aliases: list[tuple[str, str]] = field(default_factory=list)
    outliving: set[tuple[str, str]] = field(default_factory=set)
    """Notes, each with an erased memory that it cites, which the other vault has let stay."""
    signed_here: set[str] = field(default_factory=set)
    """Shared memories that came without an author. They go back with one."""


def take(core: Core, reach: Reach, given: list[Record], run: str) -> Counter[str]:
    """Merge records into the vault, and count what became of them."""
    counts: Counter[str] = Counter()
    if not given:
        return counts
    with core.database.read() as tx, records.naming("A record from the other vault"):
        given = translated(core, tx, reach, given, inward=True)
        allowed = [one for one in (_as_allowed(core, tx, reach, one) for one in given) if one]
        counts["not theirs to share"] += len(given) - len(allowed)
        batches = _checked(core, tx, reach, allowed)
    for user, batch in batches.items():
        with core.writing(user) as tx:
            counts += _Writer(core, tx, reach, user).write(batch, run)
    erase.purge(core)
    changes.embed_all(core)
    return counts


def _as_allowed(core: Core, tx: Transaction, reach: Reach, record: Record) -> Record | None:
    """A guest's record as it may be taken. A member shares under their own name, or not at all."""
    if not reach.is_guest:
        return record
    shared = core.whole_partition(tx, SHARED)
    held = memories.by_id(tx, shared, [record["id"]]) if "id" in record else []
    if not held and records.holder(record) != SHARED:
        return record
    if core.share_right == "none" or (reach.is_bound and record["type"] == "alias"):
        return None
    if not reach.is_bound:
        return record
    if record.get("key"):  # It would take the place of the document that has its key.
        here = replace(shared, projects=(record["project"] or "",))
        held += filter(None, [memories.by_key(tx, here, record["key"])])
    authors = {record.get("author") or reach.user, *(row.memory.author for row in held)}
    signed: Record = {"author": reach.user, "cites": [], "signed_here": not record.get("author")}
    return record | signed if authors == {reach.user} else None


def _checked(
    core: Core, tx: Transaction, reach: Reach, given: list[Record]
) -> dict[str | None, _Batch]:
    policy = properties.policy(tx)
    batches: dict[str | None, _Batch] = defaultdict(_Batch)
    holders = memories.holders(tx, [records.valid_id(one["id"]) for one in given if "id" in one])
    for record in given:
        user = records.holder(record)
        user = reach.user if reach.is_bound and user != SHARED else user
        match checks.choice(record["type"], "type", ("tombstone", "memory", "alias")):
            case "tombstone":
                is_known = reach.is_bound or record["user_is_known"] or record["id"] in holders
                user = user if reach.is_bound else holders.get(record["id"], user)
                stone = records.tombstone(record, core.user_tag(user) if is_known else UNKNOWN_USER)
                batches[user].stones.append(stone)
                batches[user].outliving |= {(note, stone.id) for note in record["outlived_by"]}
            case "memory":
                item = records.memory(record | export.holder_fields(user), mask=policy.mask_secrets)
                batches[user].items.append(item)
                batches[user].signed_here |= {record["id"]} if record.get("signed_here") else set()
                batches[user].outliving |= {(record["id"], id) for id in record.get("outlives", ())}
            case "alias":
                names = (checks.required_label(record[name], name) for name in ("alias", "project"))
                batches[user].aliases.append((next(names), next(names)))
    if policy.require_user and None in batches and batches[None].items:
        raise InvalidInputError(
            "One vault requires a user, and the other has memories without one. Sync them with a "
            "key that is bound to a user."
        )
    return batches


class _Writer:
    """Writes one user's batch, within the transaction that holds their partition."""

    def __init__(self, core: Core, tx: Transaction, reach: Reach, user: str | None) -> None:
        self._core, self._tx = core, tx
        self._scope = core.whole_partition(tx, user)
        self._excluded = reach.excluded_in(tx, self._scope)
        self._counts: Counter[str] = Counter()
        self._as_given: list[str] = []
        """The ids that are now as the other vault has them."""

    def write(self, batch: _Batch, run: str) -> Counter[str]:
        tx, start = self._tx, changelog.last_serial(self._tx)
        self._as_given += self._bury(batch.stones, batch.outliving)
        for alias, project in batch.aliases:
            if self._excluded.isdisjoint((alias, project)):
                self._merge_projects(alias, project)
        self._write_memories(batch)
        changelog.credit(tx, run, [*{*self._as_given} - batch.signed_here], start)
        partitions.drop_if_empty(tx, self._scope.partition)
        return self._counts

    def _bury(self, stones: list[Tombstone], outliving: Collection[tuple[str, str]]) -> list[str]:
        """Erase these memories, and the notes on them of which the other vault did not know."""
        tx, scope = self._tx, self._scope
        if not stones:
            return []
        ids = [stone.id for stone in stones]
        others = {id for id, user in memories.holders(tx, ids).items() if user != scope.user}
        if expired := sorted(erasure.only_expired(tx, {*ids} - others)):  # Now they are erased.
            self._core.record(tx, "erased", scope.user, expired)
            changelog.append(tx, expired)
        ids = [*{*ids} - others - threads.buried(tx, ids), *expired]
        citing = memories.citing(tx, ids)
        doomed = {note for id in ids for note in citing[id] if (note, id) not in outliving}
        spared = memories.by_id(tx, scope, {note for note, _ in outliving} - doomed)
        seqs = [row.seq for row in memories.by_id(tx, scope, {*ids, *doomed})]
        derived = erase.derived_from(tx, seqs, [row.seq for row in spared])
        erase.erase(self._core, tx, scope, seqs + derived, "erased")
        threads.bury(tx, [stone for stone in stones if stone.id not in others])
        erasure.delete(tx, [], ids)  # For what names them as its successor.
        self._counts["erased"] += len(seqs) + len(derived)
        return ids

    def _merge_projects(self, alias: str, project: str) -> None:
        tx, scope = self._tx, self._scope
        # Merged in opposite directions, both vaults settle on the first name in the alphabet.
        if project < alias == partitions.project_for(tx, scope.partition, project):
            partitions.remove_alias(tx, scope.partition, project)
        try:
            upkeep.merge(self._core, tx, scope, alias, project)
        except InvalidInputError:
            self._counts["unmerged projects"] += 1

    def _write_memories(self, batch: _Batch) -> None:
        tx, scope = self._tx, self._scope
        aliases = partitions.aliases(tx, scope.partition)
        added, keyed, ids = [], [], []
        for given in self._alive(batch):
            memory = given.row.memory
            buried = memory.superseded_by and threads.buried(tx, [memory.superseded_by])
            memory = replace(
                memory,
                project=aliases.get(memory.project or "", memory.project),
                superseded_by=None if buried else memory.superseded_by,
            )
            item = replace(given, row=replace(given.row, memory=memory))
            if held := memories.by_id(tx, scope, [memory.id]):
                if not (stored := self._update(held[0], item)):
                    continue
            else:
                stored = self._insert(item)
                added.append(stored.row)
            ids.append(memory.id)
            keyed += [stored.row] if stored.row.memory.key else []
            self._as_given += [memory.id] if merge.is_same(stored, given) else []
        indexing.index(tx, scope.partition, added)
        for row in keyed:
            self._give_key(row)
        if ids:
            self._core.record(tx, "imported", scope.user, ids)
        self._counts.update(added=len(added), updated=len(ids) - len(added))

    def _alive(self, batch: _Batch) -> list[Exported]:
        """What is neither excluded, nor erased, nor a note on something that is."""
        tx, user = self._tx, self._scope.user
        items = {item.row.memory.id: item for item in batch.items}
        others = {id for id, holder in memories.holders(tx, items).items() if holder != user}
        self._counts["another user's"] += len(others)
        cited = [id for item in items.values() for id in item.row.memory.cites]
        erased = threads.buried(tx, [*items, *cited])
        alive = [item for id, item in items.items() if id not in others and id not in erased]
        expired = erasure.only_expired(tx, erased)
        while orphans := [
            item.row
            for item in alive
            for id in erased.intersection(item.row.memory.cites) - expired
            if (item.row.memory.id, id) not in batch.outliving
            and not memories.known_ids(tx, [item.row.memory.id])
        ]:
            self._bury(list(erase.tombstones_of(orphans, self._core.user_tag(user))), ())
            erased = threads.buried(tx, [*items, *cited])
            alive = [item for item in alive if item.row.memory.id not in erased]
        return [item for item in alive if item.row.memory.project not in self._excluded]

    def _insert(self, item: Exported) -> Exported:
        row = replace(item.row, place=self._place(item.row))
        seq = memories.insert(self._tx, self._scope.partition, _keyless(row)).seq
        versions.save(self._tx, seq, item.versions)
        item = self._with_allowed_trace(replace(item, row=replace(row, seq=seq)))
        if item.trace:
            keeping.save(self._tx, seq, item.trace)
        return item

    def _update(self, row: Stored, theirs: Exported) -> Exported | None:
        tx, masks = self._tx, self._scope.policy.mask_secrets
        was = export.exported(tx, row)
        if merge.is_same(was, theirs):
            return None
        if masks:  # A scrub there, or a secret that only this vault knows, must not add a version.
            ours = records.memory(export.memory_record(tx, row), mask=True)
            ours = replace(ours, row=replace(ours.row, seq=row.seq))
        else:
            ours, theirs = was, merge.in_our_words(was, theirs)
        new = self._with_allowed_trace(merge.merged(ours, theirs), was.trace)
        if merge.is_same(new, was):
            return None
        versions.replace_all(tx, row.seq, new.versions)
        changes.overwrite(tx, _keyless(new.row), row.memory)
        if new.trace and new.trace != was.trace:
            keeping.save(tx, row.seq, new.trace)
        elif was.trace and not new.trace:
            traces.erase(tx, [row.seq])
        if not merge.is_same(ours, was):
            erasure.drop_copies(tx, [row.memory.id])
        if not merge.is_same(ours, was) or (was.trace and not new.trace):
            erase.await_purge(tx)
        return new

    def _with_allowed_trace(self, item: Exported, held: Trace | None = None) -> Exported:
        is_unwanted = not self._core.settings.trace and not held
        if item.trace and (is_unwanted or keeping.is_erased(self._tx, item.row)):
            return replace(item, trace=Trace())
        return item

    def _place(self, row: Stored) -> int | None:
        """A message's own place or, if this vault has another there, where capture would put it."""
        tx, scope, memory = self._tx, self._scope, row.memory
        if row.place is None or not memories.around(tx, scope, row.thread, row.place, row.place):
            return row.place
        if not memory.session:
            return threads.end(tx, row.thread)
        turn = memories.of_turns(tx, scope, row.thread, [memory.turn]) if memory.turn else []
        if turn:
            place = threads.place_after(tx, [each.seq for each in turn])
        else:
            place = threads.place_in_time(tx, row.thread, to_micros(memory.said_at))
        threads.shift(tx, row.thread, place, 1)
        return place

    def _give_key(self, row: Stored) -> None:
        """Of two documents that were each put at a key, the newer supersedes the other."""
        core, tx, memory = self._core, self._tx, row.memory
        here = replace(self._scope, projects=(memory.project or "",))
        if not memory.retired_at and (rival := memories.by_key(tx, here, memory.key or "")):
            old, new = sorted((row, rival), key=lambda r: (r.memory.stored_at, r.memory.id))
            fields = {"retired_at": core.clock(), "superseded_by": new.memory.id}
            changes.revise(core, tx, old, "superseded", **fields)
            self._as_given = [id for id in self._as_given if id != old.memory.id]
            if old is row:
                return
        memories.update(tx, row)


def _keyless(row: Stored) -> Stored:
    """Documents get their keys last, since one may take the key that another has just left."""
    return replace(row, memory=replace(row.memory, key=None)) if row.memory.key else row
