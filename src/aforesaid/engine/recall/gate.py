"""Decide whether a prompt needs memory at all."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aforesaid.engine.index import analyser
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.query import Rarity
from aforesaid.engine.recall.rank import Ranked
from aforesaid.engine.recall.weights import GATE

WEIGHED = 10
"""How many of the best memories the gate looks at."""
_RARE_IDENTIFIER_CHARS = 6
_LONG_PROMPT_WORDS = 16
_WORDS_A_BIGRAM = 0.25
_WHEN_ALONE_TERMS = 4
"""A prompt that names a day and has no more terms than this asks what happened then."""


class Verdict(NamedTuple):
    """Whether the gate is open, and why, as a sentence."""

    is_open: bool
    reason: str


CHATTER = Verdict(False, "Shut: the prompt names nothing to look for.")


def judge(pool: Pool, ranked: Sequence[Ranked]) -> Verdict:
    """Weigh the best evidence on an absolute scale: being the best of a bad lot is not enough."""
    best = ranked[:WEIGHED]
    if not best:
        return Verdict(False, "Shut: no memory matches.")
    if reason := decisive(pool, best):
        return Verdict(True, f"Open: {reason}.")
    evidence = evidence_of(pool, best)
    odds = sum(GATE[pool.mode].get(name, 0.0) * value for name, value in evidence.items())
    found = f"{evidence['words']:.0%} of the prompt's words"
    if "cosine" in evidence:
        found += f" and a cosine of {evidence['cosine']:.2f}"
    state, side = ("Open", "above") if odds >= 0 else ("Shut", "below")
    return Verdict(
        odds >= 0, f"{state}: the best matches have {found}, {abs(odds):.1f} {side} the threshold."
    )


def evidence_of(pool: Pool, best: Sequence[Ranked]) -> dict[str, float]:
    """What the gate weighs: the best matches, the sort of prompt, and the room for chance."""
    query, rarity, uses = pool.query, pool.rarity, pool.uses()
    own = [entry for entry in best if not entry.passage.is_reply]

    def most(name: str, among: Sequence[Ranked] = best) -> float:
        return max((entry.signal(name) for entry in among), default=0.0)

    held = [pool.candidates[entry.passage.id].held for entry in best]
    worth = {
        analyser.code(term): stress * (_WORDS_A_BIGRAM if analyser.is_unspaced(term) else 1)
        for term, stress in query.terms.items()
    }
    evidence = {
        "base": 1.0,
        # Room for chance: the greatest of so many normal variables grows like this.
        "size": math.sqrt(2 * math.log(rarity.passages + 10)),
        "score": best[0].score,
        "words": most("words"),
        "words_known": rarity.share(uses),
        "words_familiar": _familiarity(rarity, uses),
        "words_count": math.log1p(max(sum(worth[code] for code in codes) for codes in held)),
        "prompt_length": math.log1p(min(sum(worth.values()), _LONG_PROMPT_WORDS)),
        "speaker": float(bool(pool.named)),
        "taste": most("says_taste"),
        "dated": most("said_near"),
        # Makes up for the cues and traits that are read in English only, and raise the odds there.
        "foreign": float(not query.is_english),
        "asks_advice": float("advice" in query.cues),
        "asks_recollects": float("recollects" in query.cues),
    }
    if pool.meaning:
        evidence |= {
            "cosine": most("cosine"),
            "cosine_prefers": most("cosine", [entry for entry in own if entry.signal("prefers")]),
            "cosine_personal": most("cosine", [entry for entry in own if entry.signal("personal")]),
        }
    if pool.mode == "tokens":
        evidence["late_before"] = most("late_before")
    return evidence


def _familiarity(rarity: Rarity, uses: Mapping[int, int]) -> float:
    """How much the user talks of these things: 0 if never, and near 1 if in every passage."""
    used = sum(rarity.stress[code] * math.log1p(count) for code, count in uses.items())
    return used / (sum(rarity.stress.values()) or 1.0) / math.log(rarity.passages + 10)


def decisive(pool: Pool, best: Sequence[Ranked]) -> str | None:
    """Evidence that needs no weighing."""
    query = pool.query
    held = [pool.candidates[entry.passage.id].held for entry in best]
    for term in query.identifiers:
        is_long = len(term.removeprefix(analyser.EXACT)) >= _RARE_IDENTIFIER_CHARS
        if is_long and any(analyser.code(term) in h for h in held):
            return "a memory holds an identifier from the prompt"
    if query.is_bare and query.terms and any(len(h) == len(pool.weights) for h in held):
        return "a memory holds every word of the prompt"
    asks_when = not query.cues.isdisjoint({"past", "recollects"}) or query.is_bare
    from_then = any(entry.signal("said_then") or entry.signal("speaks_of_then") for entry in best)
    if asks_when and from_then and len(query.terms) <= _WHEN_ALONE_TERMS:
        return "the prompt asks about a time of which there are memories"
    return None
