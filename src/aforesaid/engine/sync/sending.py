"""The next page of a vault's changes, as the records of an export."""

from typing import NamedTuple

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import export
from aforesaid.engine.sync.reach import Reach, Record, translated
from aforesaid.store import changelog, erasure, memories, partitions, threads
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import SHARED, Memory

PAGE = 200  # Taking in so many holds up a vault's other writers for a fraction of a second.
_PAGE_CHARS = 1_000_000  # Bounds memory and a request's size where the texts are long.


class Page(NamedTuple):
    """Some records, the cursor after them, and about how many changes follow."""

    records: list[Record]
    cursor: int
    left: int


def page(core: Core, reach: Reach, cursor: int, run: str) -> Page:
    """The present state of what changed after a cursor, bar what this run brought."""
    changelog.number_new(core.database)
    with core.database.read() as tx:
        found = changelog.after(tx, cursor, run, reach.users(core), PAGE)
        cursor = last = changelog.last_number(tx)
        reader = _Reader(core, tx, reach)
        for count, change in enumerate(found, 1):
            reader.read(change)
            if count == PAGE or reader.chars > _PAGE_CHARS:
                cursor = change.number
                break
        records = translated(core, tx, reach, reader.records(), inward=False)
    for user, ids in reader.given.items():
        core.record_read(core.entry("exported", user, ids))
    return Page(records, cursor, last - cursor)


class _Reader:
    def __init__(self, core: Core, tx: Transaction, reach: Reach) -> None:
        self._core, self._tx, self._reach = core, tx, reach
        self._memories: list[Record] = []
        self._seen: set[str] = set()
        self._gone: list[str] = []
        self._scopes: dict[str | None, tuple[Scope, set[str]]] = {}
        self.given: dict[str | None, list[str]] = {}
        self.chars = 0

    def read(self, change: changelog.Change) -> None:
        if change.id in self._seen:
            return
        self._seen.add(change.id)
        if change.seq is None:
            self._gone.append(change.id)
            return
        scope, excluded = self._scope(change.user)
        for row in memories.by_seq(self._tx, scope, [change.seq]):
            if excluded and self._draws_on(excluded, scope, row.memory):
                return
            record = export.memory_record(self._tx, row)
            if row.memory.cites:  # A rule of retention may erase a message and spare its notes.
                record["outlives"] = sorted(threads.buried(self._tx, row.memory.cites))
            self._memories.append(record)
            self.given.setdefault(change.user, []).append(change.id)
            self.chars += len(repr(record))

    def records(self) -> list[Record]:
        """Aliases go with every page of their user's memories, as an empty partition keeps none."""
        core, tx, users = self._core, self._tx, {}
        if self._gone:
            everyone = (*partitions.users(tx), SHARED)
            users = self._reach.users(core) or {core.user_tag(user): user for user in everyone}
        # Expiry is each vault's own affair, or one strict rule or wrong clock would empty them all.
        stones = threads.tombstones(tx, ids={*self._gone} - erasure.only_expired(tx, self._gone))
        citing, known = memories.citing(tx, self._gone), {"", *users}
        found = [
            export.tombstone_record(stone, users.get(stone.user_tag))
            | {"user_is_known": stone.user_tag in known, "outlived_by": citing[stone.id]}
            for stone in stones
        ]
        for user in users.values() if changelog.ALIASES in self._gone else self.given:
            scope, excluded = self._scope(user)
            found += [
                {"type": "alias", **export.holder_fields(user), "alias": alias, "project": project}
                for alias, project in partitions.aliases(tx, scope.partition).items()
                if project not in excluded
            ]
        return found + self._memories

    def _scope(self, user: str | None) -> tuple[Scope, set[str]]:
        if user not in self._scopes:
            scope = self._core.whole_partition(self._tx, user)
            self._scopes[user] = scope, self._reach.excluded_in(self._tx, scope)
        return self._scopes[user]

    def _draws_on(self, projects: set[str], scope: Scope, memory: Memory) -> bool:
        """A preference holds in every project, but it is in the words of the one that it cites."""
        seen, frontier = {memory.id}, [memory]
        while frontier and not any(each.project in projects for each in frontier):
            cited = {id for each in frontier for id in each.cites} - seen
            seen |= cited
            frontier = [row.memory for row in memories.by_id(self._tx, scope, cited)]
        return bool(frontier)
