"""Editing, superseding and retiring. Each adds a version, so each can be undone."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from aforesaid.engine.cleaning.text import clean, clean_metadata
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, documents, linked
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import SHARED_FROM, UNSET, WITHDRAWN, Change, Memory

Correction = Callable[[Core, Transaction, Scope, Stored], Stored]


def apply(
    core: Core, id: str, user: str | None, project: str | None, correction: Correction
) -> Memory:
    """Find a memory and correct it, in one transaction."""
    with core.writing(user) as tx:
        scope, row = changes.require_visible(tx, core.scope(tx, user, project), id)
        if row.memory.shared:
            scope = core.claim_shared(tx, scope)
            row = changes.require(tx, scope, id)  # As it is now that its partition is held.
            core.require_share_right(scope, row.memory)
        row = correction(core, tx, scope, row)
    changes.embed(core, scope.partition, [row])
    return row.memory


def words(scope: Scope, text: object, name: str) -> str:
    """Text that is cleaned by the vault's policy, and not empty."""
    cleaned = clean(text, name, mask=scope.policy.mask_secrets)
    if not cleaned.strip():
        raise InvalidInputError(f"{name} is empty, or holds only what is never stored.")
    return cleaned


def edit(
    core: Core, tx: Transaction, scope: Scope, row: Stored, *, given: Mapping[str, Any]
) -> Stored:
    """Change the fields that are not `UNSET`."""
    fields = {name: value for name, value in given.items() if value is not UNSET}
    if not fields:
        raise InvalidInputError(f"Nothing to edit. Give one of: {', '.join(given)}.")
    is_document = row.memory.kind == "document"
    if "text" in fields:
        text = fields["text"]
        fields["text"] = documents.exact(scope, text) if is_document else words(scope, text, "text")
    if fields.get("because") is not None:
        fields["because"] = words(scope, fields["because"], "because")
    if "metadata" in fields:
        metadata = checks.metadata(fields["metadata"])
        fields["metadata"] = clean_metadata(metadata, mask=scope.policy.mask_secrets)
        fields["metadata"] |= {WITHDRAWN: row.memory.withdrawn} if row.memory.withdrawn else {}
        if original := row.memory.metadata.get(SHARED_FROM):
            fields["metadata"][SHARED_FROM] = original
    if "text" in fields and row.memory.origin == "machine" and row.memory.cites:
        fields["reviewed"] = True
    if "pinned" in fields:
        checks.switch(fields["pinned"], "pinned")
    if fields.get("expires_at") is not None:
        fields["expires_at"] = moments.aware(fields["expires_at"], "expires_at", end_of_day=True)
    return _revise(core, tx, scope, row, "edited", **fields)


def record_outcome(core: Core, tx: Transaction, scope: Scope, row: Stored, *, text: str) -> Stored:
    """Say what came of a note."""
    if row.memory.kind in ("message", "document"):
        raise InvalidInputError(
            f"{row.memory.short_id} is a {row.memory.kind}. Only a note, such as a decision, "
            "has an outcome."
        )
    return changes.revise(core, tx, row, "outcome", outcome=words(scope, text, "The outcome"))


def supersede(core: Core, tx: Transaction, scope: Scope, row: Stored, *, by: str) -> Stored:
    """Retire a memory in favour of another, as from when that one was said. A pin passes on."""
    successor = changes.require(tx, scope, by)
    old, new = row.memory, successor.memory
    if old.superseded_by == new.id:
        return row
    if new.id == old.id:
        raise InvalidInputError("A memory cannot supersede itself.")
    for memory in (old, new):
        if memory.retired_at:
            by_whom = f" by {memory.superseded_by}" if memory.superseded_by else ""
            raise InvalidInputError(f"{memory.short_id} was retired{by_whom}. Reinstate it first.")
    if new.project not in (None, old.project) and not scope.policy.cross_project:
        where, left = (old.project,) * 2 if old.project else ("every project", "the others")
        raise InvalidInputError(
            f"{old.short_id} holds in {where} and {new.short_id} only in {new.project}, so "
            f"{left} would be left with neither. Supersede it with a new note, or retire it."
        )
    if old.pinned:
        _revise(core, tx, scope, successor, "edited", pinned=True)
    since = new.said_at if new.said_at > old.said_at else core.clock()
    return _revise(core, tx, scope, row, "superseded", retired_at=since, superseded_by=new.id)


def retire(core: Core, tx: Transaction, scope: Scope, row: Stored) -> Stored:
    """Take a memory out of recall."""
    return _revise(
        core, tx, scope, row, "retired", retired_at=row.memory.retired_at or core.clock()
    )


def reinstate(core: Core, tx: Transaction, scope: Scope, row: Stored) -> Stored:
    """Undo a retirement, or turn a supersession round, so that only one of the two is current."""
    latest, seen = row, {row.memory.id}
    while (id := latest.memory.superseded_by) and id not in seen:
        latest = next(iter(memories.by_id(tx, scope.unfiltered(), [id])), latest)
        seen.add(id)
    row, rival = _bring_back(core, tx, scope, row), latest.memory
    # One that holds in every project is still needed in the others.
    if (
        rival.retired_at
        or rival.id == row.memory.id
        or row.memory.project not in (None, rival.project)
    ):
        return row
    _revise(
        core, tx, scope, latest, "superseded", retired_at=core.clock(), superseded_by=row.memory.id
    )
    return row


def review(core: Core, tx: Transaction, scope: Scope, row: Stored, *, accept: bool) -> Stored:
    """Keep a note or apply a suggestion; or else retire it, and bring back what it superseded."""
    if checks.switch(accept, "accept"):
        applied = {"retired_at": None} if row.memory.suggested else {}
        return changes.revise(core, tx, row, "edited", reviewed=True, **applied)
    for old in memories.select(tx, scope.unfiltered().narrowed(superseded_by=row.memory.id)):
        if set(old.memory.cites).isdisjoint(row.memory.cites) or row.memory.origin != "machine":
            _bring_back(core, tx, scope, old)
    # The note was a misreading, so what its message says still holds.
    retired_at = row.memory.retired_at or core.clock()
    return changes.revise(core, tx, row, "retired", reviewed=True, retired_at=retired_at)


def _bring_back(core: Core, tx: Transaction, scope: Scope, row: Stored) -> Stored:
    if row.memory.key is not None and row.memory.retired_at:
        documents.require_free(
            tx, replace(scope, projects=(row.memory.project or "",)), row.memory.key
        )
    return _revise(core, tx, scope, row, "reinstated", retired_at=None, superseded_by=None)


def _revise(
    core: Core, tx: Transaction, scope: Scope, row: Stored, change: Change, **fields: Any
) -> Stored:
    if row.memory.shared:
        core.require_share_right(scope, row.memory)
    revised = changes.revise(core, tx, row, change, **fields)
    linked.follow(core, tx, scope, row.memory, revised.memory)
    return revised
