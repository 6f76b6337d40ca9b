"""Which model a vault uses, and the change from one to another.

Vectors carry their model's code, and a search reads those of one model only. During a change the
previous model keeps answering until the new one has read everything.
"""

import zlib
from dataclasses import dataclass

from aforesaid.embed import Embedder, catalogue
from aforesaid.home.settings import Settings
from aforesaid.store import properties, vectors
from aforesaid.store.database import Transaction

_CHOSEN, _CURRENT, _CODE, _PREVIOUS = "model", "model_current", "model_code", "model_previous"
_ENGLISH_ONLY, _LEFTOVERS = "model_english_only", "model_leftovers"


@dataclass(frozen=True, slots=True, kw_only=True)
class Models:
    """The names of a vault's models."""

    wanted: str
    current: str | None
    """The one for which passages are queued; None until the first is embedded."""
    code: int | None
    previous: str | None
    """The one that is being replaced."""
    has_leftovers: bool
    """Whether a replaced model's vectors are still to be deleted."""
    english_only: bool
    """Whether the wanted one reads English alone, as far as is known without loading it."""

    @property
    def serving(self) -> str:
        """The one that searches use."""
        return self.previous or self.current or self.wanted

    @property
    def settled(self) -> bool:
        """Whether no change of model is due or under way."""
        is_changing = self.previous is not None or self.has_leftovers
        return not is_changing and self.current in (None, self.wanted)


def read(tx: Transaction, settings: Settings) -> Models:
    """A model chosen for the vault comes first, then a setting, then the one used so far."""
    stored = properties.some(tx, (_CHOSEN, _CURRENT, _CODE, _PREVIOUS, _ENGLISH_ONLY, _LEFTOVERS))
    current, code = stored.get(_CURRENT), stored.get(_CODE)
    configured = settings.model if settings.model != catalogue.DEFAULT else None
    wanted = stored.get(_CHOSEN) or configured or current or catalogue.DEFAULT
    published = catalogue.MODELS.get(wanted)
    return Models(
        wanted=wanted,
        current=current,
        code=int(code) if code else None,
        previous=stored.get(_PREVIOUS),
        has_leftovers=_LEFTOVERS in stored,
        english_only=published.english_only if published else stored.get(_ENGLISH_ONLY) == wanted,
    )


def code_of(embedder: Embedder) -> int:
    """The number that marks a model's vectors."""
    return zlib.crc32(embedder.identity.encode()) >> 1


def choose(tx: Transaction, name: str) -> None:
    """Make a model the vault's own, whatever any process's settings say."""
    properties.put(tx, _CHOSEN, name)


def adopt(tx: Transaction, models: Models, embedder: Embedder) -> None:
    """Queue for the wanted model all that it has not read."""
    code = code_of(embedder)
    if models.code not in (None, code):
        vectors.requeue(tx, code)
        properties.put(tx, _PREVIOUS, models.serving)
    properties.put(tx, _CURRENT, models.wanted)
    properties.put(tx, _CODE, str(code))
    properties.put(tx, _ENGLISH_ONLY, models.wanted if embedder.english_only else "")


def hand_over(tx: Transaction, previous: str) -> None:
    """Let the current model answer searches."""
    properties.remove(tx, _PREVIOUS, previous)
    properties.put(tx, _LEFTOVERS, "yes")


def drop_leftovers(tx: Transaction, models: Models, limit: int) -> bool:
    """Delete some of the vectors that no search reads any more, and say whether to go on."""
    if not models.has_leftovers or models.previous is not None or models.code is None:
        return False
    if vectors.drop_others(tx, models.code, limit):
        return True
    properties.remove(tx, _LEFTOVERS, "yes")
    return False
