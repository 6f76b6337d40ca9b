"""Embeddings in the form in which they are stored."""

from functools import lru_cache

import numpy as np

from aforesaid.embed.embedder import Embedding, Floats
from aforesaid.engine.index import analyser
from aforesaid.store.vectors import Encoded

SIGN_BITS = 256
"""How many dimensions of a token's vector are kept, as signs. Whole floats rank no better."""


def encode(embedding: Embedding) -> Encoded:
    """An embedding as it is stored. Stop words and punctuation keep no token."""
    signs = b""
    if embedding.tokens is not None:
        kept = np.array([bool(word_codes(word)) for word in embedding.words], bool)
        signs = np.packbits(embedding.tokens[kept, :SIGN_BITS] > 0, axis=1).tobytes()
    return Encoded(vector_bytes(embedding.vector), signs)


def vector_bytes(vector: Floats) -> bytes:
    return np.rint(vector * (127 / max(np.abs(vector).max(), 1e-9))).astype(np.int8).tobytes()


@lru_cache(maxsize=16384)
def word_codes(word: str) -> tuple[int, ...]:
    return tuple(analyser.codes(word))
