"""Score earlier turns for a task: is a turn about the same work, and is it needed now?"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from aforesaid.engine.recall import weights
from aforesaid.engine.recall.pool import Candidate, Pool
from aforesaid.engine.recall.request import Request
from aforesaid.store import traces
from aforesaid.store.database import Transaction
from aforesaid.values.moments import to_micros
from aforesaid.values.passage import Passage
from aforesaid.values.trace import Trace

_HOUR = 3_600_000_000
_OLDEST_HOURS = 24 * 60
"""The histories that were fitted on span about two months. Anything older counts as that old."""
_LONGEST_ANSWER = 2000
"""Up to here, a longer answer is likelier to hold a finding."""


@dataclass(slots=True, eq=False)
class Turn:
    """The passages found of a request and its answer. A note is a request with no answer."""

    request: list[Candidate] = field(default_factory=list)
    answer: list[Candidate] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    signals: dict[str, float] = field(default_factory=dict)
    related: float = 0.0
    """The probability that it is about the same feature, bug or decision."""
    needed: float = 0.0
    """The probability that the agent needs to be told of it now."""

    @property
    def score(self) -> float:
        """Needs are few and hard to foresee, so being on topic counts twice."""
        return self.related**2 * self.needed

    @property
    def parts(self) -> list[Candidate]:
        return self.request + self.answer

    @property
    def first(self) -> Passage:
        return (self.request or self.answer)[0].passage


def score(tx: Transaction, pool: Pool, request: Request) -> list[Turn]:
    """The pool's turns, best first."""
    by_key: dict[tuple[int, int], Turn] = defaultdict(Turn)
    context = [one for one in pool.candidates.values() if one.passage.seq in request.context]
    for one in pool.candidates.values():
        if one.passage.seq not in request.context:
            turn = by_key[one.passage.turn]
            (turn.answer if one.passage.is_reply else turn.request).append(one)
    turns = sorted(by_key.values(), key=lambda turn: (-turn.first.said_at, -turn.first.seq))
    if not turns:
        return []
    done = traces.of_messages(tx, [*request.context, *(turn.first.seq for turn in turns)])
    for turn in turns:
        turn.trace = done[turn.first.seq].trace if turn.first.seq in done else turn.trace
    so_far = [done[seq].trace for seq in request.context if seq in done]
    columns = _wording(pool, turns, context) | _work(turns, request, so_far)
    columns |= _timing(pool, turns, request)
    if pool.meaning:
        from aforesaid.engine.recall import similarity

        rows = [([one.row for one in t.request], [one.row for one in t.answer]) for t in turns]
        sessions = [turn.first.session for turn in turns]
        columns |= similarity.of_turns(pool.meaning, rows, sessions, [one.row for one in context])
    for turn, values in zip(turns, zip(*columns.values(), strict=True), strict=True):
        turn.signals = dict(zip(columns, values, strict=True))
        turn.related = weights.probability(weights.RELATED[pool.mode], turn.signals)
        turn.needed = weights.probability(weights.NEEDED[pool.mode], turn.signals)
    return sorted(turns, key=lambda turn: -turn.score)


def _wording(
    pool: Pool, turns: Sequence[Turn], context: Collection[Candidate]
) -> dict[str, list[float]]:
    """Shared terms. One that most sessions use, such as "commit", counts for little."""
    terms = [set().union(*(one.passage.terms for one in turn.parts)) for turn in turns]
    by_session: dict[int, set[int]] = defaultdict(set)
    for turn, own in zip(turns, terms, strict=True):
        by_session[turn.first.session] |= own

    def overlap(boosts: Mapping[int, float]) -> list[float]:
        asked = set(boosts)
        uses = Counter(code for own in by_session.values() for code in asked & own)
        rarity = {code: math.log((len(by_session) + 2) / (uses[code] + 1)) for code in asked}
        worth = {code: boost * rarity[code] ** 2 for code, boost in boosts.items()}
        length = 1 + math.hypot(*(boost * rarity[code] for code, boost in boosts.items()))
        return [
            sum(map(worth.__getitem__, asked & own)) / length / math.sqrt(len(own) + 10)
            for own in terms
        ]

    return {
        "words": [pool.rarity.share(pool.weights.keys() & own) for own in terms],
        "rare_words": overlap(pool.rarity.boosts),
        "session_words": overlap({code: 1.0 for one in context for code in one.passage.terms}),
    }


def _work(
    turns: Sequence[Turn], request: Request, so_far: Collection[Trace]
) -> dict[str, list[float]]:
    """The same branch, unless it is one that many sessions are on, and the same files."""
    on_branch = [bool(request.branch) and turn.trace.branch == request.branch for turn in turns]
    sessions = {turn.first.session for turn, is_on in zip(turns, on_branch, strict=True) if is_on}
    files = {path for trace in so_far for path in (*trace.read, *trace.edited)}
    touched = [{*turn.trace.read, *turn.trace.edited} for turn in turns]
    return {
        "same_branch": [is_on / math.sqrt(len(sessions) or 1) for is_on in on_branch],
        "same_files": [
            len(own & files) / math.sqrt((len(own) + 1) * (len(files) + 1)) for own in touched
        ],
        "answer_length": [
            math.log1p(min(_end_of(turn.answer), _LONGEST_ANSWER) / 100) for turn in turns
        ],
    }


def _timing(pool: Pool, turns: Sequence[Turn], request: Request) -> dict[str, list[float]]:
    """How long ago a turn was, and how far the session has got: most needs arise at its start."""
    now = to_micros(request.now)
    hours = [min(max(now - turn.first.said_at, 0) / _HOUR, _OLDEST_HOURS) for turn in turns]
    since = {key: at for at, key in enumerate(pool.recent_turns)}
    return {
        "age": [math.log1p(value) for value in hours],
        "turns_since": [math.log1p(since.get(t.first.turn, 2 * len(since))) for t in turns],
        "first_prompt": [float(not request.prompts_before)] * len(turns),
        "prompts_before": [math.log1p(request.prompts_before)] * len(turns),
    }


def _end_of(parts: Collection[Candidate]) -> int:
    return max((one.passage.stop for one in parts), default=0)
