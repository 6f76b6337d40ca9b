"""A limit on how often each caller may call."""

import mmap
import time
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

from aforesaid.api.remote.codes import RateLimitError

_SLOTS = 1 << 18  # 2 MiB. A caller has two, so next to none shares both with a busy one.
_ROUNDING_S = 1e-6


class RateLimit:
    """A token bucket for each caller, which holds a minute's worth and refills evenly.

    A bucket is kept as the time at which it is full again. Processes that are given the same
    `folder` share theirs. They take no lock, which one could die holding, so a request that
    coincides with another to the microsecond may go uncounted.
    """

    def __init__(
        self,
        per_minute: int,
        whose: str,
        clock: Callable[[], float] = time.monotonic,
        folder: Path | None = None,
    ) -> None:
        self._per_minute, self._whose, self._clock = per_minute, whose, clock
        if folder is None:
            memory = mmap.mmap(-1, 8 * _SLOTS)
        else:
            with (folder / f"{whose}.rates").open("a+b") as file:
                file.truncate(8 * _SLOTS)
                memory = mmap.mmap(file.fileno(), 0)
        self._full_at = memoryview(memory).cast("d")

    def spend(self, caller: str) -> None:
        """Count one request, or raise `RateLimitError`."""
        digest = int.from_bytes(blake2b(ascii(caller).encode(), digest_size=8).digest())
        slots, now = (digest % _SLOTS, digest // _SLOTS % _SLOTS), self._clock()
        full_at = max(now, min(self._full_at[slot] for slot in slots)) + 60 / self._per_minute
        if full_at > now + 60 + _ROUNDING_S:
            raise RateLimitError(
                f"This {self._whose} is past the limit of {self._per_minute:,} requests a minute. "
                "Wait a moment and try again."
            )
        for slot in slots:
            self._full_at[slot] = max(self._full_at[slot], full_at)
