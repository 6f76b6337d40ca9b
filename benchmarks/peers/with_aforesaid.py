"""Aforesaid as a library, with its default settings.

`search` is the call that compares with the peers'. `recall` also decides what is worth saying and
writes the block for a prompt. Both write an audit entry.
"""

from collections.abc import Sequence
from pathlib import Path

import aforesaid
from aforesaid.engine.index.passages import split
from benchmarks.peers.job import HITS, OWNER, Folder, Message


class Store:
    def __init__(self, path: Path, folder: Folder) -> None:
        self._vault = aforesaid.open(path, settings=aforesaid.Settings())
        self.searches = {"search": self._search, "recall": self._recall}

    def write(self, messages: list[Message], session: str) -> None:
        self._vault.capture(messages, project=OWNER, session=session)

    def embed(self, messages: list[Message]) -> None:
        """Run the model on the passages that `write` would embed."""
        texts = [message["content"] for message in messages]
        passages = [text[start:stop] for text in texts for start, stop in split(text)]
        self._vault._core.embedders.load("default").embed(passages)

    def close(self) -> None:
        index = self._vault.admin.status().index
        self._vault.close()
        if index.embedded < index.passages:
            raise RuntimeError(f"Only {index.embedded} of {index.passages} passages are embedded.")

    def _search(self, query: str) -> Sequence[object]:
        hits = self._vault.search(query, project=OWNER, limit=HITS)
        _insist_on_whole(hits.degraded)
        return hits

    def _recall(self, prompt: str) -> Sequence[object]:
        recall = self._vault.recall(prompt, project=OWNER)
        _insist_on_whole(recall.degraded)
        return recall.hits


def _insist_on_whole(degraded: str | None) -> None:
    if degraded:
        raise RuntimeError(f"The search was degraded: {degraded}")
