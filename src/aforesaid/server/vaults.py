"""The few vaults that a server holds open, and the upkeep of all the others."""

import logging
import queue
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace

from aforesaid import background, checks, failures
from aforesaid.runtime import Runtime
from aforesaid.server.catalogue import Catalogue
from aforesaid.server.config import Config
from aforesaid.vault import Vault

_ROUND_EVERY_S = 3600

log = logging.getLogger("aforesaid.server")


class Vaults:
    """Opens vaults on demand, and lets go of the least recently used.

    An open vault has a worker of its own. One thread here stands in for those of closed vaults:
    it finishes what a vault had left when it was let go, and visits all of them at the start and
    every hour, for the work of an earlier run and for retention.
    """

    def __init__(self, catalogue: Catalogue, config: Config) -> None:
        self._catalogue, self._config = catalogue, config
        self._settings = config.settings
        if self._settings.embedding != "off":
            self._settings = replace(self._settings, embedding="background")
        self._open: OrderedDict[str, Vault] = OrderedDict()
        self._lock = threading.Lock()
        self._waiting: set[str] = set()
        self._visits: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._caretaker = threading.Thread(target=self._tend, name="aforesaid-tend", daemon=True)

    def __len__(self) -> int:
        return len(self._open)

    def start(self) -> None:
        """Begin the upkeep of closed vaults."""
        self._caretaker.start()

    def get(self, name: str) -> Vault:
        """The vault of this name. It stays usable for as long as the caller holds it."""
        with self._lock:
            if name in self._open:
                self._open.move_to_end(name)
                return self._open[name]
        opened = Vault(self._runtime(name))
        with self._lock:
            vault = self._open.setdefault(name, opened)
            crowded = len(self._open) > self._config.limits.open_vaults
            # A vault closes when its last holder drops it: not under this lock or under a request.
            evicted = self._open.popitem(last=False) if crowded else None
        if evicted:
            self._plan_visit(evicted[0])
        return vault

    def close(self) -> None:
        """Let the current steps of work finish, and close every vault."""
        self._stop.set()
        self._visits.put("")
        if self._caretaker.is_alive():
            self._caretaker.join()
        while self._open:
            self._open.popitem()[1].close()

    def _runtime(self, name: str) -> Runtime:
        database = self._catalogue.open_database(name)
        return Runtime(database, self._settings, self._config.clock, "server")

    def _plan_visit(self, name: str) -> None:
        if name not in self._waiting:
            self._waiting.add(name)
            self._visits.put(name)

    def _tend(self) -> None:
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
        runtime = self._runtime(name)
        try:
            runtime.worker.stop()
            background.work(replace(runtime.core, surface="background"), self._stop)
        finally:
            runtime.close()
