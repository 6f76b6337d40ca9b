"""Turns read back whole: what was asked, what was answered and what was done."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from aforesaid.engine.index import analyser
from aforesaid.engine.index.language import CHATTER_TERMS
from aforesaid.store import memories, traces
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.store.traces import Traced
from aforesaid.values.memory import Memory, without_withdrawn
from aforesaid.values.trace import NO_WORDS, Trace

_LONGEST_TURN = 12
"""How many messages a turn may have: hosts that report progress give several answers."""
_REPORT_CHARS = 300
"""An answer this long reports work, even with no edit on record. "Done, pushed." is shorter."""
_HOUSEKEEPING = re.compile(r"\b(?:commit|push|merge|rebase|pull request|pr)\b", re.IGNORECASE)
_ROUTINE_TERMS = CHATTER_TERMS.union(
    analyser.terms(
        """commit push merge rebase pull request pr git branch main master origin remote change
        everything create open make new left leave off pick back resume last previous thing state
        status stand session time yesterday today catch recap remind start finish"""
    )
)


@dataclass(frozen=True)
class Turn:
    """A person's request, the last answer to it, and its trace. Either message may be missing."""

    first: Stored
    request: Memory | None
    answer: Memory | None
    trace: Trace

    @property
    def has_subject(self) -> bool:
        """Whether its request says what the work is, unlike "yes" or "commit and push"."""
        return bool(self._subject_terms) and not self.is_chore

    @property
    def is_specific(self) -> bool:
        """Whether its request says enough to stand as a title."""
        return self._subject_terms >= 3

    @property
    def is_chore(self) -> bool:
        """Whether it only files work away, or is small talk."""
        words = self._subject_terms
        if self.request and _HOUSEKEEPING.search(self.request.text):
            return words <= (1 if self.trace.edited else 3)
        return not (words or self.trace.edited or self._is_long)

    @property
    def is_work(self) -> bool:
        """Whether it changed a file or reported at length, and was no chore."""
        return bool(self.trace.edited or self._is_long) and not self.is_chore

    @property
    def is_report(self) -> bool:
        """Whether it is work that was reported at length."""
        return self._is_long and not self.is_chore

    @cached_property
    def _subject_terms(self) -> int:
        return len(subject(self.request.text)) if self.request else 0

    @property
    def _is_long(self) -> bool:
        return bool(self.answer and len(self.answer.text) >= _REPORT_CHARS)


def subject(request: str) -> set[str]:
    """The terms of a request's opening, less those that any request might have."""
    return set(analyser.terms(request[:600])) - _ROUTINE_TERMS


def between(tx: Transaction, scope: Scope, thread: int, first: int, last: int) -> list[Turn]:
    """The turns of a session's messages from one place to another, in order."""
    return grouped(tx, memories.around(tx, scope, thread, first, last))


def starting_at(tx: Transaction, scope: Scope, found: Traced) -> list[Turn]:
    """The turn that has this trace, and the next few of its session."""
    return between(tx, scope, found.thread, found.place, found.place + _LONGEST_TURN)


def grouped(tx: Transaction, rows: Sequence[Stored]) -> list[Turn]:
    """Messages, given in their sessions' order, as turns."""
    done = {each.seq: each.trace for each in traces.by_seq(tx, [row.seq for row in rows])}
    turns: list[Turn] = []
    for row in rows:
        if not turns or _opens_turn(row, turns[-1]):
            turns.append(Turn(row, None, None, done.get(row.seq, Trace())))
        turn, memory = turns[-1], without_withdrawn(row.memory)
        if memory.role == "assistant" and memory.text != NO_WORDS:
            turns[-1] = replace(turn, answer=memory)
        elif memory.origin == "person" and not turn.request:
            turns[-1] = replace(turn, request=memory)
    return turns


def edited(turns: Iterable[Turn]) -> list[str]:
    """The files that these turns edited, each once."""
    return list(dict.fromkeys(path for turn in turns for path in turn.trace.edited))


def _opens_turn(row: Stored, current: Turn) -> bool:
    if (row.thread, row.memory.turn) != (current.first.thread, current.first.memory.turn):
        return True
    return row.memory.turn is None and row.memory.role == "user"
