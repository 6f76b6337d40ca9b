"""Compare a query with passages by meaning. The only part of recall that needs NumPy."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numkong
import numpy as np

from aforesaid.embed import Embedder, Embedding
from aforesaid.embed.embedder import Floats
from aforesaid.recall import analyser, models
from aforesaid.recall.query import Rarity
from aforesaid.store.vectors import Encoded

SIGN_BITS = 256
"""How many dimensions of a token's vector are kept, as signs. Whole floats rank no better."""
_MAX_QUERY_TOKENS = 48
_SAMPLE_PRIOR = 20
"""The mean of a few vectors is shrunk as if this many more were zero."""

# What a passage without a vector is taken to score, without and with the query's words.
_GUESSED_COSINE = (0.05, 0.6)
_GUESSED_TOKEN = (0.15, 0.7)


class Likeness(NamedTuple):
    """How near a passage is to the query."""

    cosine: float
    commonness: float
    """Its cosine with the user's average passage: small talk resembles everything."""
    tokens: Floats
    """For each token of the query, its best match among the passage's tokens."""


def encode(embedding: Embedding) -> Encoded:
    """An embedding as it is stored. Stop words and punctuation keep no token."""
    vector = embedding.vector * (127 / max(np.abs(embedding.vector).max(), 1e-9))
    signs = b""
    if embedding.tokens is not None:
        kept = np.array([bool(_codes(word)) for word in embedding.words], bool)
        signs = np.packbits(embedding.tokens[kept, :SIGN_BITS] > 0, axis=1).tobytes()
    return Encoded(np.rint(vector).astype(np.int8).tobytes(), signs)


class Meaning:
    """A query's embedding, ready to be compared with stored ones."""

    def __init__(self, embedding: Embedding, embedder: Embedder, rarity: Rarity) -> None:
        self.model = models.code_of(embedder)
        self.vector = encode(embedding).vector
        self._query = embedding.vector * embedder.gain.vector
        self._average = np.zeros_like(self._query)
        self._rarity = rarity
        self._compared: dict[int, Floats] = {}
        words = embedding.words
        kept = [i for i, word in enumerate(words) if word.isalpha() or _codes(word)][
            :_MAX_QUERY_TOKENS
        ]
        self._words = [words[i] for i in kept]
        self._tokens = np.empty((0, SIGN_BITS), np.float32)
        if embedding.tokens is not None:
            tokens = embedding.tokens[kept, :SIGN_BITS]
            scale = embedder.gain.tokens / np.abs(tokens).sum(axis=1, keepdims=True)
            self._tokens = tokens * scale

    @property
    def has_tokens(self) -> bool:
        """Whether late interaction is possible."""
        return bool(self._words)

    def set_background(self, sample: Sequence[bytes]) -> None:
        """Learn what the user's passages are like in general."""
        self._average = self._units(sample).sum(axis=0) / (len(sample) + _SAMPLE_PRIOR)

    def nearest_first(self, vectors: Mapping[int, bytes]) -> list[int]:
        """These passages, by their exact cosine with the query."""
        ids, cosines = list(vectors), _dots(self._units(vectors.values()), self._query)
        return [ids[i] for i in np.argsort(-cosines, kind="stable")]

    def between(self, one: int, other: int) -> float:
        """The cosine of two passages that were compared with the query; 0 if one has no vector."""
        first, second = self._compared.get(one), self._compared.get(other)
        return 0.0 if first is None or second is None else float(first @ second)

    def compare(
        self,
        held: Mapping[int, frozenset[int]],
        vectors: Mapping[int, bytes],
        signs: Mapping[int, bytes],
    ) -> dict[int, Likeness]:
        """The likeness of passages. One that has no vector yet is judged by the terms it holds."""
        units = self._units(vectors.values())
        self._compared.update(zip(vectors, units, strict=True))
        pairs = zip(
            _dots(units, self._query).tolist(), _dots(units, self._average).tolist(), strict=True
        )
        cosines, tokens = dict(zip(vectors, pairs, strict=True)), self._token_matches(signs)
        found = {}
        for id, terms in held.items():
            cosine, commonness = cosines.get(id) or self._guess_cosines(terms)
            matches = tokens[id] if id in tokens else self._guess_tokens(terms)
            found[id] = Likeness(cosine, commonness, matches)
        return found

    def token_shares(self, ignored: Collection[int] = ()) -> Floats:
        """How much each of the query's tokens counts: by rarity, shared among a word's pieces."""
        rarities = [
            max((self._rarity.of(code) for code in _codes(word) if code not in ignored), default=0)
            / self._words.count(word) ** 0.5
            for word in self._words
        ]
        return _shares(np.array(rarities, np.float32))

    def late_interaction(
        self,
        likenesses: Sequence[Likeness],
        neighbours: Mapping[int, Sequence[int]],
        ignored: Collection[int],
    ) -> dict[str, list[float]]:
        """The signals that come from token matches, for messages and the windows around them.

        `neighbours` gives, for each offset, the position of each message's neighbour, or -1.
        """
        matches = np.array([likeness.tokens for likeness in likenesses])
        padded = np.vstack([matches, np.zeros_like(matches[0])])
        shares = self.token_shares(ignored)
        # A token that all the candidates match equally well tells them apart badly.
        telling = _shares(shares * (matches.std(axis=0) + 0.02))
        filler = _shares(np.array([not _codes(word) for word in self._words], np.float32))

        def window(*offsets: int) -> Floats:
            best: Floats = padded[[neighbours[offset] for offset in offsets]].max(axis=0)
            return best

        before = window(-4, -3, -2, -1)
        columns = {
            "late": matches @ telling,
            "late_even": matches @ _shares(np.sign(shares)),
            "late_squared": matches.clip(0) ** 2 @ shares,
            "late_peak": (matches * shares).max(axis=1) / shares.max(),
            "late_phrasing": matches @ filler,
            "late_before": np.maximum(matches, window(-2, -1)) @ shares,
            "late_around": np.maximum.reduce([matches, before, window(1, 2, 3, 4)]) @ shares,
            "late_new": (matches - np.maximum(before, 0.3)).clip(0) @ shares,
        }
        return {name: column.tolist() for name, column in columns.items()}

    def _units(self, vectors: Collection[bytes]) -> Floats:
        shape = (len(vectors), len(self._query))
        rows = np.frombuffer(b"".join(vectors), np.int8).reshape(shape).astype(np.float32)
        units: Floats = rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
        return units

    def _token_matches(self, signs: Mapping[int, bytes]) -> dict[int, Floats]:
        if not signs or not self.has_tokens:
            return {}
        width = self._tokens.shape[1]
        row_bytes = -(-width // 8)
        packed = np.frombuffer(b"".join(signs.values()), np.uint8).reshape(-1, row_bytes)
        bits = np.unpackbits(packed, axis=1, count=width).view(np.int8)
        step = np.abs(self._tokens).max() / 127
        tokens = np.rint(self._tokens / step).astype(np.int8)
        products = np.empty((len(bits), len(tokens)), np.float32)
        numkong.cdist(bits, tokens, metric="dot", out=products)
        starts = np.cumsum([0, *(len(blob) // row_bytes for blob in signs.values())])[:-1]
        best = step * (2 * np.maximum.reduceat(products, starts) - tokens.sum(1, np.float32))
        return dict(zip(signs, best, strict=True))

    def _guess_cosines(self, held: frozenset[int]) -> tuple[float, float]:
        low, high = _GUESSED_COSINE
        share = self._rarity.share(held)
        return low + (high - low) * share, float(self._average @ self._average)

    def _guess_tokens(self, held: frozenset[int]) -> Floats:
        found = [not held.isdisjoint(_codes(word)) for word in self._words]
        return np.array([_GUESSED_TOKEN[is_found] for is_found in found], np.float32)


@lru_cache(maxsize=16384)
def _codes(word: str) -> tuple[int, ...]:
    return tuple(analyser.codes(word))


def _dots(rows: Floats, vector: Floats) -> Floats:
    # Not `@`: at this size BLAS wakes its threads, which then spin on the cores that embed.
    dots: Floats = np.einsum("ij,j->i", rows, vector)
    return dots


def _shares(weights: Floats) -> Floats:
    """Weights that sum to one; equal ones if all were zero."""
    even = weights + np.float32(1e-6)
    shares: Floats = even / even.sum()
    return shares
