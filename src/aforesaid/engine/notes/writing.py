"""Writing notes on request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from aforesaid.engine.cleaning.text import clean_metadata
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, correct
from aforesaid.store import memories, threads
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.identity import derived_id, random_id
from aforesaid.values.memory import NOTE_KINDS, ORIGINS, Memory, NoteKind, Origin

_MAX_CITATIONS = 1000  # Far above real use; each is looked up under the write lock.


@dataclass(frozen=True, slots=True, kw_only=True)
class NewNote:
    """The arguments of `Vault.remember`, not yet checked."""

    text: str
    labels: changes.Labels
    kind: NoteKind | None = None
    because: str | None = None
    supersedes: str | None = None
    cites: Sequence[str] = ()
    pinned: bool = False
    origin: Origin = "person"
    said_at: object = None
    expires_at: object = None
    metadata: object = None
    identity: str | None = None
    shared: bool = False


def remember(core: Core, note: NewNote) -> Memory:
    """Store a note in a transaction of its own."""
    with core.writing(note.labels.user) as tx:
        scope = core.scope(tx, note.labels.user, note.labels.project)
        if note.origin == "model" and note.identity is None:  # An import has an identity.
            changes.require_capture(tx, scope, note.labels.project)
        if checks.switch(note.shared, "shared"):
            scope = core.claim_shared(tx, scope)
        row = write(core, tx, scope, note)
    changes.embed(core, scope.partition, [row])
    return row.memory


def write(core: Core, tx: Transaction, scope: Scope, note: NewNote) -> Stored:
    """Store a note, and supersede what it names. A known identity gives the existing note."""
    id = random_id()
    if note.identity is not None:
        id = derived_id("note", scope.user, checks.required_label(note.identity, "identity"))
        if threads.buried(tx, [id]):
            raise NotFoundError("The note with this identity was erased, and stays erased.")
        if existing := memories.by_id(tx, scope.unfiltered(), [id]):
            if existing[0].memory.shared:
                core.require_share_right(scope, existing[0].memory)
            return existing[0]
    memory = replace(changes.blank(core, tx, scope, note.labels), id=id, kind="fact")
    old = None if note.supersedes is None else changes.require(tx, scope, note.supersedes)
    if old:
        kind = old.memory.kind if old.memory.kind in NOTE_KINDS else memory.kind
        memory = replace(memory, kind=kind, project=old.memory.project)
    fields = _checked(tx, scope, note)
    fields["pinned"] |= bool(old and old.memory.pinned)
    row = changes.add(core, tx, scope, replace(memory, **fields))
    if old:
        correct.supersede(core, tx, scope, old, by=id)
    return row


def _checked(tx: Transaction, scope: Scope, note: NewNote) -> dict[str, Any]:
    cites = checks.several(note.cites, "cites")
    if len(cites) > _MAX_CITATIONS:
        raise InvalidInputError(f"cites must be a list of at most {_MAX_CITATIONS} ids.")
    if cites and note.shared:  # Erasing what it cites would take it along, whoever did that.
        raise InvalidInputError("A shared note cites nothing. Share what it came from beside it.")
    fields: dict[str, Any] = {
        "text": correct.words(scope, note.text, "The note"),
        "because": correct.words(scope, note.because, "because") if note.because else None,
        "cites": tuple({changes.require(tx, scope, id).memory.id: None for id in cites}),
        "pinned": checks.switch(note.pinned, "pinned"),
        "origin": checks.choice(note.origin, "origin", ORIGINS),
        "metadata": clean_metadata(checks.metadata(note.metadata), mask=scope.policy.mask_secrets),
    }
    if note.kind is not None:
        fields["kind"] = checks.choice(note.kind, "kind", NOTE_KINDS)
    if note.said_at is not None:
        fields["said_at"] = moments.aware(note.said_at, "said_at")
    if note.expires_at is not None:
        fields["expires_at"] = moments.aware(note.expires_at, "expires_at", end_of_day=True)
    return fields
