"""Vault-wide administration: status, policy, backup and restore."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict, Unpack

from aforesaid.api.runtime import Runtime
from aforesaid.engine import background
from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing
from aforesaid.engine.index.status import IndexStatus
from aforesaid.engine.lifecycle import backups, changes, erase, export, log, reindex, rules, upkeep
from aforesaid.engine.notes import asking, distill, reflect
from aforesaid.engine.notes.results import Distilled, Meter
from aforesaid.engine.sync import peers
from aforesaid.engine.sync.peers import SyncStatus
from aforesaid.store import memories, overviews, partitions, properties
from aforesaid.values import checks
from aforesaid.values.identity import vault_id
from aforesaid.values.memory import SHARED, Memory
from aforesaid.values.moments import to_micros
from aforesaid.values.policy import Policy, Retention
from aforesaid.values.reports import Action, AuditEntry, ExportFormat, Tally


class PolicyChanges(TypedDict, total=False):
    """The fields of `Policy` that `set_policy` takes."""

    require_user: bool
    mask_secrets: bool
    cross_project: bool
    standing_notes: bool
    excluded_projects: Sequence[str]
    retention: Sequence[Retention]


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    """The state of a vault."""

    location: str
    size_bytes: int
    memories: int
    kinds: list[Tally]
    sources: list[Tally]
    index: IndexStatus
    paused: bool
    erasure_pending: bool
    background_failure: str | None
    syncs: list[SyncStatus] = field(default_factory=list)
    """How syncing with each other vault last went."""
    sweep_held: bool = False
    """So much is overdue that the clock may be wrong. Setting `retention` again confirms it."""
    id: str = ""
    """What the vault shares with its backups, and with no other."""


class Admin:
    """`vault.admin`. These calls reach across users, so never offer them to one."""

    def __init__(self, core: Core, runtime: Runtime) -> None:
        self._core = core
        self._runtime = runtime

    def status(self) -> Status:
        """What the vault holds, and how far it is indexed."""
        database = self._core.database
        with database.read() as tx:
            syncs = peers.statuses(tx)
            kinds, sources = overviews.kinds_and_sources(tx)
            paused, pending = properties.policy(tx).paused, erase.is_pending(tx)
            is_held = erase.sweep_is_held(self._core, tx)
        return Status(
            location=database.location,
            size_bytes=database.size_bytes(),
            memories=sum(kind.count for kind in kinds),
            kinds=kinds,
            sources=sources,
            index=indexing.progress(self._core),
            paused=paused,
            syncs=syncs,
            erasure_pending=pending,
            background_failure=self._runtime.worker.failure or self._runtime.distiller.failure,
            sweep_held=is_held,
            id=vault_id(self._core.salt),
        )

    def users(self) -> list[Tally]:
        """Everyone who has memories, the most recently active first. None is the owner."""
        with self._core.database.read() as tx:
            return [one for one in overviews.users(tx) if one.name != SHARED]

    def find(self, id: str) -> Memory | None:
        """The memory with this whole id, whichever user has it.

        Args:
            id: A memory's whole id.
        """
        with self._core.database.read() as tx:
            users = memories.holders(tx, [checks.required_label(id, "id")]).values()
            now = to_micros(self._core.clock())
            scopes = (replace(self._core.whole_partition(tx, user), now=now) for user in users)
            row = next((changes.find(tx, scope, id) for scope in scopes), None)
        return self._core.given(row.memory.user, [row.memory])[0] if row else None

    def log(
        self, *, action: Action | None = None, limit: int = 50, before: int | None = None
    ) -> list[AuditEntry]:
        """Everybody's audit entries, newest first.

        Args:
            action: Give only entries of this kind.
            limit: The most results to return.
            before: Give entries below this number. Page with the last one's.
        """
        self._core.flush_backlog()
        with self._core.database.read() as tx:
            found = log.entries(self._core, tx, None, limit=limit, before=before, action=action)
        return [log.audit_entry(entry) for entry in found]

    def policy(self) -> Policy:
        """The vault's rules."""
        with self._core.database.read() as tx:
            return properties.policy(tx)

    def set_policy(self, **changes: Unpack[PolicyChanges]) -> Policy:
        """Change the rules given. What a new retention rule covers leaves recall at once.

        Args:
            **changes: The fields of `Policy` to change.
        """
        return rules.change(self._core, changes)

    def pauses(self, *, user: str | None = None) -> Policy:
        """A policy that holds only the vault's pauses. Its `paused` says whether one is running.

        Args:
            user: Include this end user's own pauses.
        """
        with self._core.database.read() as tx:
            own = partitions.view(tx, checks.label(user, "user"))[2]
            return Policy(pauses=properties.policy(tx).pauses + own)

    def pause(self, *, user: str | None = None) -> Policy:
        """Capture nothing that is said from now until `resume`, by any route. Recall goes on.

        Args:
            user: Pause for this end user alone. None pauses the whole vault.
        """
        return rules.pause(self._core, user)

    def resume(self, *, user: str | None = None) -> Policy:
        """End a pause.

        Args:
            user: End this end user's own pause. None ends the whole vault's.
        """
        return rules.resume(self._core, user)

    def merge_projects(self, source: str, into: str, *, user: str | None = None) -> int:
        """Make two projects one, which answers to both names, and say how many memories moved.

        Args:
            source: The project whose memories move.
            into: The project that takes them.
            user: The end user to act for. None is the vault's owner.
        """
        return upkeep.merge_projects(self._core, source, into, user)

    def export(self, *, format: ExportFormat = "jsonl") -> Iterator[str]:
        """All users' data and the policy, as `Vault.export` gives one user's.

        Args:
            format: "jsonl" to import again, or "markdown" to read.
        """
        return export.of_vault(self._core, format)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the vault to a new file, while it stays in use.

        Args:
            path: The new file, on the caller's machine. It must not exist.
        """
        backups.backup(self._core, Path(checks.path(path, "The backup")))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go back to a backup, once it is found sound. What was forgotten or scrubbed stays so.

        Args:
            path: A file that `backup` wrote, on the caller's machine.
        """
        backups.restore(self._core, Path(checks.path(path, "The backup")))

    def verify(self) -> list[str]:
        """What the database's integrity check finds wrong; nothing, if it is sound."""
        return self._core.database.problems()

    def reindex(self) -> int:
        """Rebuild terms and vectors from the text, and say for how many memories."""
        return reindex.from_nothing(self._core)

    def scrub(self) -> int:
        """Mask the secrets in all that is stored, versions too, and say in how many memories."""
        return upkeep.scrub(self._core)

    def use_model(self, name: str) -> None:
        """Switch the embedding model. Recall keeps working while the background embeds anew.

        Args:
            name: A model's name, a local folder or an embeddings endpoint.
        """
        indexing.use_model(self._core, checks.required_label(name, "The model"))
        self._core.wake.set()

    def distill(self) -> Distilled:
        """Have the language model of the `llm_` settings draw notes from new messages, now."""
        return distill.catch_up(self._core)

    def reflect(self, *, user: str | None = None, project: str | None = None) -> Distilled:
        """Have that model draw lessons from a user's outcomes, and reflections from their notes.

        Args:
            user: The end user to act for. None is the vault's owner.
            project: Reflect on this project alone.
        """
        return reflect.reflect(self._core, user, project)

    def meter(self) -> Meter:
        """How much that model was used, against the daily cap."""
        return asking.meter(self._core)

    def work(self) -> int:
        """Do the background work now, unless another process is at it, and say how much."""
        distilling = background.DISTILLING if self._core.settings.distill else ()
        with self._runtime.worker.round:
            return background.work(self._core, jobs=background.JOBS + distilling)
