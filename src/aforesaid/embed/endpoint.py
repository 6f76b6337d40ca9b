"""A model behind an OpenAI-compatible `/embeddings` endpoint."""

import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz

import httpx
import numpy as np

from aforesaid.embed.embedder import BusyError, Embedding, Gain, RefusedTextError
from aforesaid.embed.unit import unit
from aforesaid.values import locations
from aforesaid.values.errors import UnavailableError

_QUERY_TIMEOUT_S, _BATCH_TIMEOUT_S = 5.0, 120.0
"""A prompt waits for a query, but nobody for a batch."""
_QUERY_PAUSE_S, _BATCH_PAUSE_S = 1, 10
"""A `Retry-After` up to this long is waited out within the call. A batch keeps its lease."""
_LONGEST_PAUSE_S = 3600  # A wrong date must not switch the model off for good.
_REFUSALS = (400, 413, 422)
"""How services answer too many texts, too long a text, or one that they filter."""


class EndpointEmbedder:
    """The model named by `URL#MODEL`. It yields no token vectors."""

    english_only = False
    is_remote = True
    gain = Gain()

    def __init__(self, name: str, key: str, *, patient: bool) -> None:
        base, _, self._model = name.partition("#")
        self._url = locations.with_path(base, "/embeddings", replacing="/embeddings")
        self._client = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        self._dimensions: int | None = None
        self._most_texts = 2048  # OpenAI's limit. A lower one is learnt from refusals.
        self._probe(patient=patient)  # A cold model is loaded by its first call.
        # Not the address: the same model on another host or port needs no second reading.
        self.identity = f"{self._model}/{self._dimensions}"

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        size, patient = self._most_texts, len(texts) > 1
        found: list[Embedding] = []
        while batch := texts[len(found) : len(found) + size]:
            try:
                found += self._ask(batch, patient)
            except RefusedTextError:
                if len(batch) == 1:
                    self._probe(patient=patient)  # It may refuse everything.
                    raise
                size = -(-len(batch) // 2)
        self._most_texts = size
        return found

    def _probe(self, *, patient: bool) -> None:
        try:
            self._ask(["probe"], patient)
        except RefusedTextError as error:
            raise UnavailableError(str(error)) from error

    def _ask(self, texts: Sequence[str], patient: bool, *, retry: bool = True) -> list[Embedding]:
        try:
            response = self._client.post(
                self._url,
                json={"model": self._model, "input": [text.strip() or "-" for text in texts]},
                timeout=_BATCH_TIMEOUT_S if patient else _QUERY_TIMEOUT_S,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError(f"{self._url} did not answer ({error}).") from error
        if not response.is_success:
            # Not the body, which may quote the text or the key.
            what = f"{self._url} answered {response.status_code} for the model {self._model!r}."
            if (pause_s := _retry_after_s(response)) is None:
                kind = RefusedTextError if response.status_code in _REFUSALS else UnavailableError
                raise kind(
                    f"{what} Check the address, the model's name and AFORESAID_EMBEDDING_KEY."
                )
            if not retry or pause_s > (_BATCH_PAUSE_S if patient else _QUERY_PAUSE_S):
                raise BusyError(f"{what} It is asked again after {pause_s:.0f} s.", pause_s)
            time.sleep(pause_s)
            return self._ask(texts, patient, retry=False)
        try:
            return self._read(response, len(texts))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UnavailableError(f"{self._url} did not return embeddings ({error}).") from error

    def _read(self, response: httpx.Response, count: int) -> list[Embedding]:
        items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], np.float32)
        expected = (count, self._dimensions or vectors.shape[-1])
        if vectors.shape != expected or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError(f"expected {expected[0]} vectors of {expected[1]} numbers")
        self._dimensions = vectors.shape[1]
        return [Embedding(vector) for vector in unit(vectors)]


def _retry_after_s(response: httpx.Response) -> float | None:
    """The header holds seconds or a date."""
    value = response.headers.get("retry-after", "")
    try:
        seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else float(value)
    except (ValueError, OverflowError):
        return None
    return min(max(0, seconds), _LONGEST_PAUSE_S)
