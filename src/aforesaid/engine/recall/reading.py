"""Have the model read a query, on another core while this one searches by keyword."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from aforesaid.embed import Embedder, Embedding
from aforesaid.engine.index import models
from aforesaid.engine.recall.query import Query
from aforesaid.store import passages
from aforesaid.store.scope import Scope
from aforesaid.values.errors import UnavailableError

if TYPE_CHECKING:
    from aforesaid.engine.core import Core


class Reading:
    """A text's embedding, which may still be in the making."""

    def __init__(self, embedder: Embedder, text: str) -> None:
        self.embedder, self._text = embedder, text
        self.model = models.code_of(embedder)
        self._made: list[Embedding] = []
        self._thread: threading.Thread | None = None
        if embedder.is_remote:  # It may be slow or fail, so no transaction waits for it.
            self._make()
            return
        thread = threading.Thread(target=self._make_quietly, name="aforesaid-query")
        with suppress(RuntimeError):  # No thread starts once the interpreter is shutting down.
            thread.start()
            self._thread = thread

    def embedding(self) -> Embedding:
        """Wait for it. Whatever kept the thread from making it is met again here, and raised."""
        if self._thread:
            self._thread.join()
        if not self._made:
            self._make()
        return self._made[0]

    def _make(self) -> None:
        self._made = self.embedder.embed([self._text])

    def _make_quietly(self) -> None:
        with suppress(Exception):
            self._make()


class Reader:
    """Starts the model on the queries of one call."""

    def __init__(self, core: "Core", scope: Scope) -> None:
        self._core, self._scope = core, scope
        self._started: dict[str, Reading | None] = {}
        self.degraded: str | None = None
        """Why recall had to do with keywords alone, if it had."""

    def start(self, query: Query) -> Reading | None:
        """Start on a query, unless its text has been read. It may wait for a model to load."""
        if query.text not in self._started:
            self._started[query.text] = self._start(query)
        return self._started[query.text]

    def _start(self, query: Query) -> Reading | None:
        core = self._core
        with core.database.read() as tx:
            if not query.text or not passages.in_view(tx, self._scope, ())[0].passages:
                return None
            name = models.read(tx, core.settings).serving
        try:
            with core.embedders.using(name, wait=core.settings.embedding == "inline") as embedder:
                if query.is_english or not embedder.english_only:
                    return Reading(embedder, query.text)
                self.degraded = "The embedding model reads English only."
        except UnavailableError as error:
            self.degraded = str(error)
        return None
