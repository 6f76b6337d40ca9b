"""How far a vault's index has got."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class IndexStatus:
    """The vault's embedding model, and how much of the vault it has read."""

    model: str
    passages: int
    embedded: int
    """The passages that no longer wait for the model. The others are found by keywords."""
    degraded: str | None
    """Why the model is out of reach, if it is known to be."""
    english_only: bool
    suggestion: str | None
    """What would improve recall in this vault, as a sentence."""
    outdated: int = 0
    """The memories that another version indexed, and that the background has yet to index anew."""
