"""What a vault keeps about each other vault: what stays out of their sync, and how it last went."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from aforesaid.engine.core import Core
from aforesaid.store import properties
from aforesaid.store.database import Transaction
from aforesaid.store.properties import SYNC_EXCLUDED
from aforesaid.values.moments import from_micros, to_micros

_LINK, _OUTCOME = "sync_link ", "sync_outcome "


@dataclass(frozen=True, slots=True, kw_only=True)
class Synced:
    """What a sync did."""

    sent: dict[str, int]
    """How many memories the other vault "added", "updated" and "erased", or left out by reason."""
    received: dict[str, int]
    """The same for this vault."""
    user: str | None
    """The user to whom the key is bound; None if all users were synced."""
    is_one_way: bool
    """Whether the key could only read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncStatus:
    """How syncing with another vault last went."""

    other: str
    synced_at: datetime | None
    """When it last worked."""
    failure: str | None
    """Why the latest attempt failed, if it did."""
    excluded: list[str]
    """The projects that are left out."""


def link_property(other: str) -> str:
    """Where the cursors are kept."""
    return _LINK + other


def excluded(tx: Transaction, other: str) -> list[str]:
    """The projects that stay out of the sync with a vault."""
    return list(json.loads(properties.get(tx, SYNC_EXCLUDED + other) or "[]"))


def choose_projects(
    core: Core, other: str, exclude: Collection[str], include: Collection[str]
) -> None:
    """Leave projects out from now on, or take them in again."""
    with core.database.write() as tx:
        projects = set(excluded(tx, other)).difference(include).union(exclude)
        properties.put(tx, SYNC_EXCLUDED + other, json.dumps(sorted(projects)))


def note_outcome(core: Core, other: str, failure: str | None) -> None:
    """Record that a sync has worked, or why it has not."""
    with core.database.write() as tx:
        last, _ = json.loads(properties.get(tx, _OUTCOME + other) or "[null, null]")
        synced_at = last if failure else to_micros(core.clock())
        properties.put(tx, _OUTCOME + other, json.dumps([synced_at, failure]))


def statuses(tx: Transaction) -> list[SyncStatus]:
    """The state of each sync that this vault has begun."""
    found = []
    for name, outcome in properties.starting(tx, _OUTCOME).items():
        other, (at, failure) = name.removeprefix(_OUTCOME), json.loads(outcome)
        left_out = excluded(tx, other)
        found.append(
            SyncStatus(other=other, synced_at=from_micros(at), failure=failure, excluded=left_out)
        )
    return found
