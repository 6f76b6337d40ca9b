"""The version of all that is derived from a vault's text, and how far a rebuild has got."""

import time
import zlib
from functools import cache
from typing import NamedTuple

import Stemmer

from aforesaid.engine.index import analyser
from aforesaid.store import memories, properties, vectors
from aforesaid.store.database import Transaction

INDEX = 2
"""Raise it with any change to the analyser, passages, traits or the keys of traces.

Every vault then works them out again, and embeds only the passages that are cut differently.
"""
VECTORS = 1
"""Raise it with any change to what is embedded, stop words included.

Every passage is then embedded again, and its old vector serves until that is done. So a new stored
form, which cannot be read beside the old, needs a new `models.code_of` as well.
"""

# The stemmer library has changed its stems while reporting the same version, so it is also tried.
_SAMPLE = """
    interval internal international organization organism university universal emergency lateral
    pasted paste geologist added adding evening vying dying skis generously communication arsenal
    exceedingly proceeding relational conditional happiness agreed hopping running ponies sensibly
    ёлками важнейшие читавшись ανθρώπων γραφόμαστε المكتبات يكتبون लड़कियाँ किताबों மரங்கள் வந்தார்கள்
"""
_PROPERTY = "index_version"
_STARTED_AT = time.time()


class State(NamedTuple):
    """What a vault records. One from before there were versions records nothing."""

    version: str = "0/1/"
    since: float = 0.0
    """When it took that version, by the system's clock."""
    rebuilt_to: int | None = None
    """The `seq` up to which its memories have that version; None once all have."""

    def __str__(self) -> str:
        return " ".join(str(part) for part in self if part is not None)

    @property
    def is_ours(self) -> bool:
        return self.version == current()

    @property
    def is_left_to_another(self) -> bool:
        """Of processes that differ, the one started last decides, or they would never stop."""
        return not self.is_ours and _STARTED_AT < self.since <= time.time()

    @property
    def needs_rebuild(self) -> bool:
        """Whether this process has any rebuilding to do."""
        return self.rebuilt_to is not None if self.is_ours else not self.is_left_to_another


def current() -> str:
    """The version of what this process derives."""
    return f"{INDEX}/{VECTORS}/{_stemmer()}"


def read(tx: Transaction) -> State:
    """The vault's state."""
    if (stored := properties.get(tx, _PROPERTY)) is None:
        return State()
    version, since, *rest = stored.split()
    return State(version, float(since), int(rest[0]) if rest else None)


def adopt(tx: Transaction) -> State:
    """Give the vault this process's version, and begin the rebuild."""
    if read(tx).version.split("/")[1] != str(VECTORS):
        vectors.enqueue_all(tx)
    state = State(current(), time.time(), 0 if memories.any_at_all(tx) else None)
    properties.put(tx, _PROPERTY, str(state))
    return state


def count_outdated(tx: Transaction) -> int:
    """How many memories a rebuild has yet to reach."""
    state = read(tx)
    return memories.count_after(tx, state.rebuilt_to or 0) if state.needs_rebuild else 0


def advance(tx: Transaction, state: State, rebuilt_to: int | None) -> None:
    """Move a rebuild's position, unless another process has changed the state meanwhile."""
    properties.swap(tx, _PROPERTY, str(state), str(state._replace(rebuilt_to=rebuilt_to)))


def note_indexed(tx: Transaction, first_seq: int) -> None:
    """If the vault has another version than ours, leave these memories for its rebuild."""
    state = read(tx)
    is_passed = state.rebuilt_to is None or first_seq <= state.rebuilt_to
    if state.since and not state.is_ours and is_passed:
        advance(tx, state, first_seq - 1)


@cache
def _stemmer() -> str:
    return f"{Stemmer.version()}-{zlib.crc32(' '.join(analyser.terms(_SAMPLE)).encode()):x}"
