"""Work that may fail or be late without stopping whoever asked for it."""

import asyncio
import atexit
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from aforesaid.values.errors import UnavailableError

_EXIT_WAIT_S = 10  # Enough for a slow capture to end, while a hung vault cannot keep a process.
_Result = TypeVar("_Result")
_running: set[Future[Any]] = set()

Runner: TypeAlias = Callable[[Callable[[], _Result], float], Awaitable[_Result]]
"""Runs work in a thread, and raises `TimeoutError` after some seconds."""


class LateError(UnavailableError):
    """What `Attempt.report` is given for work that missed its deadline."""


@dataclass(frozen=True, slots=True)
class Attempt(Generic[_Result]):
    """Gives the result of `work`, or else passes the cause to `report` and gives `fallback`.

    Late work that has begun still runs to its end, and the process waits a little for it at exit.
    """

    work: Callable[[], _Result]
    fallback: _Result
    timeout_s: float
    report: Callable[[Exception], object]

    def run(self, pool: Executor | None = None) -> _Result:
        """Block until it is done or late. It runs in `pool`, or else in a thread of its own."""
        future = pool.submit(self._caught) if pool else _start(self._caught)
        try:
            return future.result(self.timeout_s)
        except TimeoutError:
            future.cancel()
            return self._late()

    async def arun(self, runner: Runner[_Result] | None = None) -> _Result:
        """As `run`, leaving the event loop free."""
        try:
            if runner:
                return await runner(self._caught, self.timeout_s)
            return await asyncio.wait_for(asyncio.wrap_future(_start(self._caught)), self.timeout_s)
        except TimeoutError:
            return self._late()

    def _caught(self) -> _Result:
        try:
            return self.work()
        except Exception as error:  # noqa: BLE001 - Memory never breaks its host.
            self.report(error)
            return self.fallback

    def _late(self) -> _Result:
        self.report(LateError(f"It took more than {self.timeout_s:g} s."))
        return self.fallback


def _start(work: Callable[[], _Result]) -> Future[_Result]:
    future: Future[_Result] = Future()
    future.set_running_or_notify_cancel()
    _running.add(future)
    future.add_done_callback(_running.discard)
    # A pool's threads would keep the process alive for as long as a vault hangs.
    threading.Thread(target=lambda: future.set_result(work()), daemon=True).start()
    return future


@atexit.register
def _let_late_work_finish() -> None:
    wait(_running.copy(), _EXIT_WAIT_S)
