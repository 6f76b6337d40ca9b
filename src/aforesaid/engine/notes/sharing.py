"""Sharing what one has: a copy of its words goes into the shared partition, and nothing else."""

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, erase
from aforesaid.engine.notes import writing
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import NOTE_KINDS, SHARED_FROM, Memory, without_withdrawn
from aforesaid.values.reports import Erasure

_KEPT_IN_STEP = ("text", "because", "outcome", "expires_at", "retired_at", "superseded_by")


def share(core: Core, id: str, labels: changes.Labels) -> Memory:
    """Copy a memory as a note. Sharing it again brings the copy up to date."""
    with core.writing(labels.user) as tx:
        own = core.scope(tx, labels.user, labels.project)
        memory = without_withdrawn(changes.require_visible(tx, own, id)[1].memory)
        if memory.shared:
            return memory
        if memory.retired_at:
            raise InvalidInputError(f"{memory.short_id} is retired. Reinstate it first.")
        scope = core.claim_shared(tx, own.unfiltered())
        note = writing.NewNote(
            text=memory.text,
            labels=changes.Labels(labels.user, memory.project, author=labels.author),
            kind=next((kind for kind in NOTE_KINDS if kind == memory.kind), "fact"),
            because=memory.because,
            origin=memory.origin if memory.origin == "model" else "person",
            said_at=memory.said_at,
            expires_at=memory.expires_at,
            metadata={SHARED_FROM: memory.id},
        )
        earlier = erase.copies(core, tx, labels.user, [memory.id])
        row = earlier[0] if earlier else writing.write(core, tx, scope, note)
        fields = {name: getattr(memory, name) for name in _KEPT_IN_STEP}
        row = changes.revise(core, tx, row, "edited", **fields)
    changes.embed(core, scope.partition, [row])
    return row.memory


def unshare(core: Core, id: str, user: str | None) -> Erasure:
    """Erase a shared memory, given by its own id or by that of its original."""
    with core.database.read() as tx:
        scope = core.scope(tx, user)
        row = changes.require_visible(tx, scope, id)[1]
        rows = [row] if row.memory.shared else erase.copies(core, tx, user, [row.memory.id])
    if not rows:
        raise InvalidInputError(f"{row.memory.short_id} is not shared.")
    selection = erase.Selection([row.memory.id for row in rows], user, None, False, {})
    return erase.forget(core, selection, echoes=False)
