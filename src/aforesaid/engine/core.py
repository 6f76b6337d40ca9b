"""What every job works with: a vault's database, settings, clock and models, and who is calling."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from aforesaid.embed import Embedders
from aforesaid.home.settings import Settings
from aforesaid.store import audit, memories, partitions, properties
from aforesaid.store.database import Database, Transaction
from aforesaid.store.scope import Scope
from aforesaid.values import checks, moments
from aforesaid.values.errors import (
    AccessDeniedError,
    InvalidInputError,
    StorageError,
    UnavailableError,
)
from aforesaid.values.identity import SHORTEST_ID, tag_of
from aforesaid.values.memory import SHARED, Memory
from aforesaid.values.reports import Action

_MAX_BACKLOG = 10_000  # Bounds memory while the database takes no writes.

ShareRight: TypeAlias = Literal["none", "own", "all"]
"""What a caller may change in the shared partition. With "own", the owner may still change all."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Core:
    """One open vault, as seen by one caller."""

    database: Database
    settings: Settings
    clock: Callable[[], datetime]
    embedders: Embedders
    salt: str
    surface: str
    actor: str | None = None
    share_right: ShareRight = "own"
    wake: threading.Event = field(default_factory=threading.Event)
    """Set when there is new background work."""
    backlog: deque[audit.Entry] = field(default_factory=lambda: deque(maxlen=_MAX_BACKLOG))
    """Reads that are not yet in the audit log, because a writer held the lock."""
    flushing: threading.Lock = field(default_factory=threading.Lock)

    def scope(
        self,
        tx: Transaction,
        user: str | None,
        project: str | None = None,
        *,
        exact: bool = False,
        as_of: object = None,
        filters: Mapping[str, Any] | None = None,
    ) -> Scope:
        """Check a call's scope. A project also sees what has no project, unless `exact`."""
        user, project = checks.label(user, "user"), checks.label(project, "project")
        policy = properties.policy(tx)
        if user is None and policy.require_user:
            raise InvalidInputError("This vault requires a user. Pass user= with every call.")
        partition, shared_partition, pauses = partitions.view(tx, user)
        policy = replace(policy, pauses=policy.pauses + pauses) if pauses else policy
        projects: tuple[str, ...] | None = None
        names: tuple[str, ...] = ()
        if project is not None and (exact or not policy.cross_project):
            names, project = (project,), partitions.project_for(tx, partition, project)
            projects = (project,) if exact else (project, "")
            if shared_partition and not exact:
                merged = partitions.aliases(tx, partition).items()
                names = (*projects, *(alias for alias, into in merged if into == project))
        if as_of is not None:
            as_of = moments.last_instant(as_of, "as_of")
        scope = Scope(
            user=user,
            partition=partition,
            projects=projects,
            policy=policy,
            now=moments.to_micros(self.clock()),
            as_of=moments.to_micros(as_of),
            filters=checks.filters(filters or {}),
            shared_partition=shared_partition,
            shared_projects=names,
        )
        scope = scope.of_shared() if scope.filters.get("shared") else scope
        for name in scope.filters.keys() & {"cites", "superseded_by"}:
            rows = memories.by_prefix(tx, scope.unfiltered(), scope.filters[name].lower())
            if len(rows) == 1 and len(scope.filters[name]) >= SHORTEST_ID:
                scope = scope.narrowed(**{name: rows[0].memory.id})
        return scope

    def whole_partition(self, tx: Transaction, user: str | None) -> Scope:
        """All that one user has, retired or expired as well: for upkeep, not for a caller."""
        partition, policy = partitions.find(tx, user), properties.policy(tx)
        return Scope(
            user=user, partition=partition, projects=None, policy=policy, now=None
        ).unfiltered()

    @contextmanager
    def writing(self, user: str | None) -> Iterator[Transaction]:
        """A write transaction that holds a user's partition."""
        user = user if user == SHARED else checks.label(user, "user")
        with self.database.write() as tx:
            partitions.claim(tx, user)
            yield tx

    def claim_shared(self, tx: Transaction, scope: Scope) -> Scope:
        """Turn a user's scope to the shared partition, and hold that for writing."""
        self.require_share_right(scope)
        return replace(scope, shared_partition=partitions.claim(tx, SHARED)).of_shared()

    def require_share_right(self, scope: Scope, memory: Memory | None = None) -> None:
        """Refuse a caller who may not write in the shared partition, or not change this there."""
        if self.share_right == "none":
            raise AccessDeniedError(
                "This key may not change the shared memory. `aforesaid key create --share` makes "
                "one that may."
            )
        is_owner = self.share_right == "all" or scope.of_shared().sharer is None
        if memory and not is_owner and memory.author != scope.of_shared().sharer:
            raise AccessDeniedError(
                f"Only whoever shared {memory.short_id}, or an admin, can change it."
            )

    def user_tag(self, user: str | None) -> str:
        """The stand-in for a user id in records that outlive the user."""
        return tag_of(user, self.salt)

    def entry(self, action: Action, user: str | None, ids: Sequence[str] = ()) -> audit.Entry:
        """An audit entry for something that this caller does now."""
        return audit.Entry(
            at=moments.to_micros(self.clock()),
            action=action,
            surface=self.surface,
            actor=self.actor,
            user_tag=self.user_tag(user),
            memory_ids=ids,
        )

    def record(
        self, tx: Transaction, action: Action, user: str | None, ids: Sequence[str] = ()
    ) -> None:
        """Audit a change, in the transaction that makes it."""
        audit.append(tx, self.entry(action, user, ids))

    def record_read(self, entry: audit.Entry) -> None:
        """Audit a read without making it wait for a writer or fail on a full disk."""
        if entry.memory_ids or entry.gate:
            self.backlog.append(entry)
            with suppress(UnavailableError, StorageError):
                self.flush_backlog(casual=True)

    def given(self, user: str | None, found: list[Memory]) -> list[Memory]:
        """Audit that the caller reads these memories, and pass them on."""
        self.record_read(self.entry("read", user, [memory.id for memory in found]))
        return found

    def flush_backlog(self, *, casual: bool = False) -> None:
        """Write the reads that are waiting to be audited."""
        if not self.backlog:
            return
        if not self.flushing.acquire(blocking=not casual):
            self.wake.set()
            return
        try:
            entries = tuple(self.backlog)
            with self.database.write(casual=casual) as tx:
                for entry in entries:
                    audit.append(tx, entry)
            # Only now, so that other threads find each entry in the one place or the other.
            for entry in entries:
                if self.backlog[0] is entry:  # Or else a full backlog has dropped it.
                    self.backlog.popleft()
        except BaseException:
            self.wake.set()
            raise
        finally:
            self.flushing.release()
