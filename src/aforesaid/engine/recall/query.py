"""Work out what a prompt is asking for."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from aforesaid.engine.index import analyser
from aforesaid.engine.index.language import is_english
from aforesaid.engine.index.passages import sentences
from aforesaid.engine.index.periods import Period, periods, without_times
from aforesaid.engine.recall import intent

_LONGEST_QUESTION = 500
"""A longer prompt is a paste or a briefing, which may begin or end with a question."""
_FOLLOW_UP_TERMS = 6
_BORROWED = 0.7
"""What a term of the previous prompt counts for in a follow-up: less than one of its own."""
_ALL_PASTED = 0.5
"""The most that a paste counts for in all, against the question that comes with it."""
_LEAST_RARITY = 2.0
"""What a term counts for even if every passage holds it: it may be the vault's whole subject."""

_POINTS_BACK = re.compile(
    r"^(?:and|also|now|why|what about|how about)\b"
    r"|\b(?:same|it|that|those|them|this|these|other|too|again|there|instead|as well)\b"
)
# Scripts without spaces have no stop list, since their terms are pairs of characters. In a question
# these words would make up most of the pairs.
_FUNCTION_WORDS = re.compile(
    r"什[么麼]时候|什麼時候|[为為]什[么麼]|什[么麼]|怎[么麼][样樣]?|哪[个個里裡儿些天]?|多[少久]|[几幾][点點]"
    r"|[我你][们們]?|请问|[谁誰是的了在吗嗎呢吧]|[\u3041-\u3096]+|何[時]?"
    r"|(?:언제|어디|누[구가]|무엇|무슨|뭐|왜|어떻게|얼마|우리)\S*|[하했되됐합인있]\S{0,2}(?:요|까)\b"
    r"|(?<=[\uac00-\ud7a3]{2})(?:[은는이가을를의에도]|에서|나요|까요|니까|어요|예요)\b"
)
_CUES = {
    "reply": r"\b(?:you|your|remind me)\b",
    "self": r"\b(?:i|my|me)\b",
    "own_life": r"\b(?:do|am|are) (?:i|we)\b"
    r"|^(?:what|when|where|who|which|how)\b[^.?]*\b(?:my|our)\b",
    "advice": rf"{intent.ADVICE}|\b(?:best|good|options|i should)\b",
    "last": r"\b(?:last|latest|previous)\b",
    "when": r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:date|day|month|year|time)\b",
}
_CUE_PATTERNS = {cue: re.compile(pattern) for cue, pattern in _CUES.items()}


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A prompt, reduced to what is searched for."""

    text: str
    """What the embedder reads."""
    terms: Mapping[str, float]
    """Each term, and its boost: how much it counts before its rarity is known."""
    now: datetime
    identifiers: frozenset[str] = frozenset()
    """The terms that stand for a whole identifier, path or error code."""
    periods: tuple[Period, ...] = ()
    time_terms: frozenset[str] = frozenset()
    """The terms that only name those periods."""
    cues: frozenset[str] = frozenset()
    """What sort of answer is wanted: keys of `_CUES`, "past", "keywords" and "work"."""

    @property
    def is_english(self) -> bool:
        return is_english(self.text)


@dataclass(frozen=True, kw_only=True)
class Rarity:
    """How common a query's terms are among one user's passages."""

    passages: int
    mean_terms: float
    counts: Mapping[int, int]
    boosts: Mapping[int, float]

    @cached_property
    def weights(self) -> dict[int, float]:
        """What each of the query's terms counts for."""
        return {code: boost * self.of(code) for code, boost in self.boosts.items()}

    def share(self, held: Iterable[int]) -> float:
        """How much of the query these terms make up, from 0 to 1."""
        return sum(map(self.weights.__getitem__, held)) / self._total

    @cached_property
    def _total(self) -> float:
        return sum(self.weights.values()) or 1.0

    def of(self, code: int) -> float:
        """A term's inverse document frequency, as in BM25 but steady in a tiny vault."""
        count = self.counts.get(code, 0)
        return max(_LEAST_RARITY, math.log(1 + (self.passages + 20 - count) / (count + 0.5)))


def question_in(prompt: str, at_work: bool = False) -> str | None:
    """A prompt that is a question, or the question at either end of a long one."""
    if len(prompt) > _LONGEST_QUESTION:
        head, tail = prompt[:_LONGEST_QUESTION], prompt[-_LONGEST_QUESTION:]
        ends = [*_sentences(head)[:1], *_sentences(tail)[-2:]]
        prompt = " ".join(part for part in ends if part.endswith(("?", "？")))[-_LONGEST_QUESTION:]
        is_task = at_work and not intent.is_about_the_past(intent.plain(prompt))
        if is_task or len(analyser.terms(prompt)) < 2:
            return None
    return prompt.strip() if intent.is_question(intent.plain(prompt), at_work) else None


def understand(
    question: str,
    *,
    now: datetime,
    previous: str | None = None,
    pasted: Iterable[str] = (),
    at_work: bool = False,
) -> Query:
    """Read a question, with the terms of what was `pasted` beside it.

    A short follow-up borrows from the `previous` prompt.
    """
    text, plain = question, intent.plain(question)
    content = _FUNCTION_WORDS.sub(" ", text) if intent.asks(plain) else text
    own = dict.fromkeys(analyser.terms(content) or analyser.terms(text), 1.0)
    named = tuple(periods(text, now.date()))
    time_terms = own.keys() - analyser.terms(without_times(text)) if named else set()
    beside = [term for term in pasted if term not in own]
    extra = dict.fromkeys(beside, _ALL_PASTED * len(own) / max(len(beside), 2 * len(own), 1))
    if previous and len(own) <= _FOLLOW_UP_TERMS and _POINTS_BACK.search(plain):
        extra |= dict.fromkeys(analyser.terms(previous[:_LONGEST_QUESTION]), _BORROWED)
        text = f"{text} {previous[:_LONGEST_QUESTION]}"
    cues = {cue: bool(pattern.search(plain)) for cue, pattern in _CUE_PATTERNS.items()} | {
        "past": intent.is_about_the_past(plain),
        "keywords": intent.is_keywords(plain),
        "work": at_work,
    }
    return Query(
        text=text,
        terms=extra | own,
        now=now,
        identifiers=frozenset(analyser.identifiers(text)),
        periods=named,
        time_terms=frozenset(time_terms),
        cues=frozenset(cue for cue, is_there in cues.items() if is_there),
    )


def _sentences(text: str) -> list[str]:
    return [text[start:stop].strip() for start, stop in sentences(text, (0, len(text)))]
