"""Decide whether a prompt needs memory at all."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aforesaid.engine.index import analyser, traits
from aforesaid.engine.recall import weights
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.query import Rarity
from aforesaid.engine.recall.request import Request
from aforesaid.engine.recall.signals import Ranked
from aforesaid.engine.recall.tasks import Turn
from aforesaid.values.memory import Hit

WEIGHED = 10
"""How many of the best memories the gate looks at."""
_RARE_IDENTIFIER_CHARS = 6
"""A shorter one, such as "v2" or "e2e", turns up by chance."""
_LONG_PROMPT_WORDS = 16
"""The questions that were fitted on are hardly ever longer."""
_WORDS_A_BIGRAM = 0.25
"""In a script without spaces, a word of a few characters makes about four terms."""
_MOST_CHARACTERS = 0.5
"""Half of the pairs of characters in a question span two words, so this is all that can match."""
_WHEN_ALONE_TERMS = 4
"""A prompt that names a day and has no more terms than this asks what happened then."""

# These come from the replay of real histories. See docs/recall-quality.md.
_BAR_AT_WORK = 1.0
"""Of questions about earlier work, 19 in 20 have higher log odds than this."""
_SAME_WORDS = 0.7
"""In mid-session nearly every question resembles some turn. Few have this share of its words."""
_EXPECTED_NEEDS = 0.055
_LEAST_SCORE, _MOST_TURNS = 0.0012, 10
"""With these three, the replay meets as many needs as it must, with the least that is off topic."""
_USUAL_TURNS = 20
"""A grown vault has at least so many turns weighed. Fewer add up to less, so their bar is lower."""
_STANDS_OUT = {"answer_cosine": 0.45, "rare_words": 0.25}
"""Few first prompts have a turn this near, and half of those turns are on topic."""
_NEAR = {"cosine": 0.35, "words": 0.3}
"""Most unrelated prompts come no nearer to any turn, and nine in ten that need one do."""
_FAR = {"cosine": 0.22, "words": 0.0}
"""Leaving out turns that are further off than this costs the replay no needs, and some junk."""
_BEARS_ON = {"cosine": 0.45, "words": 0.4}
"""Unrelated prompts seldom come this near. A note that does is given, however old it is."""


class Verdict(NamedTuple):
    """Whether the gate is open, and why, as a sentence."""

    is_open: bool
    reason: str
    closest: Sequence[Hit] = ()


NOTHING_NAMED = Verdict(False, "Shut: the prompt names nothing to look for.")
NO_MATCH = Verdict(False, "Shut: no memory matches.")
NEEDED = Verdict(True, "Open: this is a task, and earlier work is likely to bear on it.")
NOT_NEEDED = Verdict(False, "Shut: this is a task, and no earlier work is likely to be needed.")
ALREADY_GIVEN = Verdict(False, "Shut: this session has been given what bears on it.")
_ANSWERED = Verdict(True, "Open: the best matches are close enough to the prompt to answer it.")
_TOO_WEAK = Verdict(False, "Shut: even the best match is no closer than an unrelated prompt's.")
_PART_OF_WORK = Verdict(False, "Shut: the question is about the work at hand.")


def is_close(turn: Turn) -> bool:
    """Whether it is so near to a task that it is worth giving if it was kept on purpose."""
    return _reaches(turn, _BEARS_ON)


def needed_turns(turns: Sequence[Turn], kept: Sequence[Turn]) -> list[Turn]:
    """The turns to give for a task, best first. Those that are close and `kept` lead."""
    measure = "cosine" if turns and "cosine" in turns[0].signals else "words"
    near = [turn for turn in turns if turn.signals[measure] >= _FAR[measure]]
    is_young = len(turns) < _USUAL_TURNS
    bar = _EXPECTED_NEEDS * (min(1.0, (len(turns) + 4) / _USUAL_TURNS))
    is_due = sum(turn.related * turn.needed for turn in near) >= bar and any(
        turn.signals[measure] >= _NEAR[measure] for turn in near
    )
    likely = [
        turn
        for turn in near
        if (is_due and turn.score >= _LEAST_SCORE)
        or ((is_young or turn.signals["first_prompt"]) and _stands_out(turn))
    ]
    return list(dict.fromkeys([*kept, *likely]))[:_MOST_TURNS]


def _stands_out(turn: Turn) -> bool:
    return turn.related > 1 / 2 or _reaches(turn, _STANDS_OUT)


def _reaches(turn: Turn, floors: Mapping[str, float]) -> bool:
    return any(turn.signals.get(name, 0.0) >= least for name, least in floors.items())


def judge_question(pool: Pool, ranked: Sequence[Ranked], request: Request) -> Verdict:
    """Weigh the best evidence on an absolute scale: being the best of a bad lot is not enough."""
    best = ranked[:WEIGHED]
    if not best:
        return NO_MATCH
    is_aside = request.at_work and "past" not in pool.query.cues
    if is_aside and request.prompts_before and not _is_plainly_answered(pool, best):
        return _PART_OF_WORK
    if reason := decisive(pool, best):
        return Verdict(True, f"Open: {reason}.")
    odds = weights.log_odds(weights.GATE[pool.mode], evidence_of(pool, best))
    return _ANSWERED if odds >= _BAR_AT_WORK * is_aside else _TOO_WEAK


def _is_plainly_answered(pool: Pool, best: Sequence[Ranked]) -> bool:
    is_sentence = len(pool.weights) > 2 and "keywords" not in pool.query.cues
    enough = _SAME_WORDS if is_sentence else math.inf
    return any(
        pool.candidates[entry.passage.id].words
        >= (_BEARS_ON["words"] if entry.passage.is_note else enough)
        for entry in best[:3]
    )


def evidence_of(pool: Pool, best: Sequence[Ranked]) -> dict[str, float]:
    """What the gate weighs: the best matches, the sort of prompt, and the room for chance."""
    query, rarity, uses = pool.query, pool.rarity, pool.uses()
    own = [entry for entry in best if not entry.passage.is_reply]

    def most(name: str, among: Sequence[Ranked] = best) -> float:
        return max((entry.signal(name) for entry in among), default=0.0)

    held = [pool.candidates[entry.passage.id].held for entry in best]
    worth = {
        analyser.code(term): boost * (_WORDS_A_BIGRAM if analyser.is_unspaced(term) else 1)
        for term, boost in query.terms.items()
    }
    evidence = {
        # Room for chance: the greatest of so many normal variables grows like this.
        "size": math.sqrt(2 * math.log(rarity.passages + 10)),
        "score": best[0].score,
        "words": max(map(rarity.share, held)),
        "words_known": rarity.share(uses),
        "words_familiar": _familiarity(rarity, uses),
        "words_count": math.log1p(max(sum(worth[code] for code in codes) for codes in held)),
        "prompt_length": math.log1p(min(sum(worth.values()), _LONG_PROMPT_WORDS)),
        "speaker": float(bool(pool.named)),
        "dated": most("said_near"),
        # Makes up for the cues and traits that are read in English only, and raise the odds there.
        "foreign": float(not query.is_english),
        "about_the_past": float(not query.cues.isdisjoint({"past", "own_life"})),
    }
    if pool.meaning:
        evidence |= {
            "cosine": most("cosine"),
            "cosine_prefers": most(
                "cosine", [entry for entry in own if entry.passage.traits & traits.PREFERS]
            ),
            "cosine_personal": most("cosine", [entry for entry in own if entry.signal("personal")]),
        }
    if pool.mode == "tokens":
        evidence["late_before"] = most("late_before")
    return evidence


def _familiarity(rarity: Rarity, uses: Mapping[int, int]) -> float:
    """How much the user talks of these things: 0 if never, and near 1 if in every passage."""
    used = sum(rarity.boosts[code] * math.log1p(count) for code, count in uses.items())
    return used / (sum(rarity.boosts.values()) or 1.0) / math.log(rarity.passages + 10)


def decisive(pool: Pool, best: Sequence[Ranked]) -> str | None:
    """Evidence that needs no weighing."""
    query = pool.query
    held = [pool.candidates[entry.passage.id].held for entry in best]
    for term in query.identifiers:
        is_long = len(term.removeprefix(analyser.EXACT)) >= _RARE_IDENTIFIER_CHARS
        if is_long and any(analyser.code(term) in h for h in held):
            return "a memory holds an identifier from the prompt"
    if "keywords" in query.cues and query.terms and any(len(h) == len(pool.weights) for h in held):
        return "a memory holds every word of the prompt"
    is_unspaced = len(query.terms) > 1 and all(map(analyser.is_unspaced, query.terms))
    if is_unspaced and max(map(pool.rarity.share, held)) >= _MOST_CHARACTERS:
        return "a memory holds most of the prompt"
    if "past" in query.cues and max(map(len, held)) > max(1, len(pool.weights) / 2):
        return "the prompt asks about the past, and a memory holds most of its words"
    asks_when = not query.cues.isdisjoint({"past", "own_life"}) or "keywords" in query.cues
    from_then = any(
        entry.signal("said_near") == 1 or entry.signal("speaks_of_then") for entry in best
    )
    if asks_when and from_then and len(query.terms) <= _WHEN_ALONE_TERMS:
        return "the prompt asks about a time of which there are memories"
    return None
