"""Load each model once a process, when it is first needed."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from aforesaid.embed import catalogue
from aforesaid.embed.embedder import BusyError, Embedder, Progress, RefusedTextError
from aforesaid.home.settings import Settings
from aforesaid.values.errors import InvalidInputError, UnavailableError

RETRY_AFTER_S = 30.0
"""How long a model that failed is left alone, so that every prompt does not wait for it."""
_EXIT_PATIENCE_S = 10  # Enough to load a model from disk, and no wait for a download.


@dataclass(slots=True)
class _Slot:
    embedder: Embedder | None = None
    failure: str | None = None
    retry_at: float = 0.0
    loading: threading.Lock = field(default_factory=threading.Lock)

    def fail(self, error: Exception) -> None:
        pause_s = error.retry_after_s if isinstance(error, BusyError) else RETRY_AFTER_S
        self.failure, self.retry_at = str(error), time.monotonic() + pause_s

    def check(self) -> None:
        if self.failure and time.monotonic() < self.retry_at:
            raise UnavailableError(self.failure)


_slots: dict[str, _Slot] = {}


class Embedders:
    """The models of this process, as one set of settings may use them. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def load(self, name: str | None = None, *, progress: Progress | None = None) -> Embedder:
        """A model, by default the one in the settings, downloaded and loaded now if need be.

        Raises `UnavailableError` with the reason if it cannot be had.
        """
        name = name or self._settings.model
        self._slot(name).failure = None
        return self._load(name, progress, patient=True)

    @contextmanager
    def using(self, name: str, *, wait: bool) -> Iterator[Embedder]:
        """A model for the length of a block. A failure within is remembered for a while.

        Without `wait`, a model that is not loaded yet starts loading in a thread, and is
        unavailable until then.
        """
        if self._settings.embedding == "off":
            raise UnavailableError("Embedding is switched off in this process.")
        slot = self._slot(name)
        slot.check()
        if slot.embedder is None and not wait:
            if not slot.loading.locked():
                with suppress(RuntimeError):  # The interpreter is shutting down.
                    threading.Thread(target=self._load_quietly, args=(name,), daemon=True).start()
            raise UnavailableError(slot.failure or "The embedding model is still loading.")
        embedder = slot.embedder or self._load(name, None, self._settings.embedding != "inline")
        try:
            yield embedder
        except RefusedTextError:
            raise
        except UnavailableError as error:
            slot.fail(error)
            raise
        slot.failure = None

    def problem(self, name: str) -> str | None:
        """Why a model was last out of reach, without trying it again."""
        return self._slot(name).failure

    def _slot(self, name: str) -> _Slot:
        return _slots.get(name) or _slots.setdefault(name, _Slot())

    def _load_quietly(self, name: str) -> None:
        with suppress(UnavailableError):  # The slot keeps the reason for the next caller.
            self._load(name, None, patient=True)

    def _load(self, name: str, progress: Progress | None, patient: bool) -> Embedder:
        slot = self._slot(name)
        with slot.loading:
            if slot.embedder is None:
                slot.check()
                try:
                    slot.embedder, slot.failure = self._open(name, progress, patient), None
                except (UnavailableError, InvalidInputError) as error:
                    slot.fail(error)
                    raise UnavailableError(str(error)) from error
            return slot.embedder

    def _open(self, name: str, progress: Progress | None, patient: bool) -> Embedder:
        name = catalogue.resolve(name)
        if catalogue.is_endpoint(name):
            from aforesaid.embed.calibration import Calibrated
            from aforesaid.embed.endpoint import EndpointEmbedder

            return Calibrated(EndpointEmbedder(name, self._settings.embedding_key, patient=patient))
        if published := catalogue.MODELS.get(name):
            return _open_published(published, progress)
        return _open_folder(Path(name), None)


def _open_published(model: catalogue.Published, progress: Progress | None) -> Embedder:
    from aforesaid.embed.download import discard_damaged, fetch

    folder = fetch(model, progress)
    try:
        return _open_folder(folder, model.pooling)
    except UnavailableError:
        with suppress(OSError):  # A cache may be read-only.
            if discard_damaged(model, folder):
                return _open_folder(fetch(model, progress), model.pooling)
        raise


def _open_folder(folder: Path, pooling: str | None) -> Embedder:
    # A daemon thread that is inside ONNX Runtime when the interpreter ends aborts the process.
    loaded = threading.Event()
    atexit.register(loaded.wait, _EXIT_PATIENCE_S)
    try:
        from aforesaid.embed.calibration import Calibrated
        from aforesaid.embed.local import LocalEmbedder

        model = LocalEmbedder(folder, pooling=pooling)
        return model if model.identity == catalogue.DEFAULT_IDENTITY else Calibrated(model)
    finally:
        loaded.set()
        atexit.unregister(loaded.wait)
