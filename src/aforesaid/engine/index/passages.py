"""Cut a memory into the passages that are indexed."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from aforesaid.values.memory import Memory

Span: TypeAlias = tuple[int, int]

PASSAGE_CHARS = 600
"""The length aimed at: about the 128 tokens that small embedders were trained on."""

# From the best place to cut to the worst: a paragraph, a line, a sentence, a clause, a word.
_BREAKS = tuple(
    re.compile(pattern)
    for pattern in (r"\n\s*?\n", r"\n", r"[.!?][\"')]?\s|[。！？]", r"[,;:]\s|[，；、]", r"\s")
)
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])[\"')]?[ \t]+(?![a-z ])|\n|(?<=[。！？])")


def indexed_text(memory: Memory) -> str:
    """All of a memory that can be searched."""
    return joined(memory.text, memory.because, memory.outcome)


def joined(text: str, because: str | None, outcome: str | None) -> str:
    """A text, then its reason and its outcome."""
    labelled = (("Because", because), ("Outcome", outcome))
    return text + "".join(f"\n{label}: {part}" for label, part in labelled if part)


def spoken(speaker: str | None, passage: str) -> str:
    """A passage as the analyser and the embedder read it, with its speaker's name in front."""
    return f"{speaker}: {passage}" if speaker else passage


def split(text: str) -> list[Span]:
    """Spans that cover `text` without overlap, of similar lengths, cut at natural breaks."""
    spans, start = [], 0
    while (left := len(text) - start) > PASSAGE_CHARS * 7 // 6:
        even_share = left // -(-left // PASSAGE_CHARS)
        stop = _last_break(text, start + even_share * 2 // 3, start + even_share * 7 // 6)
        spans.append((start, stop))
        start = stop
    return [*spans, (start, len(text))]


def sentences(text: str, span: Span) -> Iterator[Span]:
    """The sentences and lines within a span, blank ones left out."""
    start, stop = span
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text, start, stop)), stop):
        if text[start:end].strip():
            yield start, end
        start = end


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
