"""The handoff: the last real piece of work, where it got to, what is open, and its files."""

import math
from dataclasses import dataclass

from aforesaid.engine.index import analyser
from aforesaid.engine.trace import turns, wording
from aforesaid.engine.trace.turns import Turn
from aforesaid.store import passages, traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Memory

_SESSIONS = 3
"""How many sessions back to look, past those that only committed or said hello."""
_MESSAGES = 40
_TRUNKS = ("main", "master", "trunk", "develop", "dev")
_TOO_SHORT_TO_TELL = 4
"""A prompt with no more terms than this, such as "fix ci", leans on what came before."""
_LEAST_SHARED, _LEAST_SHARED_ELSEWHERE = 0.1, 0.3
"""How much of a prompt the last work must share, on the trunk and from another branch."""


@dataclass(frozen=True, slots=True)
class _Sizes:
    """The bytes for each part."""

    request: int
    result: int
    other: int
    others: int
    """How many answers besides that of the work itself."""


_UNASKED = _Sizes(request=180, result=400, other=220, others=2)
_ASKED = _Sizes(request=240, result=560, other=260, others=3)
_FILES_BYTES = 140


def quotations(
    tx: Transaction, scope: Scope, thread: int, task: str | None, branch: str | None
) -> list[Hit]:
    """Where work stood outside this thread: in full, or shorter if it may bear on a new `task`."""
    recent = _recent(tx, scope, thread, branch)
    if not recent or (task and not _may_bear_on(tx, scope, task, branch, recent)):
        return []
    sizes = _UNASKED if task else _ASKED
    places = range(len(recent) - 1, -1, -1)
    at = max(places, key=lambda n: (recent[n].is_work, not recent[n].is_chore))
    # A small follow-up, such as "mark it done", is not the work that it follows.
    if at and not recent[at].is_report and recent[at].answer and recent[at - 1].is_report:
        at -= 1
    work = recent[at]
    asked = next((turn for turn in recent[at::-1] if turn.has_subject), work)
    # What came after the work says how it ended. What came before says how it got there.
    others = [*recent[:at:-1], *(turn for turn in recent[:at][::-1] if turn.is_work)]
    chosen = [turn for turn in others if turn.answer][: sizes.others]

    def quote(memory: Memory, size: int, remark: str = "") -> Hit:
        excerpt = wording.gist(wording.masked(scope, memory).text, size)
        return wording.hit(scope, memory, "brief", [excerpt, remark])

    files = turns.edited(reversed(recent))
    touched = f"[edited {wording.listed(files, _FILES_BYTES)}]" if files else ""
    hits = []
    for turn in recent:
        is_cut_off = turn is recent[-1] and not turn.answer
        if turn.request and (turn is asked or (is_cut_off and turn.has_subject)):
            remarks = [touched * (turn is asked), "[no answer was recorded]" * is_cut_off]
            hits.append(quote(turn.request, sizes.request, " ".join(remarks).strip()))
        if turn.answer and (turn is work or turn in chosen):
            size = sizes.result if turn is work else sizes.other
            hits.append(quote(turn.answer, size, touched * (turn is work and not asked.request)))
    return hits


def _recent(tx: Transaction, scope: Scope, thread: int, branch: str | None) -> list[Turn]:
    """The last turns of the latest session, after those of an earlier one if they are chores."""
    found: list[Turn] = []
    seen = [thread]
    while len(seen) <= _SESSIONS and all(turn.is_chore for turn in found):
        session = _last_session(tx, scope, seen, None)
        if branch and session and session[-1].trace.branch not in (None, branch):
            session = _last_session(tx, scope, seen, branch) or session
        if not session:
            break
        seen.append(session[0].first.thread)
        found = session + found
    return found


def _last_session(tx: Transaction, scope: Scope, seen: list[int], branch: str | None) -> list[Turn]:
    if not (last := traces.last_place(tx, scope, branch=branch, besides=seen)):
        return []
    thread, place = last
    found = turns.between(tx, scope, thread, place - _MESSAGES, place + _MESSAGES)
    return [turn for turn in found if not branch or turn.trace.branch in (None, branch)]


def _may_bear_on(
    tx: Transaction, scope: Scope, task: str, branch: str | None, recent: list[Turn]
) -> bool:
    """Whether a task is on the same feature branch, or shares enough rare words with the work."""
    there = recent[-1].trace.branch
    is_elsewhere = bool(branch and there and branch != there)
    asked = {analyser.code(term) for term in turns.subject(task)}
    if not is_elsewhere and (len(asked) <= _TOO_SHORT_TO_TELL or there not in (None, *_TRUNKS)):
        return True
    said = [one.text[:2000] for turn in recent[-5:] for one in (turn.request, turn.answer) if one]
    known = set(analyser.codes(" ".join(said + turns.edited(recent))))
    total = passages.totals(tx, scope.partition).passages
    counts = passages.term_counts(tx, scope.partition, asked)
    rarity = {code: math.log(1 + total / counts.get(code, 1)) for code in asked}
    shared = sum(rarity[code] for code in asked & known)
    least = _LEAST_SHARED_ELSEWHERE if is_elsewhere else _LEAST_SHARED
    return shared >= least * sum(rarity.values())
