"""What a session opens with: pinned notes, where work left off, and open decisions."""

import re

from aforesaid.engine.index.passages import indexed_text
from aforesaid.engine.trace import handoff, turns, wording
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Memory

_PINNED = 50  # More than half of a block has room for.
_DECISIONS, _DECISION_BYTES = 3, 280  # Together about 200 tokens, less than the handoff.
_ASKS_FOR_BRIEF = re.compile(
    r"\bwhere (?:were we|was i|did (?:we|i) (?:leave off|stop|get to))\b"
    r"|\bwhat were we (?:doing|working on)\b|\bwhere (?:we|i) left off\b|\bcatch me up\b",
    re.IGNORECASE,
)


def asks_for_brief(prompt: str) -> bool:
    """Whether a short prompt asks where work left off."""
    return len(prompt) < 200 and bool(_ASKS_FOR_BRIEF.search(prompt))


def pinned(tx: Transaction, scope: Scope) -> list[Memory]:
    """Pinned memories, newest first, and then those that are shared."""
    return [
        one for each in scope.each() for one in _newest(tx, each.narrowed(pinned=True), _PINNED)
    ]


def left_off(
    tx: Transaction, scope: Scope, thread: int, prompt: str, branch: str | None
) -> list[Hit]:
    """The handoff from the project's other sessions, then its decisions with no outcome."""
    decisions = _newest(tx, scope.narrowed(kind=["decision"], has_outcome=False), _DECISIONS)
    in_full = asks_for_brief(prompt) or not turns.subject(prompt)
    return handoff.quotations(tx, scope, thread, None if in_full else prompt, branch) + [
        wording.hit(scope, note, "brief", [wording.cut(indexed_text(note), _DECISION_BYTES)])
        for note in (wording.masked(scope, note) for note in decisions)
    ]


def _newest(tx: Transaction, scope: Scope, limit: int) -> list[Memory]:
    return [row.memory for row in memories.page(tx, scope, limit=limit)]
