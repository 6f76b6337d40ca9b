"""Work that happens off a prompt's path, in whichever process holds its lease."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing, models
from aforesaid.engine.lifecycle import erase, reindex
from aforesaid.engine.notes import distill, learning
from aforesaid.store import leases, vectors
from aforesaid.store.database import Transaction
from aforesaid.values.errors import AforesaidError
from aforesaid.values.moments import SECOND, to_micros

_IDLE_S = 15  # How soon another process's writes are noticed. Our own wake the worker.
_EMBED_STEP = 64  # Short steps let other jobs run, and a vault close, in between.

log = logging.getLogger("aforesaid")


@dataclass(frozen=True, slots=True)
class Job:
    """`step` does a little and says how much. It is safe to run twice, and ends in `lease_s`."""

    name: str
    step: Callable[[Core], int]
    is_due: Callable[[Core, Transaction], bool] = lambda core, tx: True
    """A cheap read that spares an idle vault the writes of a lease."""
    lease_s: int = 20


def _embedding_is_due(core: Core, tx: Transaction) -> bool:
    if core.settings.embedding == "off":
        return False
    return not models.read(tx, core.settings).settled or bool(vectors.waiting(tx, 1, None, None))


JOBS = (
    Job("sweep", erase.sweep, erase.sweep_is_due),
    Job("reindex", reindex.step, reindex.is_due),
    Job("profile", learning.step, learning.is_due),
    Job("embed", partial(indexing.embed_pending, limit=_EMBED_STEP), _embedding_is_due),
)
# A language model can take minutes, so this has a worker to itself, which nobody waits for.
DISTILLING = (Job("distill", distill.step, lease_s=300),)


def work(core: Core, stop: threading.Event | None = None, jobs: Sequence[Job] = JOBS) -> int:
    """Take turns at the jobs until none has work for us, and say how much was done."""
    holder, total = os.urandom(8).hex(), 0
    core.flush_backlog()
    while not (stop and stop.is_set()):
        done = sum(_step(core, job, holder) for job in jobs)
        if not done:
            break
        total += done
    return total


def _step(core: Core, job: Job, holder: str) -> int:
    with core.database.read() as tx:
        if not job.is_due(core, tx):
            return 0
    with core.database.write() as tx:
        if not leases.take(tx, job.name, holder, to_micros(core.clock()), job.lease_s * SECOND):
            return 0
    try:
        return job.step(core)
    finally:
        with core.database.write() as tx:
            leases.release(tx, job.name, holder)


class Worker:
    """A thread that works when woken, and now and then in case another process left work."""

    def __init__(self, core: Core, jobs: Sequence[Job] = JOBS) -> None:
        self._core = replace(core, surface="background", actor=None)
        self._jobs = jobs
        self._stop = threading.Event()
        self.failure: str | None = None
        """Why its last round failed, if it did."""
        self.round = threading.Lock()
        """Held while it works."""
        self._thread = threading.Thread(target=self._run, name="aforesaid-work", daemon=True)

    def start(self) -> None:
        """Start the thread."""
        self._thread.start()

    def stop(self, patience_s: float | None = None) -> None:
        """End the thread, waiting for the current step to finish, or for `patience_s` at most."""
        self._stop.set()
        self._core.wake.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(patience_s)

    def _run(self) -> None:
        while not self._stop.is_set():
            self._core.wake.wait(_IDLE_S)
            self._core.wake.clear()
            if self._stop.is_set():
                return
            try:
                with self.round:
                    work(self._core, self._stop, self._jobs)
                self.failure = None
            except Exception as error:  # noqa: BLE001 - the thread outlives a fault; status shows it
                if self._stop.is_set():
                    return
                known = isinstance(error, AforesaidError)
                self.failure = str(error) if known else f"Unexpected {type(error).__name__}"
                log.warning("Background work failed: %s", self.failure)
                self._stop.wait(1)
