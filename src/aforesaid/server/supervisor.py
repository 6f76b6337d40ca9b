"""Several worker processes on one socket. One that dies is replaced."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from aforesaid.values.errors import UnavailableError

_RESTART_PAUSE_S = 1  # So that a worker that keeps dying does not take a whole core.

log = logging.getLogger("aforesaid.server")


def run(work: Callable[[], None], count: int, folder: Path, on_stop: Callable[[], None]) -> None:
    """Keep `count` processes at `work` until SIGINT or SIGTERM, then wait for them to finish."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)  # Read when a worker imports the library.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    workers = [_start(work) for _ in range(count)]
    try:
        while not stop.wait(_RESTART_PAUSE_S):
            for place, worker in enumerate(workers):
                if worker.exitcode == 1 and not any(folder.glob("*.vaults")):
                    raise UnavailableError("The server could not start. The lines above say why.")
                if worker.exitcode is not None:
                    log.warning("A worker ended with status %d, and is replaced.", worker.exitcode)
                    (folder / f"{worker.pid}.vaults").unlink(missing_ok=True)
                    workers[place] = _start(work)
    finally:
        on_stop()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _start(work: Callable[[], None]) -> BaseProcess:
    worker = multiprocessing.get_context("spawn").Process(target=_while_supervised, args=(work,))
    worker.start()
    return worker


def _while_supervised(work: Callable[[], None]) -> None:
    """Work, and stop if the supervisor is killed: an orphan would keep its port."""

    def watch(parent: BaseProcess) -> None:
        wait([parent.sentinel])
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, args=(multiprocessing.parent_process(),), daemon=True).start()
    work()
