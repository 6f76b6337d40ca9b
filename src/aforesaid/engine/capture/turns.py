"""Capture: from chat messages to durable, searchable memories."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from aforesaid.engine.capture import drafts
from aforesaid.engine.capture.thread import ThreadWriter
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.engine.notes import learning
from aforesaid.store import partitions
from aforesaid.values.policy import Policy
from aforesaid.values.reports import Captured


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
    mask = scope.policy.mask_secrets
    run, skipped = drafts.read(messages, shared, mask=mask, trace=core.settings.trace)
    allowed, paused = ([], []) if excluded else _split_by_pauses(core, scope.policy, run)
    skipped["excluded" if excluded else "paused"] += len(run) - len(allowed)
    # A message with no time of its own may come again after the pause, in its thread or turn.
    withheld = [
        draft
        for draft in paused
        if not (draft.own_time or draft.is_wordless) and (labels.session or draft.turn)
    ]
    if not (allowed or withheld):
        return Captured(skipped=dict(+skipped))

    with core.writing(labels.user) as tx:
        scope = core.scope(tx, labels.user)
        writer = ThreadWriter(core, tx, scope, changes.blank(core, tx, scope, labels))
        writer.write([draft for draft in allowed if not draft.is_wordless])
        if withheld:
            writer.withhold(withheld)
        writer.write_traces(allowed)
        if not writer.added:  # A retry must not bring an erased user's id back either.
            partitions.drop_if_empty(tx, scope.partition)
        changes.announce(core, tx, scope, writer.added)
        notes = learning.read_plainly(core, tx, scope, writer.added)
    changed = writer.added + writer.updated
    changes.embed(core, scope.partition, changed + notes)
    learning.after_capture(core, scope, writer.added)
    return Captured(
        added=len(writer.added),
        updated=len(writer.updated),
        memories=[row.memory for row in changed],
        skipped=dict(skipped + writer.skipped),
    )


def _split_by_pauses(
    core: Core, policy: Policy, run: list[drafts.Draft]
) -> tuple[list[drafts.Draft], list[drafts.Draft]]:
    """What was said outside any pause, and what within one."""
    now = core.clock()
    # A pause that is dated after now, since the clock has jumped back, tells nothing by its dates:
    # what is said live goes by whether it is still running.
    ahead = [pause for pause in policy.pauses if (pause.until or pause.since) > now]
    past = replace(policy, pauses=tuple(pause for pause in policy.pauses if pause not in ahead))
    is_running = any(pause.until is None for pause in ahead)

    def is_within(draft: drafts.Draft) -> bool:
        moment = draft.said_at or now
        return (
            policy.was_paused(moment) if draft.own_time else is_running or past.was_paused(moment)
        )

    return [draft for draft in run if not is_within(draft)], list(filter(is_within, run))
