"""The documents of one user and project, for the adapters that store by key."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from aforesaid.api.vault import Vault
from aforesaid.values.memory import Memory

_PAGE = 500  # Most folders then take one request to a server.


@dataclass(frozen=True, slots=True)
class ScopedDocuments:
    """`vault.documents`, with its scope filled in."""

    vault: Vault
    source: str
    user: str | None
    project: str | None

    @property
    def scope(self) -> dict[str, Any]:
        """The arguments that keep any call of the vault in this scope."""
        return {"user": self.user, "project": self.project}

    def get(self, key: str) -> Memory | None:
        """The document at a key."""
        return self.vault.documents.get(key, **self.scope)

    def put(self, key: str, text: str, **fields: Any) -> None:
        """Create a document or give it a new version."""
        self.vault.documents.put(key, text, source=self.source, **self.scope, **fields)

    def under(self, prefix: str, *, page: int = _PAGE) -> Iterator[Memory]:
        """The documents whose keys start this way, in their order, read as they are needed."""
        for offset in count(0, page):
            found = self.vault.documents.list(prefix, limit=page, offset=offset, **self.scope)
            yield from found
            if len(found) < page:
                return
