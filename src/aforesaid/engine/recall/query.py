"""Work out what a prompt is asking for."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from aforesaid.engine.index import analyser
from aforesaid.engine.index.language import CHATTER_TERMS, is_english
from aforesaid.engine.index.passages import sentences
from aforesaid.engine.index.periods import Period, periods, without_times

_FOCUS_CHARS = 500
_READ_CHARS = 10_000
"""How much is read from each end of a very long prompt."""
_MAX_PASTED_TERMS = 300
_FOLLOW_UP_TERMS = 6
_BORROWED, _PASTED = 0.7, 0.3
"""What a term counts for when it comes from the previous turn, or from around the question."""
_ALL_PASTED = 0.5
"""The most that a paste counts for in all, against the question."""
_LEAST_RARITY = 2.0
"""What a term counts for even if every passage holds it: it may be the vault's whole subject."""

_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_POINTS_BACK = re.compile(
    r"^(?:and|also|now|why|what about|how about)\b"
    r"|\b(?:same|it|that|those|them|this|these|other|too|again|there|instead|as well)\b",
    re.IGNORECASE,
)
_ASKS_MORE = re.compile(r"\b(?:same|other|why|as well)\b", re.IGNORECASE)
_CUES = {
    "reply": r"\b(?:you(?:'ve| had| have)?|did you) (?:\w+ly )?(?:said|say|told|tell|gave|give"
    r"|wrote|write|made|\w+ed|suggest|recommend|mention)\b(?<!would you recommend)"
    r"|\byour (?:\w+ )?(?:answer|advice|suggestion|recommendation)|\bremind me\b"
    r"|\b(?:previous|last|earlier) (?:chat|conversation|discussion)",
    "self": r"\b(?:i|my|me)\b",
    "past": r"\b(?:did|was|again|earlier|previous|last|happened)\b",
    "now": r"\b(?:now|current|currently|latest|still|these days|most recent)",
    "recollects": r"\b(?:did|have|had|was|were|am) (?:i|we|you|my|our)\b|\b(?:do|are|don't) we\b"
    r"|(?<!how )(?<!what )(?<!where )\bdo i\b"
    r"|^(?:what|when|where|who|which|how)\b[^.?]*\b(?:my|our)\b",
    "when": r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:date|day|month|year|time)\b"
    r"|\bhow many (?:day|week|month|year)s\b",
    "amount": r"\bhow (?:many|much|often|old)\b",
    "name": r"\b(?:where|who|which|names?|cit(?:y|ies)|countr|place|book|movie|film|game|team)",
    "liking": r"favou?rite|\blikes?\b|enjoy|\blove|hobb|interest|prefer",
    "deed": r"\b(?:did|has|have)\b",
    "why": r"\bwhy\b|\breason|\bcaus",
    "advice": r"\b(?:recommend|suggest|advice|advise|tips|ideas|best|good|options)"
    r"|\b(?:should i|i should|for me)\b",
}
_CUE_PATTERNS = {cue: re.compile(pattern) for cue, pattern in _CUES.items()}


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A prompt, reduced to what is searched for."""

    text: str
    """What the embedder reads."""
    terms: Mapping[str, float]
    """Each term, and how much it counts before its rarity is known: 1 if the prompt stresses it."""
    identifiers: frozenset[str]
    """The terms that stand for a whole identifier, path or error code."""
    periods: tuple[Period, ...]
    time_terms: frozenset[str]
    """The terms that only name those periods."""
    cues: frozenset[str]
    """What sort of answer is wanted: keys of `_CUES`."""
    is_chatter: bool
    """Whether it names nothing to look for, like "thanks" or "go on"."""
    is_bare: bool
    """Whether it is keywords and not a sentence."""
    is_english: bool
    now: datetime


@dataclass(frozen=True, kw_only=True)
class Rarity:
    """How common a query's terms are among one user's passages."""

    passages: int
    mean_terms: float
    counts: Mapping[int, int]
    stress: Mapping[int, float]

    @cached_property
    def weights(self) -> dict[int, float]:
        """What each of the query's terms counts for."""
        return {code: stress * self.of(code) for code, stress in self.stress.items()}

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


def understand(prompt: str, *, now: datetime, previous: str | None = None) -> Query:
    """Read a prompt. A short follow-up borrows from the `previous` one."""
    if len(prompt) > 2 * _READ_CHARS:
        prompt = f"{prompt[:_READ_CHARS]}\n{prompt[-_READ_CHARS:]}"
    text = _focus(prompt)
    own = dict.fromkeys(analyser.terms(text), 1.0)
    named = tuple(periods(text, now.date()))
    time_terms = _time_terms(text) if named else frozenset()
    is_chatter = not named and own.keys() <= CHATTER_TERMS
    extra: dict[str, float] = {}
    if len(prompt) > _FOCUS_CHARS:
        pasted = [term for term in analyser.terms(prompt)[-_MAX_PASTED_TERMS:] if term not in own]
        each = _ALL_PASTED * max(len(own), _FOLLOW_UP_TERMS) / (len(set(pasted)) or 1)
        extra = dict.fromkeys(pasted, min(_PASTED, each))
        is_chatter = is_chatter and not extra
    elif previous and len(own) <= _FOLLOW_UP_TERMS and _POINTS_BACK.search(text):
        earlier = _focus(previous[-_READ_CHARS:])
        extra = dict.fromkeys(analyser.terms(earlier), _BORROWED)
        is_chatter = is_chatter and not _ASKS_MORE.search(text)
        text = f"{text} {earlier}"
    plain = text.lower().replace("’", "'")
    return Query(
        text=text,
        terms=extra | own,
        identifiers=frozenset(analyser.identifiers(text)),
        periods=named,
        time_terms=time_terms,
        cues=frozenset(cue for cue, pattern in _CUE_PATTERNS.items() if pattern.search(plain)),
        is_chatter=is_chatter,
        is_bare=analyser.STOP_WORDS.isdisjoint(plain.split()),
        is_english=is_english(text),
        now=now,
    )


def _time_terms(text: str) -> frozenset[str]:
    return frozenset(analyser.terms(text.lower())).difference(analyser.terms(without_times(text)))


def _focus(prompt: str) -> str:
    """A short prompt whole; of a long one, the closing question or else both ends."""
    if len(prompt) <= _FOCUS_CHARS:
        return prompt.strip()
    prose = _FENCED.sub("\n", prompt)
    parts = [prose[start:stop].strip() for start, stop in sentences(prose, (0, len(prose)))]
    if not parts:
        return prompt[-_FOCUS_CHARS:].strip()
    ends = [parts[i] for i in sorted({0, max(0, len(parts) - 2), len(parts) - 1})]
    questions = " ".join(part for part in ends if part.endswith(("?", "？")))
    if len(analyser.terms(questions)) >= 2:
        return questions[-_FOCUS_CHARS:]
    return " ".join(part[-_FOCUS_CHARS // 2 :] for part in ends)
