"""Reading the audit log."""

from typing import Any, get_args

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.store import audit, memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values import checks
from aforesaid.values.moments import SECOND, from_micros
from aforesaid.values.reports import Action, AuditEntry, Injected, Injection

_PROMPT_WITHIN = 600 * SECOND


def entries(
    core: Core,
    tx: Transaction,
    scope: Scope | None,
    *,
    limit: int,
    before: int | None,
    action: Action | None = None,
    id: str | None = None,
) -> list[audit.Entry]:
    """One user's entries, or with no scope everybody's, newest first."""
    conditions: dict[str, Any] = {}
    if scope:
        conditions["user_tag"] = core.user_tag(scope.user)
    if scope and id is not None:
        row = changes.find(tx, scope.unfiltered(), id)
        conditions["memory_ids"] = [row.memory.id if row else id]
    if action is not None:
        conditions["action"] = checks.choice(action, "action", get_args(Action))
    if before is not None:
        conditions["before"] = checks.number(before, "before", most=2**62)
    return audit.newest(tx, limit=checks.number(limit, "limit"), **conditions)


def audit_entry(entry: audit.Entry) -> AuditEntry:
    """An entry as callers see it."""
    return AuditEntry(
        number=entry.number,
        at=from_micros(entry.at),
        action=entry.action,
        surface=entry.surface,
        actor=entry.actor,
        user_tag=entry.user_tag,
        memory_ids=list(entry.memory_ids),
    )


def injection(tx: Transaction, scope: Scope, entry: audit.Entry) -> Injection:
    """An injection's entry, with those of its memories that still exist."""
    scope = scope.narrowed(state="any")
    found = {row.memory.id: row.memory for row in memories.by_id(tx, scope, entry.memory_ids)}
    thread = entry.thread or 0
    prompt = memories.nearest(tx, scope, thread, "user", entry.turn, entry.at, _PROMPT_WITHIN)
    return Injection(
        number=entry.number,
        at=from_micros(entry.at),
        surface=entry.surface,
        tokens=entry.tokens or 0,
        prompt=prompt.memory if prompt else None,
        items=[
            Injected(
                id=id,
                memory=found.get(id),
                score=signals["score"],
                signals={name: value for name, value in signals.items() if name != "score"},
            )
            for id, signals in zip(entry.memory_ids, entry.signals, strict=True)
        ],
    )
