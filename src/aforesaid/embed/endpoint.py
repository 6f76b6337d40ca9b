"""A model behind an OpenAI-compatible `/embeddings` endpoint."""

from collections.abc import Sequence

import httpx
import numpy as np

from aforesaid.embed.embedder import Embedding, Gain
from aforesaid.embed.unit import unit
from aforesaid.values.errors import UnavailableError

_QUERY_TIMEOUT_S, _BATCH_TIMEOUT_S = 5.0, 120.0
"""A prompt waits for a query, but nobody for a batch."""


class EndpointEmbedder:
    """The model named by `URL#MODEL`. It yields no token vectors."""

    english_only = False
    is_remote = True
    gain = Gain()

    def __init__(self, name: str, key: str) -> None:
        base, _, self._model = name.partition("#")
        self._url = f"{base.rstrip('/').removesuffix('/embeddings')}/embeddings"
        self._client = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        self._dimensions: int | None = None
        self.embed(["probe"])
        # Not the address: the same model on another host or port needs no second reading.
        self.identity = f"{self._model}/{self._dimensions}"

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        if not texts:
            return []
        try:
            response = self._client.post(
                self._url,
                json={"model": self._model, "input": [text.strip() or "-" for text in texts]},
                timeout=_QUERY_TIMEOUT_S if len(texts) == 1 else _BATCH_TIMEOUT_S,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError(f"{self._url} did not answer ({error}).") from error
        if not response.is_success:
            # Not the body, which may quote the text or the key.
            raise UnavailableError(
                f"{self._url} answered {response.status_code} for the model {self._model!r}. "
                "Check the address, the model's name and AFORESAID_EMBEDDING_KEY."
            )
        try:
            return self._read(response, len(texts))
        except (KeyError, TypeError, ValueError) as error:
            raise UnavailableError(f"{self._url} did not return embeddings ({error}).") from error

    def _read(self, response: httpx.Response, count: int) -> list[Embedding]:
        items = sorted(response.json()["data"], key=lambda item: item["index"])
        vectors = np.array([item["embedding"] for item in items], np.float32)
        expected = (count, self._dimensions or vectors.shape[-1])
        if vectors.shape != expected or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError(f"expected {expected[0]} vectors of {expected[1]} numbers")
        self._dimensions = vectors.shape[1]
        return [Embedding(vector) for vector in unit(vectors)]
