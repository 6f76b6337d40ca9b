"""What recall needs from an embedding model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from aforesaid.values.errors import UnavailableError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Told a file's name, the bytes fetched so far, and its size if that is known."""


class RefusedTextError(UnavailableError):
    """The model works, but will not read one of these texts."""


class BusyError(UnavailableError):
    """The model has said when to ask again."""

    def __init__(self, message: str, retry_after_s: float) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


@dataclass(frozen=True, slots=True)
class Embedding:
    """A text's unit vector and, from a model that runs here, one for each of its tokens."""

    vector: Floats
    tokens: "Floats | None" = None
    words: Sequence[str] = ()
    """For each token, the word that it is part of."""
    emphasis: Sequence[float] = ()
    """For each token, the length that its vector had. A model makes the telling ones longer."""


class Gain(NamedTuple):
    """What a model's similarities are multiplied by, to compare with the default model's."""

    vector: float = 1.0
    tokens: float = 1.0


class Embedder(Protocol):
    """A loaded model, safe to share between threads."""

    identity: str
    """Equal for two embedders only if their vectors can be compared."""
    english_only: bool
    is_remote: bool
    gain: Gain

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """One embedding for each text. Raises `UnavailableError` if the model is out of reach."""
