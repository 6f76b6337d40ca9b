"""The few vaults that a server holds open, and the upkeep of all the others."""

import asyncio
import logging
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, TypeAlias

from aforesaid.api.deadline import Attempt
from aforesaid.api.runtime import Runtime
from aforesaid.api.vault import Vault
from aforesaid.embed import Embedder, Embedders
from aforesaid.engine import background
from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing, models
from aforesaid.home import failures
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Spool
from aforesaid.server.catalogue import DEFAULT_VAULT, Catalogue
from aforesaid.server.config import Config
from aforesaid.server.load import Load
from aforesaid.store.memories import by_id
from aforesaid.values import checks
from aforesaid.values.errors import UnavailableError
from aforesaid.values.memory import Memory, Recall

_ROUND_EVERY_S = 3600  # Retention is counted in days, so hourly is soon enough.
_PATIENCE_S = 20
"""A step that takes longer at shutdown is abandoned, and done again as after a crash."""
_CLOSE_WAIT_S = 1  # Outlasts a step of embedding, so that few vaults are closing at a time.
_NO_MODEL = "The embedding model is out of reach. The server's log says why."

_Close: TypeAlias = Callable[[], object]

log = logging.getLogger("aforesaid.server")


class ServedVault(Vault):
    """A vault that this server opened, and in whose database it keeps tables of its own."""

    def __init__(self, runtime: Runtime, in_turn: Callable[[Callable[[], Recall]], Recall]) -> None:
        super().__init__(runtime)
        self._in_turn = in_turn

    def recall(self, *arguments: Any, **options: Any) -> Recall:
        """As `Vault.recall`, unless the server is overloaded."""
        return self._in_turn(partial(super().recall, *arguments, **options))

    def embed(self, memories: Sequence[Memory]) -> None:
        """Embed one user's new memories now, if the model is at hand. Else the background will."""
        core = self._core
        with core.database.read() as tx:
            scope = core.whole_partition(tx, memories[0].user)
            seqs = [row.seq for row in by_id(tx, scope, [memory.id for memory in memories])]
            model = models.read(tx, core.settings).wanted
        with suppress(UnavailableError):
            with core.embedders.using(model, wait=False):
                pass
            indexing.embed_pending(core, partition=scope.partition, seqs=seqs)

    @property
    def core(self) -> Core:
        """Its database, salt and clock. They last for as long as this vault is held."""
        return self._core


class _DiscreetEmbedders(Embedders):
    """Keeps the reason for a model's absence in the log, as it names a folder or an address."""

    @contextmanager
    def using(self, name: str, *, wait: bool) -> Iterator[Embedder]:
        try:
            with super().using(name, wait=wait) as embedder:
                yield embedder
        except UnavailableError as error:
            if not super().problem(name):  # It is switched off, or still loading.
                raise
            log.warning("Recall uses keywords: %s", error)
            raise UnavailableError(_NO_MODEL) from error

    def problem(self, name: str) -> str | None:
        return super().problem(name) and _NO_MODEL


class Vaults:
    """Opens vaults on demand, and lets go of the least recently used.

    An open vault has a worker of its own. One thread here stands in for those of closed vaults:
    it finishes what a vault had left when it was let go, and visits all of them at the start and
    every hour, for the work of an earlier run and for retention.
    """

    def __init__(self, catalogue: Catalogue, config: Config) -> None:
        self._catalogue, self._config = catalogue, config
        self._settings = config.settings
        self.load = Load(config.settings.recall_timeout_s)
        self._open: OrderedDict[str, ServedVault] = OrderedDict()
        self._lock = threading.Lock()
        self._waiting: set[str] = set()
        self._visits: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._maintainer = threading.Thread(
            target=self._maintain, name="aforesaid-maintain", daemon=True
        )

    def __len__(self) -> int:
        return len(self._open)

    def names(self) -> list[str]:
        """The vaults that are open, in order of name."""
        with self._lock:
            return sorted(self._open)

    def start(self) -> None:
        """Begin the upkeep of closed vaults."""
        self._maintainer.start()

    def get(self, name: str) -> ServedVault:
        """The vault of this name. It stays usable for as long as the caller holds it."""
        with self._lock:
            if name in self._open:
                self._open.move_to_end(name)
                return self._open[name]
        when_dropped, in_turn = partial(self._let_go, name), partial(self.load.recall, name)
        opened = ServedVault(self._runtime(name, self._settings, when_dropped), in_turn)
        with self._lock:
            vault = self._open.setdefault(name, opened)
            crowded = len(self._open) > self._config.limits.open_vaults
            # A vault closes when its last holder drops it: not under this lock or under a request.
            evicted = self._open.popitem(last=False) if crowded else None
        del evicted
        return vault

    def close(self) -> None:
        """Let the current steps of work finish, and close every vault."""
        self._stop.set()
        self._visits.put("")
        if self._maintainer.is_alive():
            self._maintainer.join(_PATIENCE_S)
        while self._open:
            self._open.popitem()[1].close()

    def _runtime(
        self, name: str, settings: Settings, when_dropped: Callable[[_Close], object] = call
    ) -> Runtime:
        database = self._catalogue.open_database(name)
        spool = Spool(replace(settings, vault=self._config.location or settings.vault))
        return Runtime(
            database,
            settings,
            self._config.clock,
            "server",
            spool.drain if name == DEFAULT_VAULT else lambda vault: None,
            when_dropped=when_dropped,
            embedders=_DiscreetEmbedders(settings),
        )

    def _let_go(self, name: str, close: _Close) -> None:
        """Visit a vault once it has closed: until then it may gain work, or hold a job's lease."""

        def hand_over() -> None:
            close()
            self._plan_visit(name)

        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # A vault that is locked must not hold up the request that evicted it.
            with suppress(RuntimeError):  # The interpreter is ending, and closes it itself.
                Attempt(hand_over, None, _CLOSE_WAIT_S, lambda _: None).run()
        else:  # Closing waits for a step of work, and every open stream would wait with the loop.
            loop.call_soon(loop.run_in_executor, None, hand_over)

    def _plan_visit(self, name: str) -> None:
        if name not in self._waiting:
            self._waiting.add(name)
            self._visits.put(name)

    def _maintain(self) -> None:
        next_round = time.monotonic()
        while not self._stop.is_set():
            try:
                if time.monotonic() >= next_round:
                    next_round = time.monotonic() + _ROUND_EVERY_S
                    self._plan_round()
                with suppress(queue.Empty):
                    self._visit(self._visits.get(timeout=max(next_round - time.monotonic(), 0)))
            except Exception as error:  # noqa: BLE001 - one vault's fault must not stop the rest
                log.warning("The upkeep of a vault failed: %s", failures.describe(error))

    def _plan_round(self) -> None:
        offset = 0
        while page := self._catalogue.vaults(limit=checks.MAX_PAGE, offset=offset):
            offset += len(page)
            for vault in page:
                self._plan_visit(vault.name)

    def _visit(self, name: str) -> None:
        self._waiting.discard(name)
        if self._stop.is_set() or name in self._open:
            return
        # Opened with embedding off, a vault's own workers leave its jobs to this thread.
        runtime = self._runtime(name, replace(self._settings, embedding="off"))
        embedders = Embedders(self._settings)
        core = replace(
            runtime.core, settings=self._settings, embedders=embedders, surface="background"
        )
        distilling = background.DISTILLING if self._settings.distill else ()
        try:
            background.work(core, self._stop, background.JOBS + distilling)
        finally:
            runtime.close()
