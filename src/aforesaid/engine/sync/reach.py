"""What one side of a sync may send and take: whose memories, and of which projects."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle.records import valid_id
from aforesaid.store import memories, partitions, threads
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import twin_id
from aforesaid.values.memory import SHARED

Record: TypeAlias = dict[str, Any]
"""A line of an export: a memory, a tombstone or an alias."""

UNKNOWN_USER = "?"
"""The tag of a tombstone whose user had been erased too, before it came here."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reach:
    """By default, everything."""

    is_bound: bool = False
    """Whether it is one user's memories alone, under their name on each side, and the shared."""
    user: str | None = None
    is_guest: bool = False
    """Whether the other side holds a key of that user's, and so must touch nobody else."""
    may_write: bool = True
    excluded: Collection[str] = ()
    """Projects that are neither sent nor taken."""

    def users(self, core: Core) -> dict[str, str | None] | None:
        """The users in reach, by tag; None for everyone."""
        users = (self.user, SHARED)
        return {core.user_tag(user): user for user in users} if self.is_bound else None

    def excluded_in(self, tx: Transaction, scope: Scope) -> set[str]:
        """The excluded projects, under every name that they have for one user."""
        aliases = partitions.aliases(tx, scope.partition) if self.excluded else {}
        names = {aliases.get(name, name) for name in self.excluded}
        return names | {alias for alias, project in aliases.items() if project in names}


def translated(
    core: Core, tx: Transaction, reach: Reach, records: list[Record], *, inward: bool
) -> list[Record]:
    """A guest's records under the ids that they have here, or the reverse.

    Each member's own vault makes ids without a user, so two who import the same file make the same
    ones. The second to arrive is kept under that id's twin, which only the server ever sees.
    """
    if not (users := reach.users(core)) or not reach.is_guest:
        return records
    twins: dict[str, str] = {}
    for record in records:
        _renamed(record, lambda id: twins.setdefault(id, twin_id(valid_id(id), reach.user)))
    asked = list(twins if inward else twins.values())
    taken = {id for id, user in memories.holders(tx, asked).items() if user not in users.values()}
    taken |= {
        stone.id
        for stone in threads.tombstones(tx, ids=asked)
        if stone.user_tag not in (UNKNOWN_USER, *users)
    }
    moved = {id: twin for id, twin in twins.items() if (id if inward else twin) in taken}
    return [_renamed(record, lambda id: moved.get(id, id)) for record in records]


def _renamed(record: Record, rename: Callable[[str], str]) -> Record:
    new: Record = {
        name: rename(record[name]) for name in ("id", "superseded_by") if record.get(name)
    }
    for name in record.keys() & {"cites", "outlives", "outlived_by"}:
        new[name] = list(map(rename, record[name]))
    if "versions" in record:
        new["versions"] = [_renamed(version, rename) for version in record["versions"]]
    return record | new
