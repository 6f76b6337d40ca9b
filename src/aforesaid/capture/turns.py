"""Capture: from chat messages to durable, searchable memories."""

from collections.abc import Iterable, Mapping
from typing import Any

from aforesaid.capture import drafts
from aforesaid.capture.thread import ThreadWriter
from aforesaid.core import Core
from aforesaid.lifecycle import changes
from aforesaid.notes import writing
from aforesaid.policy import Policy
from aforesaid.reports import Captured


def capture(
    core: Core,
    messages: Iterable[Mapping[str, Any]],
    labels: changes.Labels,
    shared: Mapping[str, Any],
) -> Captured:
    """Store the messages that are new, in one transaction."""
    with core.database.read() as tx:
        scope = core.scope(tx, labels.user)
        excluded = changes.is_excluded(tx, scope, labels.project)
    run, skipped = drafts.read(messages, shared, mask=scope.policy.mask_secrets)
    allowed = [] if excluded else _outside_pauses(core, scope.policy, run)
    skipped["excluded" if excluded else "paused"] += len(run) - len(allowed)
    if not allowed:
        return Captured(skipped=dict(+skipped))

    with core.writing(labels.user) as tx:
        scope = core.scope(tx, labels.user)
        writer = ThreadWriter(core, tx, scope, changes.blank(core, tx, scope, labels))
        writer.write(allowed)
        changes.announce(core, tx, scope, writer.added)
        notes = writing.standing(core, tx, scope, writer.added)
    changed = writer.added + writer.updated
    changes.embed(core, scope.partition, changed + notes)
    return Captured(
        added=len(writer.added),
        updated=len(writer.updated),
        memories=[row.memory for row in changed],
        skipped=dict(skipped + writer.skipped),
    )


def _outside_pauses(core: Core, policy: Policy, run: list[drafts.Draft]) -> list[drafts.Draft]:
    now = core.clock()
    return [draft for draft in run if not policy.was_paused(draft.said_at or now)]
