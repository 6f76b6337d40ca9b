"""The server's side of a hook: recall and capture, each within its share of the hook's deadline."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from aforesaid.agents.hook import notices
from aforesaid.agents.hook.call import Call, Envelope
from aforesaid.api import opening
from aforesaid.api.deadline import Attempt, LateError
from aforesaid.api.vault import Vault
from aforesaid.engine.cleaning.text import clean
from aforesaid.home import failures
from aforesaid.home.projects import Project
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Entry, Spool
from aforesaid.values import locations
from aforesaid.values.errors import (
    AccessDeniedError,
    AforesaidError,
    InvalidInputError,
    UnavailableError,
)
from aforesaid.values.memory import Recall

_RECALL_SHARE = 0.6  # Leaves time to store the prompt afterwards.
_CAPTURE_SHARE = 0.7  # Both count from the start of the call. The hook hangs up at 0.8.
_RETRY_AFTER_S = 15.0  # So that a vault that is down slows one prompt, and not each.
_TOO_SLOW = "The vault was too slow, so a prompt had no memory."


def open_for_serving(settings: Settings) -> Vault:
    """Open a vault such that no write waits for the model."""
    is_off = settings.embedding == "off"
    return opening.open(settings=settings if is_off else replace(settings, embedding="background"))


class Calls:
    """Answers hooks, from the default vault or from whichever their environment names."""

    def __init__(self, settings: Settings, vault: Vault) -> None:
        lane = _Lane(settings, vault.through("hook"))
        self._lanes = {lane.spool.folder: lane}

    def answer(self, packed: bytes) -> bytes | None:
        """The reply to a packed call. On return its turn is durable, or a failure is recorded.

        None means that this process is at fault, and the hook had better do the work itself.
        """
        started = time.monotonic()
        envelope = Envelope.unpack(packed)
        try:
            if (call := Call.of(envelope)) is None:
                return b""
            lane = self._lane(call.settings)
            entry, recall = call.entry(), None
            if call.wants_memory:
                recall = lane.recall(call, due=started + envelope.deadline_s * _RECALL_SHARE)
            if entry:
                lane.keep(entry, due=started + envelope.deadline_s * _CAPTURE_SHARE)
            return call.reply(recall)
        except Exception as error:  # noqa: BLE001 - No fault of ours may cost the user a prompt.
            failures.record(f"hook {envelope.host_name}", error)
            is_ours = not isinstance(error, AforesaidError)
            return None if is_ours else notices.failure_reply(envelope.host_name)

    def drain(self) -> None:
        """Have what is spooled stored, without waiting for that."""
        for lane in list(self._lanes.values()):
            lane.drain()

    def close(self) -> None:
        """Finish the captures under way, and let go of the vaults."""
        for lane in self._lanes.values():
            lane.close()

    def _lane(self, settings: Settings) -> "_Lane":
        name = Spool(settings).folder
        return self._lanes.get(name) or self._lanes.setdefault(name, _Lane(settings))


class _Lane:
    """The way to one vault. Writes go in order, and to the spool while it is slow or away."""

    def __init__(self, settings: Settings, vault: Vault | None = None) -> None:
        self.spool = Spool(settings)
        self._settings = settings
        self._is_distant = not locations.is_file(settings.location)
        self._vault = vault
        self._opening = threading.Lock()
        self._readers = ThreadPoolExecutor(8, "hook-recall")
        self._writer = ThreadPoolExecutor(1, "hook-capture")
        self._draining: Future[bool] | None = None
        self._adopted: set[tuple[str | None, Project]] = set()
        self._retry_at = 0.0
        self._is_refused = False

    def recall(self, call: Call, *, due: float) -> Recall | None:
        """The call's block, or None if it cannot be had in time."""
        if self._is_distant and self._is_resting() and not self._is_refused:
            return None

        def report(error: Exception) -> None:
            is_late = isinstance(error, LateError)
            failures.record(call.part, _TOO_SLOW if is_late else error)
            if isinstance(error, UnavailableError) and self._is_distant:
                self._rest()

        work = partial(self._recall, call, due)
        return Attempt(work, None, due - time.monotonic(), report).run(self._readers)

    def keep(self, entry: Entry, *, due: float) -> None:
        """Make an entry durable by a given time: in the vault, or else in the spool."""
        store = Attempt(partial(self._store, entry), False, due - time.monotonic(), lambda _: None)
        if (self._is_distant and self._is_resting()) or not store.run(self._writer):
            self.spool.add(entry, clean)

    def drain(self) -> None:
        is_free = self._draining is None or self._draining.done()
        if is_free and not self._is_resting() and self.spool.waiting():
            self._draining = self._writer.submit(self._store, None)

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._writer.shutdown()
        if self._vault:
            self._vault.close()

    def _recall(self, call: Call, due: float) -> Recall | None:
        vault, turn = self._open(), call.event.turn
        if (turn.user, call.project) not in self._adopted:
            call.adopt_former_project(vault)
            self._adopted.add((turn.user, call.project))
        recall = call.recall(vault)
        if recall and recall.text and time.monotonic() > due:
            # The model never saw this block, so the vault must not count it as given.
            vault.mark_compacted(turn.session, user=turn.user)
        return recall

    def _store(self, entry: Entry | None) -> bool:
        """Store what is spooled, and then an entry. False if that should be tried again."""
        try:
            vault = self._open()
            self.spool.drain(vault)
        except Exception as error:  # noqa: BLE001 - What is spooled stays so.
            return self._fail("spool", error)
        try:
            if entry:
                entry.store(vault)
        except InvalidInputError as error:
            failures.record("capture", error)
        except Exception as error:  # noqa: BLE001 - The caller spools the entry.
            return self._fail("capture", error)
        return True

    def _open(self) -> Vault:
        with self._opening:
            if self._vault is None:
                self._vault = open_for_serving(self._settings).through("hook")
            return self._vault

    def _fail(self, part: str, error: Exception) -> bool:
        failures.record(part, error)
        self._rest(is_refused=isinstance(error, AccessDeniedError))
        return False

    def _rest(self, *, is_refused: bool = False) -> None:
        """Leave the vault alone for a while. A key that may not write may still recall."""
        self._is_refused = is_refused
        self._retry_at = time.monotonic() + _RETRY_AFTER_S

    def _is_resting(self) -> bool:
        return time.monotonic() < self._retry_at
