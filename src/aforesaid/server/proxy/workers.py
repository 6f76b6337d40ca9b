"""The threads in which the proxy's memory work runs, while the event loop carries the streams."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio

_PROMPT_THREADS = 100  # More than may wait for a recall, so that the others are shed at once.
_THREADS = 4  # For captures. More would only wait for the vault's lock.

_Result = TypeVar("_Result")


class Workers:
    """One vault's threads, so that its lock holds up no other, and its captures no prompt."""

    def __init__(self) -> None:
        self._prompts = ThreadPoolExecutor(_PROMPT_THREADS, "proxy-prompt")
        self._captures = ThreadPoolExecutor(_THREADS, "proxy-capture")

    async def close(self) -> None:
        """Wait for the work that was late."""
        for pool in (self._prompts, self._captures):
            await asyncio.to_thread(pool.shutdown)

    async def run(self, work: Callable[[], _Result], timeout_s: float, *, stores: bool) -> _Result:
        """Raises `TimeoutError` when work is late. It is done all the same, client or no client."""
        pool = self._captures if stores else self._prompts
        with anyio.fail_after(timeout_s, shield=True):
            return await asyncio.shield(asyncio.wrap_future(pool.submit(work)))
