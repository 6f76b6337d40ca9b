"""Compare a query with passages by meaning. The only part of recall that needs NumPy."""

from collections.abc import Mapping, Sequence

import numpy as np

from aforesaid.embed import Embedding
from aforesaid.recall import analyser
from aforesaid.recall.query import Rarity
from aforesaid.store.vectors import Encoded

SIGN_BITS = 256
"""How many dimensions of a token's vector are kept, as signs."""
_MAX_QUERY_TOKENS = 48


def encode(embedding: Embedding) -> Encoded:
    """An embedding as it is stored. Stop words and punctuation keep no token."""
    vector = embedding.vector * (127 / max(np.abs(embedding.vector).max(), 1e-9))
    signs = b""
    if embedding.tokens is not None:
        kept = [bool(analyser.terms(word)) for word in embedding.words]
        signs = np.packbits(embedding.tokens[np.array(kept, bool), :SIGN_BITS] > 0).tobytes()
    return Encoded(np.rint(vector).astype(np.int8).tobytes(), signs)


class Meaning:
    """A query's embedding, ready to be compared with stored ones."""

    def __init__(self, embedding: Embedding, model: int, rarity: Rarity) -> None:
        self.model = model
        self.vector = encode(embedding).vector
        self._unit = embedding.vector
        weights = np.array(
            [max(map(rarity.of, analyser.codes(word)), default=0) for word in embedding.words]
        )
        kept = np.flatnonzero(weights)[:_MAX_QUERY_TOKENS]
        self.weights: list[float] = (weights[kept] / max(weights[kept].sum(), 1e-9)).tolist()
        """The share of each of the query's tokens; empty if there is none to compare."""
        if embedding.tokens is not None:
            tokens = embedding.tokens[kept, :SIGN_BITS]
            self._tokens = tokens / np.abs(tokens).sum(axis=1, keepdims=True)

    def cosines(self, vectors: Mapping[int, bytes]) -> dict[int, float]:
        """The cosine with each passage's vector."""
        if not vectors:
            return {}
        matrix = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(vectors), -1)
        rows = matrix.astype(np.float32)
        cosines = rows @ self._unit / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)
        return dict(zip(vectors, cosines.tolist(), strict=True))

    def token_matches(self, signs: Mapping[int, bytes]) -> dict[int, Sequence[float]]:
        """For each passage, each query token's best match among its tokens, from -1 to 1."""
        if not signs or not self.weights:
            return {}
        width = self._tokens.shape[1]
        bits = np.unpackbits(np.frombuffer(b"".join(signs.values()), np.uint8)).reshape(-1, width)
        starts = np.cumsum([0, *(len(blob) * 8 // width for blob in signs.values())])[:-1]
        best = np.maximum.reduceat(bits.astype(np.float32) @ self._tokens.T, starts)
        return dict(zip(signs, (2 * best - self._tokens.sum(axis=1)).tolist(), strict=True))
