"""Score each candidate memory by a weighted sum of signals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from operator import mul

from aforesaid.moments import from_micros
from aforesaid.recall import analyser, traits
from aforesaid.recall.candidates import Candidate, Pool, is_reply
from aforesaid.recall.periods import Period
from aforesaid.store.passages import Passage

_WIDENED = 25
_WEIGHTS = {
    "match": 1.0, "window": 0.5, "asked": 0.1, "speaker": 0.15, "date": 0.2, "reply": -0.15,
}  # fmt: skip


@dataclass(slots=True)
class Ranked:
    """A memory, by its passage that matches best."""

    passage: Passage
    score: float
    signals: dict[str, float]


def rank(pool: Pool, at_least: int) -> list[Ranked]:
    """Fill the pool and return its memories, best first."""
    pool.seed(at_least)
    pool.widen([ranked.passage.seq for ranked in _score(pool)[:_WIDENED]])
    return _score(pool)


def _score(pool: Pool) -> list[Ranked]:
    best: dict[int, tuple[dict[str, float], Candidate]] = {}
    for candidate in pool.candidates.values():
        signals, seq = _own(pool, candidate), candidate.passage.seq
        if seq not in best or signals["match"] > best[seq][0]["match"]:
            best[seq] = signals, candidate
    places = {(c.passage.thread, c.passage.place): (s, c) for s, c in best.values()}
    asked, ranked = set(pool.weights), []
    for signals, candidate in best.values():
        passage = candidate.passage
        offsets = (-2, -1, 1) if passage.place is not None else ()
        near = {o: places.get((passage.thread, (passage.place or 0) + o)) for o in offsets}
        signals["window"] = max([signals["match"], *(n[0]["match"] for n in near.values() if n)])
        before = near.get(-1)
        if before and before[1].passage.traits & traits.ASKS:
            signals["asked"] = before[0]["match"]
        signals["speaker"] = float(not asked.isdisjoint(analyser.codes(passage.speaker or "")))
        signals["date"] = float(_is_within(pool, passage))
        signals["reply"] = float(is_reply(passage) and pool.query.cues.isdisjoint({"reply", "why"}))
        score = sum(weight * signals.get(name, 0) for name, weight in _WEIGHTS.items())
        ranked.append(Ranked(passage, score, signals))
    return sorted(ranked, key=lambda r: (-round(r.score, 3), -r.passage.said_at, r.passage.seq))


def _own(pool: Pool, candidate: Candidate) -> dict[str, float]:
    words = sum(pool.weights[code] for code in candidate.matched) / (
        sum(pool.weights.values()) or 1
    )
    signals = {"words": words, "match": 0.2 + 0.6 * words}
    if pool.meaning and candidate.cosine is not None:
        late = _late(pool.meaning.weights, candidate.tokens) or signals["match"]
        signals |= {"cosine": candidate.cosine, "late": late}
        signals["match"] = 0.7 * late + 0.2 * candidate.cosine + 0.1 * words
    return signals


def _late(weights: Sequence[float], tokens: Sequence[float] | None) -> float:
    return math.fsum(map(mul, weights, tokens or ()))


def _is_within(pool: Pool, passage: Passage) -> bool:
    if not pool.query.periods:
        return False
    day = from_micros(passage.said_at).astimezone(pool.query.now.tzinfo).date()
    spans = [Period(day, day)]
    if passage.first_day and passage.last_day:
        spans.append(
            Period(date.fromordinal(passage.first_day), date.fromordinal(passage.last_day))
        )
    return any(period.gap(span) == 0 for period in pool.query.periods for span in spans)
