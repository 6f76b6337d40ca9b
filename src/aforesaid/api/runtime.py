"""Opening a database as a vault, and all that must be let go when it closes."""

import logging
import operator
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from aforesaid.embed import Embedders
from aforesaid.engine.background import DISTILLING, Worker
from aforesaid.engine.core import Core
from aforesaid.engine.index import versions
from aforesaid.engine.lifecycle import erase, reindex
from aforesaid.home.settings import Settings
from aforesaid.store import properties
from aforesaid.store.database import Database
from aforesaid.values.errors import StorageError, UnavailableError

log = logging.getLogger("aforesaid")


class Runtime:
    """Owns a database and its worker. They are released on `close`.

    When nobody holds this any more, `close` is passed to `when_dropped`, which by default calls it.
    """

    def __init__(
        self,
        database: Database,
        settings: Settings,
        clock: Callable[[], datetime],
        surface: str,
        before_erasing: Callable[[Any], object] = lambda vault: None,
        *,
        when_dropped: Callable[[Callable[[], object]], object] = operator.call,
        embedders: Embedders | None = None,
    ) -> None:
        try:
            self.core = Core(
                database=database,
                settings=settings,
                clock=clock,
                embedders=embedders or Embedders(settings),
                salt=_salt(database),
                surface=surface,
            )
        except BaseException:
            database.close()
            raise
        self.before_erasing = before_erasing
        """Given the vault, brings in what is still on its way there, so that it can be erased."""
        self.worker = Worker(self.core)
        self.distiller = Worker(replace(self.core, wake=threading.Event()), DISTILLING)
        parts = self.core, self.worker, self.distiller
        self.close = weakref.finalize(self.worker, _shut_down, *parts)  # It runs only once.
        weakref.finalize(self, when_dropped, self.close)
        # A script may end before the worker's first round, and be all that opens the vault. A hook
        # has no time to spare, and starts a server.
        if settings.embedding != "background" and surface != "hook":
            _attempt(lambda: erase.sweep(replace(self.core, surface="background")))
            _attempt(lambda: _begin_rebuild(self.core))
        if settings.embedding == "background":
            self.core.wake.set()
        self.worker.start()
        if settings.embedding != "off" and settings.distill:
            self.distiller.start()


def _salt(database: Database) -> str:
    with database.read() as tx:
        if salt := properties.get(tx, "salt"):
            return salt
    with database.write() as tx:
        properties.ensure_salt(tx)
        versions.adopt(tx)
        return str(properties.get(tx, "salt"))


def _begin_rebuild(core: Core) -> None:
    if reindex.step(core):
        core.wake.set()


def _shut_down(core: Core, worker: Worker, distiller: Worker) -> None:
    distiller.stop(patience_s=1)  # An abandoned call is made again, as after a crash.
    worker.stop()
    _attempt(core.flush_backlog)
    core.database.close()


def _attempt(upkeep: Callable[[], object]) -> None:
    """Run upkeep that must not keep a vault from opening or closing, as on a full disk."""
    try:
        upkeep()
    except (StorageError, UnavailableError) as error:
        log.warning("Upkeep was put off: %s", error)
