"""Documents: memories that are stored and read by a key."""

import builtins
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import documents
from aforesaid.engine.lifecycle.changes import Labels
from aforesaid.store import memories
from aforesaid.values import checks
from aforesaid.values.memory import ORIGINS, Memory, Origin


class Documents:
    """`vault.documents`. A key is unique within one user and one project, or no project.

    A document is a memory like any other: search, retire or forget it by its id.
    """

    def __init__(self, core: Core) -> None:
        self._core = core

    def put(
        self,
        key: str,
        text: str,
        *,
        origin: Origin = "model",
        expires_at: datetime | None = None,
        user: str | None = None,
        project: str | None = None,
        source: str | None = None,
        agent: str | None = None,
        author: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        shared: bool = False,
    ) -> Memory:
        """Create a document or give it a new version. One that holds a secret is refused.

        Args:
            key: The document's name, such as a path.
            text: Its whole text.
            origin: Who wrote it: "person", "model" or "machine".
            expires_at: When it stops being recalled.
            user: The end user to act for. None is the vault's owner.
            project: The project that holds the key. None means no project, not any.
            source: The tool that it came from, such as "claude-code".
            agent: The agent that took part.
            author: The member of a team whom it came from.
            metadata: Your own JSON values, to filter by later.
            shared: Put it in the shared partition, where `list(shared=True)` finds it.
        """
        return documents.put(
            self._core,
            key,
            text,
            Labels(user, project, None, source, agent, author),
            origin=checks.choice(origin, "origin", ORIGINS),
            expires_at=expires_at,
            metadata=metadata,
            shared=shared,
        )

    def get(
        self, key: str, *, user: str | None = None, project: str | None = None
    ) -> Memory | None:
        """The document at a key, or None.

        Args:
            key: The document's name, such as a path.
            user: The end user to act for. None is the vault's owner.
            project: The project that holds the key. None means no project, not any.
        """
        with self._core.database.read() as tx:
            scope = documents.key_scope(self._core, tx, user, project)
            row = memories.by_key(tx, scope, checks.required_label(key, "key"))
        return self._core.given(user, [row.memory])[0] if row else None

    def list(
        self,
        prefix: str = "",
        *,
        limit: int = 1000,
        offset: int = 0,
        user: str | None = None,
        project: str | None = None,
    ) -> builtins.list[Memory]:
        """The documents whose key starts with `prefix`, in the order of their keys.

        Args:
            prefix: The start of the keys; by default every key.
            limit: The most results to return.
            offset: How many to skip, for paging.
            user: The end user to act for. None is the vault's owner.
            project: The project that holds the key. None means no project, not any.
        """
        prefix = checks.text(prefix, "prefix")
        with self._core.database.read() as tx:
            scope = documents.key_scope(self._core, tx, user, project)
            rows = memories.under_key(tx, scope, prefix, *checks.page(limit, offset))
        return self._core.given(user, [row.memory for row in rows])

    def move(
        self, key: str, to: str, *, user: str | None = None, project: str | None = None
    ) -> Memory:
        """Give a document a key that is free.

        Args:
            key: The document's name, such as a path.
            to: Its new key.
            user: The end user to act for. None is the vault's owner.
            project: The project that holds the key. None means no project, not any.
        """
        return documents.move(self._core, key, to, user, project)
