"""Compare a query with passages by meaning. Recall by keywords never loads this, nor NumPy."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numkong
import numpy as np

from aforesaid.embed import Embedding
from aforesaid.embed.embedder import Floats, Gain
from aforesaid.embed.unit import unit
from aforesaid.engine.index.encoding import SIGN_BITS, vector_bytes, word_codes
from aforesaid.engine.recall.query import Rarity
from aforesaid.store.kernel import packed_rows

_MAX_QUERY_TOKENS = 48
_EMPHASIS = 1.5
_UNPACKED_AT_ONCE = 1024
"""So many tokens, at a byte a sign, stay in the processor's cache."""

# What a passage without a vector is taken to score, without and with the query's words.
_GUESSED_COSINE = (0.05, 0.6)
_GUESSED_TOKEN = (0.15, 0.7)


class Meaning:
    """A query's embedding, and how near it is to each passage so far, a row for each."""

    def __init__(
        self, embedding: Embedding, gain: Gain, rarity: Rarity, ignored: Collection[int]
    ) -> None:
        self._embedding, self._gain, self._rarity = embedding, gain, rarity
        words = embedding.words
        readable = [at for at, word in enumerate(words) if word.isalpha() or word_codes(word)]
        # Of a long prompt, the rarest tokens are kept, wherever they stand.
        readable.sort(key=lambda at: -max(map(rarity.of, word_codes(words[at])), default=0))
        self._kept = readable[:_MAX_QUERY_TOKENS]
        self._words = [words[at] for at in self._kept]
        self.units = np.empty((0, len(embedding.vector)), np.float32)
        """The passages' vectors; zero for those that have none."""
        self.cosines = np.empty((0, 2), np.float32)
        """Their cosines with the whole query, and with its focus."""
        self.tokens = np.empty((0, len(self._words)), np.float32)
        """For each token of the query, its best match among the passage's tokens."""
        self.shares = self._shares(ignored)
        """How much each of the query's tokens counts."""
        self._focus = self._focused()
        self._both = np.array([embedding.vector, self._focus]) * gain.vector

    @property
    def has_tokens(self) -> bool:
        """Whether late interaction is possible."""
        return bool(self._words)

    @property
    def vector(self) -> bytes:
        """What to search for, in the stored form."""
        return vector_bytes(self._embedding.vector + self._focus)

    @property
    def vector_with_all(self) -> bytes:
        """The same, in equal parts with the passages that have been added."""
        so_far = self.units.sum(axis=0)
        return vector_bytes(self._embedding.vector + (unit(so_far) if so_far.any() else 0))

    @property
    def whole(self) -> Floats:
        """The query's own vector."""
        return self._embedding.vector

    def add(
        self,
        vectors: Sequence[bytes | None],
        signs: Sequence[bytes | None],
        held: Sequence[frozenset[int]],
    ) -> None:
        """Compare more passages. One that has no vector yet is judged by the terms it holds."""
        blank = bytes(self.units.shape[1])
        units = self._units_of([vector or blank for vector in vectors])
        cosines = np.einsum("ij,kj->ik", units, self._both)
        for row in _gaps(vectors):
            cosines[row] = np.interp(self._rarity.share(held[row]), (0, 1), _GUESSED_COSINE)
        tokens = np.empty((len(held), len(self._words)), np.float32)
        if self._words:
            if present := {row: blob for row, blob in enumerate(signs) if blob}:
                tokens[list(present)] = self._token_matches(present.values())
            for row in _gaps(signs):
                found = (not held[row].isdisjoint(word_codes(word)) for word in self._words)
                tokens[row] = [_GUESSED_TOKEN[is_held] for is_held in found]
        self.units = np.vstack([self.units, units])
        self.cosines = np.vstack([self.cosines, cosines])
        self.tokens = np.vstack([self.tokens, tokens])

    def between(self, one: int, other: int) -> float:
        """The cosine of the passages in two rows; 0 if one has no vector."""
        return float(self.units[one] @ self.units[other])

    def matches(self) -> list[float]:
        """How well each passage matches by meaning, in one number."""
        blend: list[float] = (
            0.35 * self.cosines[:, 0] + 0.7 * dots(self.tokens, self.shares)
        ).tolist()
        return blend

    def _shares(self, ignored: Collection[int]) -> Floats:
        """Weigh the tokens by rarity and emphasis, and the ignored terms at nothing."""
        rarities = [
            max(
                (self._rarity.of(code) for code in word_codes(word) if code not in ignored),
                default=0,
            )
            / self._words.count(word) ** 0.5  # The pieces of a word share its weight.
            * self._embedding.emphasis[at] ** _EMPHASIS
            for at, word in zip(self._kept, self._words, strict=True)
        ]
        return shares_of(np.array(rarities, np.float32))

    def _focused(self) -> Floats:
        """The query's vector, as if it had been pooled by those shares and not evenly."""
        vector, tokens = self._embedding.vector, self._embedding.tokens
        if not self._words or tokens is None:
            return vector
        even = tokens.mean(axis=0)
        return unit(vector * np.linalg.norm(even) + (self.shares @ tokens[self._kept] - even))

    def _units_of(self, vectors: Collection[bytes]) -> Floats:
        """Stored vectors, at unit length."""
        shape = (len(vectors), self.units.shape[1])
        rows = np.frombuffer(b"".join(vectors), np.int8).reshape(shape).astype(np.float32)
        rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
        return rows

    def _token_matches(self, signs: Collection[bytes]) -> Floats:
        asked, step, sums, width = self._quantised
        row_bytes = -(-width // 8)
        packed = np.frombuffer(b"".join(signs), np.uint8).reshape(-1, row_bytes)
        products = np.empty((len(packed), len(sums)), np.int32)
        for start in range(0, len(packed), _UNPACKED_AT_ONCE):
            part = slice(start, start + _UNPACKED_AT_ONCE)
            bits = np.unpackbits(packed[part], axis=1, count=width).view(np.int8)
            products[part] = np.asarray(numkong.dots_packed(bits, asked))[:, : len(sums)]
        starts = np.cumsum([0, *map(len, signs)])[:-1] // row_bytes
        best: Floats = step * (2 * np.maximum.reduceat(products, starts) - sums)
        return best

    @cached_property
    def _quantised(self) -> tuple[numkong.PackedMatrix, float, Floats, int]:
        """The query's tokens in whole numbers, with their unit, their sums and their width."""
        assert self._embedding.tokens is not None
        asked = self._embedding.tokens[self._kept, :SIGN_BITS]
        asked = asked * (self._gain.tokens / np.abs(asked).sum(axis=1, keepdims=True))
        step = np.abs(asked).max() / 127
        whole = np.rint(asked / step).astype(np.int8)
        return packed_rows(whole), step, whole.sum(1, np.float32), len(whole.T)


def _gaps(blobs: Sequence[bytes | None]) -> list[int]:
    return [] if all(blobs) else [row for row, blob in enumerate(blobs) if not blob]


def dots(rows: Floats, vector: Floats) -> Floats:
    """`rows @ vector`, without BLAS, whose threads would spin on the cores that embed."""
    products: Floats = np.einsum("ij,j->i", rows, vector)
    return products


def shares_of(weights: Floats) -> Floats:
    """Weights that sum to one; equal ones if all were zero."""
    even = weights + np.float32(1e-6)
    shares: Floats = even / even.sum()
    return shares
