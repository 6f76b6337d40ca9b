"""mem0 without an LLM (`infer=False`), on local Qdrant, with its keyword search working.

It embeds through its own fastembed provider, which is pointed at our model file. The stop words of
its BM25 encoder are spaCy's, in place of the list that fastembed would download.

Short of its best: local Qdrant is mem0's default, but it is Python that visits every point, and
Qdrant advises a server above 20,000 points. These figures say nothing about mem0 on such a server.

A bulk-loaded message has a blended vector, and its words stand in for its lemmas, as spaCy would
take many minutes. The BM25 encoder stems either. Questions and timed writes do go through spaCy.
"""

import hashlib
import re
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import onnxruntime
from fastembed import SparseTextEmbedding, TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory
from mem0.embeddings import fastembed as provider
from mem0.utils import spacy_models
from spacy.lang.en.stop_words import STOP_WORDS

from benchmarks.peers.job import HITS, OWNER, Blend, Folder, Message, batches

_MODEL = "Xenova/all-MiniLM-L6-v2"
_DIMENSIONS = 384
_WORD = re.compile(r"[^\W_]+")


class Store:
    def __init__(self, path: Path, folder: Folder) -> None:
        path.mkdir(parents=True, exist_ok=True)
        _use_model(folder.model)
        qdrant = {"path": str(path / "qdrant"), "embedding_model_dims": _DIMENSIONS}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": _MODEL}},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "llm": {"provider": "openai", "config": {"api_key": "never used"}},
                "history_db_path": str(path / "history.db"),
            }
        )
        self._points = self._memory.vector_store
        self._points._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=str(folder.model), stopwords=STOP_WORDS
        )
        self.searches = {"search": self._search}

    def write(self, messages: list[Message], session: str) -> None:
        stored = self._memory.add(messages, user_id=OWNER, infer=False)["results"]
        if len(stored) != len(messages):
            raise RuntimeError(f"mem0 stored {len(stored)} of {len(messages)} messages.")

    def load(self, messages: Iterator[Message], blend: Blend) -> None:
        self._write_and_compare(next(messages))
        collection = self._points.client._client.collections[self._points.collection_name]
        # Local Qdrant commits each point. These last for this connection only.
        collection.storage.storage.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF")
        for batch in batches(messages, 1000):
            payloads = {str(uuid.uuid4()): _payload(message) for message in batch}
            self._points.insert(blend(len(batch)), list(payloads.values()), list(payloads))
            self._memory.db.batch_add_history(
                [
                    payload | {"memory_id": id, "new_memory": payload["data"], "event": "ADD"}
                    for id, payload in payloads.items()
                ]
            )

    def close(self) -> None:
        self._points.client.close()
        if spacy_models._load_failed_lemma or spacy_models._load_failed_full:
            raise RuntimeError("mem0 ran without spaCy's English model.")

    def _search(self, query: str) -> Sequence[object]:
        return self._memory.search(query, filters={"user_id": OWNER}, top_k=HITS)["results"]

    def _write_and_compare(self, message: Message) -> None:
        """Prove that `load` stores what `write` does, and that keywords find it."""
        self.write([message], "")
        found = self._points.keyword_search(_payload(message)["text_lemmatized"])
        if not found:
            raise RuntimeError("mem0's keyword search does not work.")
        unlike = dict.fromkeys(("created_at", "updated_at", "text_lemmatized"))
        real, ours = found[0].payload, _payload(message)
        if real.keys() != ours.keys() or real | unlike != ours | unlike:
            raise RuntimeError(f"mem0 wrote {real}, and the bulk load would write {ours}.")


def _use_model(folder: Path) -> None:
    onnxruntime.disable_telemetry_events()
    TextEmbedding.add_custom_model(
        _MODEL, PoolingType.MEAN, True, ModelSource(hf=_MODEL), _DIMENSIONS, "model.onnx"
    )
    provider.TextEmbedding = partial(TextEmbedding, specific_model_path=str(folder), threads=1)


def _payload(message: Message) -> dict[str, str]:
    text, now = message["content"], datetime.now(UTC).isoformat()
    words = (word for word in _WORD.findall(text.lower()) if word not in STOP_WORDS)
    return {
        "user_id": OWNER,
        "role": message["role"],
        "data": text,
        "hash": hashlib.md5(text.encode()).hexdigest(),
        "created_at": now,
        "updated_at": now,
        "text_lemmatized": " ".join(words),
    }
