"""Recall in the middle of a turn."""

from dataclasses import dataclass
from datetime import datetime

from aforesaid.engine import dismissing
from aforesaid.engine.core import Core
from aforesaid.engine.inject import Block
from aforesaid.engine.lifecycle import log
from aforesaid.engine.trace import files, fixes, keeping, marks
from aforesaid.store import audit, threads
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import thread_of
from aforesaid.values.memory import Hit, Recall

BUDGET_TOKENS = 300

_MOST_IN_SIGHT = 2000
_SILENCE = Recall(text="", hits=[], tokens=0, gate="Shut: nothing new is known of this step.")


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """The checked arguments of `Vault.recall_step`."""

    step: object
    now: datetime
    session: str | None
    turn: str | None
    branch: str | None


def answer(core: Core, scope: Scope, call: ToolCall) -> Recall:
    """The block for a tool call, audited if there is one."""
    steps = keeping.read(None, [call.step], mask=scope.policy.mask_secrets)[0].steps
    if not (core.settings.trace and steps) or (steps[0].action == "run" and not steps[0].error):
        return _SILENCE
    step, thread = steps[0], thread_of(scope.user, call.session)
    block = Block(BUDGET_TOKENS, call.now.tzinfo)
    with core.database.read() as tx:
        last_seq, last_number = threads.compaction(tx, thread)
        own = threads.recent(tx, thread, last_seq, _MOST_IN_SIGHT) if call.session else []
        unseen = scope.narrowed(without=[slot.id for slot in own]) if own else scope
        if step.error:
            hits, gate = fixes.earlier_fix(tx, unseen, step), "this error was fixed before"
        else:
            hits, gate = files.lessons(tx, unseen, step.target), "something is known of this file"
        unwanted = dismissing.withheld(tx, scope) if hits else set()
        said_here = {slot.id for slot in own}
        hits = [
            hit
            for hit in hits
            if hit.memory.id not in unwanted and said_here.isdisjoint(hit.memory.cites)
        ]
        if hits and call.session:
            hits = _untold(core, tx, hits, thread, last_number)
        if not [hit for hit in hits if block.add(hit)]:
            return _SILENCE
        result = Recall(text=block.render(), hits=block.hits, tokens=0, gate=f"Open: {gate}.")
        result = marks.with_traces(tx, scope, result, call.branch, BUDGET_TOKENS)
    log.record_recall(core, scope, result, call.session, call.turn, mid_turn=True)
    return result


def _untold(core: Core, tx: Transaction, hits: list[Hit], thread: int, after: int) -> list[Hit]:
    """Those that a session was not given. Another excerpt of a long message does not count."""
    waiting = [entry for entry in tuple(core.backlog) if entry.thread == thread]
    logged = audit.newest(tx, limit=_MOST_IN_SIGHT, thread=thread, after=after)
    told: dict[str, set[str]] = {}
    for entry in (*waiting, *logged):
        if entry.action == "injected":
            for id, signals in zip(entry.memory_ids, entry.signals, strict=False):
                told.setdefault(id, set()).update(signals)

    def is_told(hit: Hit) -> bool:
        is_whole = files.SIGNAL in hit.signals and len(hit.memory.text) <= len(hit.excerpt)
        signals = told.get(hit.memory.id, set())
        return bool(signals if is_whole else signals & hit.signals.keys())

    return [hit for hit in hits if not is_told(hit)]
