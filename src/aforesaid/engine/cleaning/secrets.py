"""Masks credentials and account numbers in text.

A secret is known by its shape (a provider's prefix, a checksum) or by its place (in a URL, in a
command, behind a label). Randomness alone is never enough, which is why commit hashes and UUIDs
stay. A hook may have to run this, so a rule is compiled only once a text holds one of its cues.
"""

import re
from collections import deque
from collections.abc import Iterator
from hashlib import blake2b

from aforesaid.engine.cleaning import commands, labels, numbers, places, shapes
from aforesaid.engine.cleaning.rules import MASK, Span

__all__ = ["MASK", "mask"]

_EXACT_ROUNDS = 4
_RULES = [*shapes.RULES, *numbers.RULES, *places.RULES, *commands.RULES, *labels.RULES]
_CUES = {cue for rule in _RULES for cue in rule.cues}


_LONG_CHARS = 10_000  # From here on, masking takes milliseconds.
_known_clean: deque[bytes] = deque(maxlen=256)
"""Digests of the latest long texts that held no secret. Recall checks what it quotes each time."""


def mask(text: str) -> str:
    """Return the text with each secret replaced by `MASK`. Masking it again changes nothing."""
    if len(text) < _LONG_CHARS:
        return _masked(text)
    digest = blake2b(text.encode(errors="surrogatepass")).digest()
    if digest not in _known_clean.copy():
        if (masked := _masked(text)) != text:
            return masked
        _known_clean.append(digest)
    return text


def _masked(text: str) -> str:
    # A mask makes new word boundaries, which can uncover a secret that was glued to the first.
    rounds = 0
    while spans := sorted(_find(text)):
        kept, end = [], 0
        for start, stop in spans:
            if start >= end:
                kept += [text[end:start], MASK]
            end = max(end, stop)
        text = "".join(kept) + text[end:]
        if (rounds := rounds + 1) > _EXACT_ROUNDS:  # A chain would take a round for each link.
            text = re.sub(r"\S+", lambda run: MASK if MASK in run[0] else run[0], text)
    return text


def _find(text: str) -> Iterator[Span]:
    lowered = text.lower()
    present = {cue for cue in _CUES if cue in lowered}
    for rule in _RULES:
        if not present.isdisjoint(rule.cues):
            yield from rule.find(text)
