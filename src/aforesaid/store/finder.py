"""The two searches that each database does in its own way."""

from collections.abc import Collection, Mapping
from typing import Protocol

from aforesaid.store.database import Transaction
from aforesaid.store.passages import Passage
from aforesaid.store.scope import Scope


class Finder(Protocol):
    """Finds passages by term and by vector. The scope applies inside each search.

    The shared tables hold the data. The other methods tell a finder of changes to them, in the
    same transaction, in case it keeps an index of its own.
    """

    def by_terms(
        self, tx: Transaction, scope: Scope, weights: Mapping[int, float], limit: int
    ) -> list[Passage]:
        """Passages, by the summed weight of the terms that they hold; newer first in a tie."""

    def by_vector(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[Passage]:
        """The passages that are nearest by angle, roughly in order."""

    def add_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        """These passages were just inserted, with these distinct terms."""

    def remove_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        """These passages are about to be deleted."""

    def add_vectors(
        self, tx: Transaction, partition: int, model: int, vectors: Mapping[int, bytes]
    ) -> None:
        """These passages just got vectors, of one signed byte a dimension."""

    def clear(self, tx: Transaction) -> None:
        """Every passage of the vault is about to be deleted."""
