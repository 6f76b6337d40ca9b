"""What a session opens with: standing preferences, where work left off, and open decisions."""

import re
from dataclasses import replace

from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Memory

_PINNED = 50
_PREFERENCES = 5
_DECISIONS = 3
_LOOK_BACK = 200
_ASKS_FOR_BRIEF = re.compile(
    r"\bwhere (?:were we|was i|did (?:we|i) (?:leave off|stop|get to))\b"
    r"|\bwhat were we (?:doing|working on)\b|\bwhere (?:we|i) left off\b|\bcatch me up\b",
    re.IGNORECASE,
)


def asks_for_brief(prompt: str) -> bool:
    """Whether a short prompt asks where work left off."""
    return len(prompt) < 200 and bool(_ASKS_FOR_BRIEF.search(prompt))


def pinned(tx: Transaction, scope: Scope) -> list[Memory]:
    """Pinned memories, newest first."""
    return _newest(tx, scope.narrowed(pinned=True), _PINNED)


def preferences(tx: Transaction, scope: Scope) -> list[Memory]:
    """The latest preferences that a person stated."""
    stated = scope.narrowed(kind=["preference"], origin="person", pinned=False)
    return _newest(tx, stated, _PREFERENCES)


def left_off(tx: Transaction, scope: Scope, thread: int) -> list[Memory]:
    """The last turn of the project's latest other session, then its decisions with no outcome."""
    here = replace(scope, projects=scope.projects[:1]) if scope.projects else scope
    recent = memories.page(tx, here.narrowed(kind=["message"]), limit=_LOOK_BACK)
    turn: list[Memory] = []
    if last := next((row for row in recent if row.thread != thread), None):
        for row in reversed(memories.latest(tx, here, last.thread, 6)):
            if row.memory.origin == "person" or not (turn or row.memory.origin == "machine"):
                turn.insert(0, row.memory)
            if row.memory.origin == "person":
                break
    return turn + _newest(tx, here.narrowed(kind=["decision"], has_outcome=False), _DECISIONS)


def _newest(tx: Transaction, scope: Scope, limit: int) -> list[Memory]:
    return [row.memory for row in memories.page(tx, scope, limit=limit)]
