"""Recalls take turns, and a prompt that would wait too long goes on at once without memory."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aforesaid.values.memory import Recall

OVERLOADED = "The server is overloaded, so this prompt goes on without memory."
_TURNS = 2
"""Recalls at once. More finish no sooner, and take the interpreter's lock from open streams."""
_TURN_S = 0.1
"""Past this a recall is waiting for a database or a model, so the next need not wait for it."""
_PATIENCE = 1 / 6  # Of `recall_timeout_s`: half a second, which few notice ahead of a model.
_LATE = 1 / 48  # Of the same: 60 ms, many times what reading a request takes on an idle server.
_BURST = 8  # So many may always wait, whatever one slow recall has done to the estimate.
_SMOOTHING = 0.1  # The pace follows the last ten recalls or so.


class Load:
    """The recalls of one process, over all its vaults."""

    def __init__(self, timeout_s: float) -> None:
        self.observers: list[Callable[[str, int, float], None]] = []
        """Told of each recall's outcome, tokens and seconds."""
        self._patience_s = timeout_s * _PATIENCE
        self._late_s = timeout_s * _LATE
        self._changed = threading.Condition()
        self._pending: Counter[str] = Counter()
        self._running: list[float] = []
        self._pace_s = 0.03
        """The time from one recall's end to the next, while there are some to do."""
        self._paced_at = 0.0

    def recall(self, vault: str, work: Callable[[], Recall]) -> Recall:
        """What `work` gives in its turn, or at once an empty recall that says why."""
        began, outcome = time.monotonic(), "failed"
        result = Recall(text="", hits=[], tokens=0, gate=OVERLOADED, degraded=OVERLOADED)
        try:
            if self._admit(vault):
                with self._turn(vault):
                    result = work()
                outcome = "injected" if result.text else "none"
            else:
                outcome = "shed"
            return result
        finally:
            for observe in self.observers:
                observe(outcome, result.tokens, time.monotonic() - began)

    def sheds_late(self, vault: str, began: float) -> bool:
        """Whether to shed a prompt whose few steps ahead of recall were slow, in a busy vault.

        The processor is then full, and the queue that matters is ahead of this one.
        """
        waited_s = time.monotonic() - began
        with self._changed:
            is_shed = bool(self._pending[vault]) and waited_s > self._late_s
        for observe in self.observers if is_shed else ():
            observe("shed", 0, waited_s)
        return is_shed

    def _admit(self, vault: str) -> bool:
        with self._changed:
            if not (ahead := self._pending.total()):
                self._paced_at = time.monotonic()
            # A vault that asks little gets twice the room, so that another's flood spares it.
            room = max(_BURST, self._patience_s / self._pace_s)
            if ahead >= room * (2 if self._pending[vault] < _TURNS else 1):
                return False
            self._pending[vault] += 1
            return True

    @contextmanager
    def _turn(self, vault: str) -> Iterator[None]:
        with self._changed:
            while sum(time.monotonic() - at < _TURN_S for at in self._running) >= _TURNS:
                self._changed.wait(_TURN_S)
            self._running.append(started := time.monotonic())
        try:
            yield
        finally:
            with self._changed:
                now = time.monotonic()
                self._pace_s += _SMOOTHING * (now - self._paced_at - self._pace_s)
                self._paced_at = now
                self._running.remove(started)
                self._pending -= Counter([vault])
                self._changed.notify()
