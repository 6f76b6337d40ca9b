"""Reading the audit log, and noting in it what recall gave."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from typing import Any, get_args

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.store import audit, memories, overviews
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values import checks, moments
from aforesaid.values.identity import thread_of
from aforesaid.values.memory import Recall
from aforesaid.values.moments import SECOND, from_micros
from aforesaid.values.reports import Action, AuditEntry, Injected, Injection, Usage

_PROMPT_WITHIN = 600 * SECOND
_USUAL = [action for action in get_args(Action) if action != "withheld"]
"""Nothing was read or changed for a prompt that got nothing, so it is listed only on request."""


def record_recall(
    core: Core,
    scope: Scope,
    result: Recall,
    session: str | None,
    turn: str | None,
    *,
    mid_turn: bool = False,
) -> None:
    """Audit a block, or that a prompt got none. A step that gets none is not worth an entry."""
    if mid_turn and not result.hits:
        return
    hits = result.hits or result.closest
    action: Action = "injected" if result.hits else "withheld"
    entry = replace(
        core.entry(action, scope.user, [hit.memory.id for hit in hits]),
        thread=thread_of(scope.user, session),
        turn=turn,
        tokens=result.tokens,
        gate=result.gate,
        mid_turn=int(mid_turn),
        signals=[
            {name: round(value, 3) for name, value in (hit.signals | {"score": hit.score}).items()}
            for hit in hits
        ],
    )
    core.record_read(entry)


def entries(
    core: Core,
    tx: Transaction,
    scope: Scope | None,
    *,
    limit: int,
    before: int | None,
    action: Action | None = None,
    among: Collection[Action] = _USUAL,
    id: str | None = None,
) -> list[audit.Entry]:
    """One user's entries, or with no scope everybody's, newest first."""
    conditions: dict[str, Any] = {}
    if scope:
        conditions |= {"user_tag": core.user_tag(scope.user), "projects": scope.projects}
    if scope and id is not None:
        found = changes.find_visible(tx, scope.unfiltered(), id)
        conditions["memory_ids"] = [found[1].memory.id if found else id]
    if action is not None:
        conditions["action"] = checks.choice(action, "action", get_args(Action))
    else:
        conditions["among"] = among
    if before is not None:
        conditions["before"] = checks.number(before, "before", most=2**62)
    return audit.newest(tx, limit=checks.number(limit, "limit"), **conditions)


def usage(
    core: Core, days: int, zone: str | None, user: str | None, project: str | None
) -> list[Usage]:
    """What recall did in the last so many days."""
    now = core.clock() if zone is None else core.clock().astimezone(moments.zone(zone))
    first = now.date() - timedelta(days=checks.number(days, "days") - 1)
    since = datetime.combine(first, time(), now.tzinfo)
    core.flush_backlog()
    with core.database.read() as tx:
        scope = core.scope(tx, user, project, exact=True)
        return overviews.usage(tx, scope, core.user_tag(scope.user), since, now.tzinfo or UTC)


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
    scope = replace(scope, projects=None).narrowed(state="any")
    rows = (row for each in scope.each() for row in memories.by_id(tx, each, entry.memory_ids))
    found = {row.memory.id: row.memory for row in rows}
    thread = entry.thread or 0
    prompt = memories.nearest(tx, scope, thread, "user", entry.turn, entry.at, _PROMPT_WITHIN)
    items = [
        Injected(
            id=id,
            memory=found.get(id),
            score=signals["score"],
            signals={name: value for name, value in signals.items() if name != "score"},
        )
        for id, signals in zip(entry.memory_ids, entry.signals, strict=True)
    ]
    return Injection(
        number=entry.number,
        at=from_micros(entry.at),
        surface=entry.surface,
        tokens=entry.tokens or 0,
        prompt=prompt.memory if prompt else None,
        items=items if entry.action == "injected" else [],
        closest=items if entry.action == "withheld" else [],
        gate=entry.gate,
        mid_turn=bool(entry.mid_turn),
    )
