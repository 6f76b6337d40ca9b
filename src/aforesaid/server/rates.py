"""A limit on how often each caller may call."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from aforesaid.api.remote.codes import RateLimitError

_MAX_CALLERS = 50_000  # Bounds memory to a few megabytes when addresses keep changing.


class RateLimit:
    """A token bucket for each caller, which holds a minute's worth and refills evenly."""

    def __init__(
        self, per_minute: int, whose: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_minute, self._whose, self._clock = per_minute, whose, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, caller: str) -> None:
        """Count one request, or raise `RateLimitError`."""
        with self._lock:
            now = self._clock()
            left, then = self._buckets.pop(caller, (self._per_minute, now))
            left = min(self._per_minute, left + (now - then) * self._per_minute / 60)
            self._buckets[caller] = (left - 1 if left >= 1 else left, now)
            if len(self._buckets) > _MAX_CALLERS:
                self._buckets.popitem(last=False)
        if left < 1:
            raise RateLimitError(
                f"This {self._whose} is past the limit of {self._per_minute:,} requests a minute. "
                "Wait a moment and try again."
            )
