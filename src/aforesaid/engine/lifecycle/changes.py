"""The two ways in which a memory is written: added or revised, always indexed and audited."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing
from aforesaid.store import memories, partitions, versions
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values import checks
from aforesaid.values.errors import AccessDeniedError, InvalidInputError, NotFoundError
from aforesaid.values.identity import SHORTEST_ID, is_id, mark_of, thread_of
from aforesaid.values.memory import SHARED, Change, Memory, Version, holder_of
from aforesaid.values.moments import to_micros


@dataclass(frozen=True, slots=True)
class Labels:
    """The scope and labels of a new memory."""

    user: str | None = None
    project: str | None = None
    session: str | None = None
    source: str | None = None
    agent: str | None = None
    author: str | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            checks.label(value, name)


def blank(core: Core, tx: Transaction, scope: Scope, labels: Labels) -> Memory:
    """A memory said now, with its labels and nothing else."""
    now = core.clock()
    project = labels.project and partitions.project_for(tx, scope.partition, labels.project)
    if is_shared := scope.user == SHARED:  # The user's name is the one that cannot be forged.
        labels = replace(labels, user=None, session=None, author=labels.user or labels.author)
    return Memory(
        **asdict(replace(labels, project=project)),
        shared=is_shared,
        id="",
        kind="message",
        text="",
        origin="person",
        said_at=now,
        stored_at=now,
        updated_at=now,
    )


def is_excluded(tx: Transaction, scope: Scope, project: str | None) -> bool:
    """Whether the policy keeps a project, under any of its names, from being captured."""
    if project is None:
        return False
    names = (project, *scope.policy.excluded_projects)
    this, *excluded = (partitions.project_for(tx, scope.partition, name) for name in names)
    return this in excluded


def require_capture(tx: Transaction, scope: Scope, project: str | None) -> None:
    """Refuse what a model saves when capture would be refused: it is capture by another route."""
    if scope.policy.paused:
        raise AccessDeniedError("The user has paused their memory. Nothing was saved.")
    if is_excluded(tx, scope, project):
        raise AccessDeniedError("The user keeps this project out of memory. Nothing was saved.")


def find(tx: Transaction, scope: Scope, id: object) -> Stored | None:
    """The memory with this id or start of an id, retired or not, if it is in scope."""
    prefix = checks.required_label(id, "id").strip().lower()
    if len(prefix) < SHORTEST_ID or not is_id(prefix):
        return None
    rows = memories.by_prefix(tx, scope.narrowed(state="any"), prefix)
    if len(rows) > 1:
        raise InvalidInputError(f"Several memories start with {prefix}. Give more of the id.")
    return rows[0] if rows else None


def require(tx: Transaction, scope: Scope, id: object) -> Stored:
    """As `find`, but a missing memory is an error."""
    if row := find(tx, scope, id):
        return row
    raise not_found(id)


def find_visible(tx: Transaction, scope: Scope, id: object) -> tuple[Scope, Stored] | None:
    """As `find`, in the shared partition too, with the scope that holds it."""
    return next(((each, row) for each in scope.each() if (row := find(tx, each, id))), None)


def require_visible(tx: Transaction, scope: Scope, id: object) -> tuple[Scope, Stored]:
    """As `find_visible`, but a missing memory is an error."""
    if found := find_visible(tx, scope, id):
        return found
    raise not_found(id)


def not_found(id: object) -> NotFoundError:
    """The error for an id that names no memory in scope."""
    is_short = len(str(id).strip()) < SHORTEST_ID
    advice = (
        f"Give at least {SHORTEST_ID} characters" if is_short else "Check the id, user and project"
    )
    return NotFoundError(f"There is no memory {id!r:.60} here. {advice}.")


def surroundings(
    tx: Transaction, scope: Scope, row: Stored, before: int, after: int
) -> list[Stored]:
    """A message among its neighbours, or a note after what it cites."""
    if row.place is None:
        cited = memories.by_id(tx, scope.narrowed(state="any"), row.memory.cites)
        return [*sorted(cited, key=lambda other: other.seq), row]
    near = memories.around(tx, scope, row.thread, row.place - before, row.place + after)
    others = [other for other in near if other.seq != row.seq]
    return sorted([*others, row], key=lambda other: other.place or 0)


def add(core: Core, tx: Transaction, scope: Scope, memory: Memory) -> Stored:
    """Add a note or a document."""
    thread = thread_of(scope.user, memory.session)
    row = Stored(memory=memory, thread=thread, mark=mark_of(None, memory.text))
    row = memories.insert(tx, scope.partition, row)
    announce(core, tx, scope, [row])
    return row


def announce(core: Core, tx: Transaction, scope: Scope, rows: Sequence[Stored]) -> None:
    """Index and audit rows that were just inserted."""
    if rows:
        indexing.index(tx, scope.partition, rows)
        core.record(tx, "created", scope.user, [row.memory.id for row in rows])


def revise(core: Core, tx: Transaction, row: Stored, change: Change, **fields: Any) -> Stored:
    """Give a memory a new version with these fields, unless it has them already."""
    old = row.memory
    if _is_same(replace(old, **fields), old):
        return row
    new = replace(old, **fields, version=old.version + 1, updated_at=core.clock())
    version = Version(
        number=new.version,
        change=change,
        written_at=new.updated_at,
        text=new.text,
        because=new.because,
        outcome=new.outcome,
        superseded_by=new.superseded_by,
    )
    first = versions.history(tx, row.seq, old) if old.version == 1 else []
    versions.save(tx, row.seq, [*first, version])
    # Past the time that it had, so that a change beats those it has seen whatever the clock says.
    times = {
        timed: max(to_micros(new.updated_at), row.changed_at.get(timed, 0) + 1)
        for name, value in fields.items()
        if not _is_same(replace(old, **{name: value}), old) and (timed := versions.timed_as(name))
    }
    revised = replace(row, memory=new, changed_at=row.changed_at | times)
    overwrite(tx, revised, old)
    core.record(tx, change, holder_of(new), [new.id])
    return revised


def _is_same(new: Memory, old: Memory) -> bool:
    """Python takes 0 for False and 1 for 1.0, but metadata must read back as it was given."""
    spellings = {json.dumps(memory.metadata, sort_keys=True) for memory in (new, old)}
    return new == old and len(spellings) == 1


def overwrite(tx: Transaction, row: Stored, old: Memory) -> None:
    """Write a row over its old state, and index it again if its words changed."""
    memories.update(tx, row)
    new = row.memory
    if (new.text, new.because, new.outcome) != (old.text, old.because, old.outcome):
        partition = partitions.find(tx, holder_of(new))
        indexing.unindex(tx, partition, [row.seq])
        indexing.index(tx, partition, [row])


def embed(core: Core, partition: int, rows: Sequence[Stored]) -> None:
    """After a commit, embed these rows now or have the background do it."""
    if rows and core.settings.embedding == "inline":
        indexing.embed_pending(core, partition=partition, seqs=[row.seq for row in rows])
    elif rows:
        core.wake.set()


def embed_all(core: Core) -> None:
    """As `embed`, for all that waits."""
    if core.settings.embedding == "inline":
        indexing.embed_pending(core)
    else:
        core.wake.set()
