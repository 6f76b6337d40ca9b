"""Reduce a pasted plan or log to what sets it apart, wherever in it that stands."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from aforesaid.engine.index import analyser
from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.passage import pack

if TYPE_CHECKING:
    from aforesaid.engine.core import Core

_SHORT_CHARS = 200
"""A prompt this short has no room for a host's footer beside the person's own words."""
_READ_CHARS = 20_000
"""So much is read from each end of a prompt: the whole of any plan seen in real histories."""
_SENTENCE = re.compile(r"\n|(?<=[.!?:])\s")
_EARLIER_PASSAGES = 300
"""Boilerplate is learned from so much of the latest prompts: about twenty sessions' worth."""
_REPEATED_IN, _LEAST_TERMS = 2, 3
"""A sentence of so many terms, in the prompts of so many other sessions, is boilerplate."""
_OPENING_CHARS, _SUMMARY_CHARS, _SENTENCE_CHARS = 300, 700, 160
"""The model's time grows with the text: this is about as much as a stored passage."""
_TERMS = 64


def condense(
    core: "Core", scope: Scope, prompt: str, thread: int | None
) -> tuple[str, dict[str, float]]:
    """A summary in the prompt's own sentences, and its most telling terms with their boosts.

    Given the prompt's `thread`, it leaves out what prompts in other threads repeat.
    """
    if len(prompt) <= _SHORT_CHARS:
        return prompt.strip(), dict.fromkeys(analyser.terms(prompt), 1.0)
    with core.database.read() as tx:
        return _condense(tx, scope, prompt, thread)


def _condense(
    tx: Transaction, scope: Scope, prompt: str, thread: int | None
) -> tuple[str, dict[str, float]]:
    if len(prompt) > 2 * _READ_CHARS:
        prompt = f"{prompt[:_READ_CHARS]}\n{prompt[-_READ_CHARS:]}"
    sentences = {part: analyser.terms(part) for part in map(str.strip, _SENTENCE.split(prompt))}
    sentences = {part: terms for part, terms in sentences.items() if terms}
    if thread is not None:
        sentences = _without_boilerplate(tx, scope, sentences, thread) or sentences
    uses = Counter(term for terms in sentences.values() for term in terms)
    boosts = {term: 1 + math.log(count) for term, count in uses.items()}
    if sum(map(len, sentences)) <= _SUMMARY_CHARS:
        return " ".join(sentences), boosts
    codes = {term: analyser.code(term) for term in uses}
    totals, counts = passages.in_view(tx, scope, list(codes.values()))
    # A term that the vault has never seen, such as a timestamp in a log, can find nothing.
    worth = {
        term: boosts[term] * math.log(1 + totals.passages / counts[code])
        for term, code in codes.items()
        if code in counts
    }
    best = sorted(worth, key=worth.__getitem__, reverse=True)[:_TERMS]
    return _summary(sentences, worth), {term: boosts[term] for term in best}


def _without_boilerplate(
    tx: Transaction, scope: Scope, sentences: Mapping[str, list[str]], thread: int
) -> dict[str, list[str]]:
    earlier = passages.terms_of_prompts(tx, scope, _EARLIER_PASSAGES)
    earlier.pop(thread, None)
    everything = b"".join(earlier.values())

    def is_repeated(terms: list[str]) -> bool:
        packed = pack([analyser.code(term) for term in terms])
        if len(terms) < _LEAST_TERMS or packed not in everything:
            return False
        return sum(packed in session for session in earlier.values()) >= _REPEATED_IN

    return {part: terms for part, terms in sentences.items() if not is_repeated(terms)}


def _summary(sentences: Mapping[str, list[str]], worth: Mapping[str, float]) -> str:
    """The opening, where people say what they want, then the sentences that add the most."""
    parts, room = list(sentences), _SUMMARY_CHARS
    chosen: dict[str, str] = {}
    said: set[str] = set()

    def adds(part: str) -> float:
        new = set(sentences[part]) - said
        return sum(worth.get(term, 0.0) for term in new) / math.sqrt(len(part) + _SENTENCE_CHARS)

    # Enough of the best to fill the room, even if each is short or repeats another.
    likely = sorted(parts, key=adds, reverse=True)[:40]
    while room > _SENTENCE_CHARS / 4 and len(chosen) < len(parts):
        is_opening = room > _SUMMARY_CHARS - _OPENING_CHARS
        part = parts[len(chosen)] if is_opening else max(likely, key=adds)
        if part in chosen:
            break
        chosen[part] = part[: min(room, _OPENING_CHARS if is_opening else _SENTENCE_CHARS)]
        room -= len(chosen[part]) + 1
        said.update(sentences[part])
    return " ".join(chosen[part] for part in parts if part in chosen)
