"""Work that may fail or be late without stopping the application that asked for it."""

import asyncio
import atexit
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aforesaid.home import failures

_EXIT_WAIT_S = 10
_Result = TypeVar("_Result")
_running: set[Future[Any]] = set()

log = logging.getLogger("aforesaid")


@dataclass(frozen=True, slots=True)
class Attempt(Generic[_Result]):
    """Gives the result of `work`, or else records why not and gives `fallback`.

    Work that is late still runs to its end, and the process waits a little for it at exit.
    """

    part: str
    work: Callable[[], _Result]
    fallback: _Result
    timeout_s: float

    def run(self) -> _Result:
        """Block until it is done or late."""
        try:
            return self._start().result(self.timeout_s)
        except TimeoutError:
            return self._late()

    async def arun(self) -> _Result:
        """As `run`, leaving the event loop free."""
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._start()), self.timeout_s)
        except TimeoutError:
            return self._late()

    def _start(self) -> Future[_Result]:
        future: Future[_Result] = Future()
        future.set_running_or_notify_cancel()
        _running.add(future)
        future.add_done_callback(_running.discard)
        # A pool's threads would keep the process alive for as long as a vault hangs.
        threading.Thread(target=lambda: future.set_result(self._caught()), daemon=True).start()
        return future

    def _caught(self) -> _Result:
        try:
            return self.work()
        except Exception as error:  # noqa: BLE001 - memory never breaks a run
            return self._failed(failures.describe(error))

    def _late(self) -> _Result:
        return self._failed(f"It took more than {self.timeout_s:g} s.")

    def _failed(self, cause: str) -> _Result:
        log.warning("Memory went without %s: %s", self.part, cause)
        failures.record(self.part, cause)
        return self.fallback


@atexit.register
def _let_late_work_finish() -> None:
    wait(_running.copy(), _EXIT_WAIT_S)
