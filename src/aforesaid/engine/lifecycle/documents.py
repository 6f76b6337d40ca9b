"""Documents: memories that are also found by a key, and read back exactly."""

from dataclasses import replace
from typing import Any

from aforesaid.engine.cleaning.text import clean, clean_metadata
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes, erase
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.identity import random_id
from aforesaid.values.memory import Memory

_REFUSAL = (
    "A document is stored exactly as given, so one that holds a secret, a <private> part, a memory "
    "block, a NUL or half a surrogate pair is refused. Take that out; nothing was stored."
)


def exact(scope: Scope, text: object) -> str:
    """The text itself, if cleaning would leave it unchanged."""
    if (cleaned := clean(text, "The document", mask=scope.policy.mask_secrets)) != text:
        raise InvalidInputError(_REFUSAL)
    return cleaned


def key_scope(core: Core, tx: Transaction, user: str | None, project: str | None) -> Scope:
    """The scope of a key: one user and exactly one project, or none."""
    scope = core.scope(tx, user, project, exact=True)
    return replace(scope, projects=scope.projects or ("",))


def require_free(tx: Transaction, scope: Scope, key: str) -> None:
    """Refuse a key that a current document has."""
    if memories.by_key(tx, replace(scope, now=None), key):
        raise InvalidInputError(f"There is already a document at {key!r}.")


def put(
    core: Core, key: str, text: str, labels: changes.Labels, *, shared: bool, **fields: Any
) -> Memory:
    """Create the document at a key, or give it a new version."""
    checks.required_label(key, "key")
    if fields["expires_at"] is not None:
        fields["expires_at"] = moments.aware(fields["expires_at"], "expires_at", end_of_day=True)
    with core.writing(labels.user) as tx:
        scope = key_scope(core, tx, labels.user, labels.project)
        if fields["origin"] == "model":
            changes.require_capture(tx, scope, labels.project)
        fields |= {"text": exact(scope, text), "metadata": checks.metadata(fields["metadata"])}
        if clean_metadata(fields["metadata"], mask=scope.policy.mask_secrets) != fields["metadata"]:
            raise InvalidInputError(_REFUSAL)
        scope = core.claim_shared(tx, scope) if checks.switch(shared, "shared") else scope
        if row := memories.by_key(tx, scope, key):
            if shared:
                core.require_share_right(scope, row.memory)
            row = changes.revise(core, tx, row, "edited", **fields)
        else:
            if expired := memories.by_key(tx, replace(scope, now=None), key):
                erase.erase(core, tx, scope, [expired.seq], "expired")
            blank = changes.blank(core, tx, scope, labels)
            memory = replace(blank, id=random_id(), kind="document", key=key, **fields)
            row = changes.add(core, tx, scope, memory)
    changes.embed(core, scope.partition, [row])
    return row.memory


def move(core: Core, key: str, to: str, user: str | None, project: str | None) -> Memory:
    """Give a document another key."""
    with core.writing(user) as tx:
        scope = key_scope(core, tx, user, project)
        row = memories.by_key(tx, scope, checks.required_label(key, "key"))
        if row is None:
            raise NotFoundError(f"There is no document at {key!r}.")
        require_free(tx, scope, checks.required_label(to, "to"))
        return changes.revise(core, tx, row, "edited", key=to).memory
