"""Cut a long text down to the part that matches."""

import re
from collections.abc import Mapping

from aforesaid.engine.index import analyser
from aforesaid.engine.index.passages import Span, sentences, split

ELLIPSIS = "…"
_SPACE = re.compile(r"\s")


def best_passage(text: str, weights: Mapping[int, float]) -> Span:
    """The passage that holds most of the query's terms, by weight."""
    return max(split(text), key=lambda span: _weight(text, span, weights))


def excerpt(text: str, passage: Span, weights: Mapping[int, float], chars: int) -> str:
    """About `chars` characters around the passage's best sentence, with any cut marked.

    A script whose characters take more of the budget each gets that many fewer.
    """
    sample = text[passage[0] : passage[0] + chars]
    chars //= round(len(sample.encode()) / len(sample)) if sample else 1
    if len(text) <= chars * 5 // 4:
        return text.strip()
    start, stop = _window(text, passage, weights, chars)
    before, after = text[:start].strip(), text[stop:].strip()
    return f"{ELLIPSIS if before else ''}{text[start:stop].strip()}{ELLIPSIS if after else ''}"


def _window(text: str, passage: Span, weights: Mapping[int, float], chars: int) -> Span:
    """The run of whole sentences with the most weight, filled up to `chars` at a word's end."""
    pieces = [piece for span in sentences(text, passage) for piece in _pieces(text, span, chars)]
    held = [weights.keys() & analyser.codes(text[start:stop]) for start, stop in pieces]
    best, start = -1.0, passage[0]
    for first, (opening, _) in enumerate(pieces):
        inside = [i for i in range(first, len(pieces)) if pieces[i][1] - opening <= chars]
        weight = sum(weights[code] for code in set().union(*(held[i] for i in inside)))
        if weight > best:
            best, start = weight, opening
    if start + chars >= len(text):
        return _word_edge(text, max(0, len(text) - chars), start), len(text)
    return start, _word_edge(text, start + chars, min(len(text), start + chars + 30))


def _pieces(text: str, span: Span, chars: int) -> list[Span]:
    """A sentence, in parts if it is too long for the window."""
    start, stop, pieces = *span, []
    while stop - start > chars:
        cut = _word_edge(text, start + chars // 3 + 1, start + chars // 2 + 1)
        pieces.append((start, cut))
        start = cut
    return [*pieces, (start, stop)]


def _word_edge(text: str, earliest: int, latest: int) -> int:
    space = _SPACE.search(text, earliest, latest)
    return space.start() if space else latest


def _weight(text: str, span: Span, weights: Mapping[int, float]) -> float:
    return sum(weights[code] for code in weights.keys() & analyser.codes(text[span[0] : span[1]]))
