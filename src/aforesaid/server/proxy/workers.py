"""The threads in which the proxy's memory work runs, while the event loop carries the streams."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio

_THREADS = 40  # As many as Starlette has for the other routes.
_TURNS = 2
"""Recalls at once. More finish no sooner, and take the interpreter's lock from open streams."""
_TURN_S = 0.25
"""Past this a recall is waiting for a database or a model, so the next need not wait for it."""

_Result = TypeVar("_Result")


class Workers:
    """Both methods raise `TimeoutError` when work is late, and wait even if the client has left."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "proxy")
        self._turns = anyio.Semaphore(_TURNS)

    async def close(self) -> None:
        """Wait for the work that was late."""
        await asyncio.to_thread(self._pool.shutdown)

    async def run(self, work: Callable[[], _Result], timeout_s: float) -> _Result:
        """Do work that must happen, however late."""
        with anyio.fail_after(timeout_s, shield=True):
            return await asyncio.shield(asyncio.wrap_future(self._pool.submit(work)))

    async def run_in_turn(self, work: Callable[[], _Result], timeout_s: float) -> _Result:
        """Do work that keeps a processor busy, unless its turn comes too late for it to finish."""
        with anyio.fail_after(timeout_s, shield=True):
            with anyio.fail_after(max(timeout_s - _TURN_S, timeout_s / 2)):
                await self._turns.acquire()
            try:
                running = asyncio.wrap_future(self._pool.submit(work))
                await asyncio.wait([running], timeout=_TURN_S)
            finally:
                self._turns.release()
            return await running
