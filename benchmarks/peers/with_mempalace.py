"""MemPalace, on Chroma (its default) or on its `sqlite_exact` backend.

Its own embedding function runs our model file. That function pads every text to 256 tokens, which
is most of the cost of a search; here it pads only to the longest of a batch, so MemPalace is faster
than as installed. Searches name no wing, which spares it the filter that we and mem0 apply.

Its default `search` takes candidates by vector and reorders them by BM25. `union` also takes
candidates by keyword, as we do. Messages are written by its `add_drawer` tool, one at a time.

Short of its best: the `rust_exact` backend needs a wheel that is distributed apart, and its miner,
which writes whole transcript files in batches, is not timed.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

import onnxruntime
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
from mempalace.config import MempalaceConfig
from mempalace.embedding import get_embedding_function
from mempalace.ids import ID_RECIPE, make_drawer_id_from_content
from mempalace.palace import get_collection
from mempalace.searcher import search_memories

from benchmarks.peers.job import HITS, OWNER, Blend, Folder, Message, batches

_ROOM = "chat"


class Store:
    def __init__(self, path: Path, folder: Folder) -> None:
        self._path = str(path)
        os.environ.update(MEMPALACE_PALACE_PATH=self._path, MEMPALACE_EMBEDDING_THREADS="1")
        _use_model(folder.model)
        self._chunk_chars = MempalaceConfig().chunk_size
        self.searches = {
            "search": partial(self._search, strategy="vector"),
            "union": partial(self._search, strategy="union"),
        }

    def write(self, messages: list[Message], session: str) -> None:
        for message in messages:
            if not (outcome := self._add_drawer(OWNER, _ROOM, message["content"])).get("success"):
                raise RuntimeError(f"MemPalace refused a message: {outcome}")

    def load(self, messages: Iterator[Message], blend: Blend) -> None:
        for message in messages:
            if self._write_and_compare(message) > 1:  # Both shapes have now been seen.
                break
        _skip_keyword_deletes()
        drawers = get_collection(self._path)
        for batch in batches(messages, 2000):
            rows = {id: row for message in batch for id, row in self._rows(message).items()}
            texts, labels = map(list, zip(*rows.values(), strict=True))
            drawers.upsert(
                ids=list(rows), documents=texts, metadatas=labels, embeddings=blend(len(rows))
            )

    def close(self) -> None:
        """MemPalace keeps its connections until the process ends."""

    @cached_property
    def _add_drawer(self) -> Callable[..., dict]:
        from mempalace import mcp_server  # A search need not wait for this import.

        may_write, reason = mcp_server._acquire_mcp_writer_lock()  # As its server does first.
        if not may_write:
            raise RuntimeError(reason)
        return mcp_server.tool_add_drawer

    def _search(self, query: str, strategy: str) -> Sequence[object]:
        found = search_memories(query, self._path, n_results=HITS, candidate_strategy=strategy)
        if "error" in found or found.get("fallback"):
            raise RuntimeError(f"MemPalace could not search as usual: {found}")
        return found["results"]

    def _rows(self, message: Message) -> dict[str, tuple[str, dict]]:
        """A message's texts and labels by id, as `add_drawer` makes them."""
        text, now, size = message["content"], datetime.now().isoformat(), self._chunk_chars  # noqa: DTZ005
        id = make_drawer_id_from_content(OWNER, _ROOM, text)
        labels = {
            "wing": OWNER,
            "room": _ROOM,
            "source_file": "",
            "added_by": "mcp",
            "filed_at": now,
            "last_modified": now,
            "id_recipe": ID_RECIPE,
        }
        if len(text) <= size:
            return {id: (text, labels | {"chunk_index": 0})}
        return {
            f"{id}_chunk_{number:06d}": (
                text[start : start + size],
                labels | {"chunk_index": number, "parent_drawer_id": id},
            )
            for number, start in enumerate(range(0, len(text), size))
        }

    def _write_and_compare(self, message: Message) -> int:
        """Prove that `load` stores what `write` does, and say how many rows that is."""
        self.write([message], "")
        rows, unlike = self._rows(message), dict.fromkeys(("filed_at", "last_modified"))
        for id, (text, labels) in rows.items():
            real = get_collection(self._path).get(ids=[id], include=["documents", "metadatas"])
            if real["documents"] != [text] or real["metadatas"][0] | unlike != labels | unlike:
                raise RuntimeError(f"MemPalace wrote {real}, and the bulk load would write {rows}.")
        return len(rows)


def _use_model(folder: Path) -> None:
    onnxruntime.disable_telemetry_events()
    ONNXMiniLM_L6_V2.DOWNLOAD_PATH = folder.parent
    ONNXMiniLM_L6_V2.EXTRACTED_FOLDER_NAME = folder.name
    ONNXMiniLM_L6_V2._download_model_if_not_exists = lambda self: None
    function = get_embedding_function()
    tokenizer, forward = function.tokenizer, function._forward

    def forward_unpadded(documents: list[str], batch_size: int = 32) -> object:
        tokenizer.no_padding()
        if len(documents) > 1:
            tokenizer.enable_padding(length=max(map(len, tokenizer.encode_batch(documents))))
        return forward(documents, batch_size)

    function._forward = forward_unpadded


def _skip_keyword_deletes() -> None:
    """For each row, `sqlite_exact` scans its keyword table for an older one. A load has none."""
    from mempalace.backends.sqlite_exact import SQLiteExactCollection

    insert = "INSERT INTO docs_fts(collection_id, doc_id, document) VALUES (?, ?, ?)"
    SQLiteExactCollection._replace_fts = lambda self, cursor, *row: cursor.execute(insert, row)
