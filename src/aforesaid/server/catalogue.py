"""Which vaults a server has, where each is kept, and which keys open them."""

import hashlib
import logging
import re
import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from typing import get_args

from aforesaid.home.settings import Settings
from aforesaid.store import audit, keys
from aforesaid.store.database import Database
from aforesaid.store.keys import Key, NamedVault, Rights
from aforesaid.store.opening import open_database
from aforesaid.values import checks, locations, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError, StorageError, UnavailableError

DEFAULT_VAULT = "default"
KEY_PREFIX = "mk_"

log = logging.getLogger("aforesaid.server")


class Catalogue:
    """With SQLite, a file in the home folder; with PostgreSQL, tables beside all the vaults."""

    def __init__(
        self,
        settings: Settings,
        location: str | None = None,
        clock: Callable[[], datetime] = moments.now,
    ) -> None:
        self._home, self._clock = settings.home, clock
        self._location = location or settings.location
        if locations.is_server(self._location):
            raise InvalidInputError(
                "The vault's location is another server. Serve, and manage keys, on that machine; "
                "or unset AFORESAID_VAULT to use this one."
            )
        self._shared = not locations.is_file(self._location)
        self.database = open_database(
            self._location if self._shared else str(self._home / "server.db")
        )

    def close(self) -> None:
        """Release the database."""
        self.database.close()

    def open_database(self, vault: str) -> Database:
        """Open a vault's storage, creating it if it is new."""
        if vault == DEFAULT_VAULT:
            return open_database(self._location)
        if self._shared:
            return open_database(self._location, vault=vault)
        # The digest keeps apart names that a file system would confuse, such as "Ann" and "ann".
        stem = re.sub(r"[^a-z0-9]+", "-", vault.lower())[:40].strip("-") or "vault"
        return open_database(str(self._home / "vaults" / f"{stem}-{digest(vault)[:16]}.db"))

    def create_vault(self, name: str) -> NamedVault:
        """Add a vault, or return the one of that name."""
        name = checks.required_label(name, "The vault's name")
        with self.database.write() as tx:
            return keys.add_vault(tx, name, self._clock())

    def vaults(self, *, limit: int = 100, offset: int = 0) -> list[NamedVault]:
        """The vaults, oldest first."""
        with self.database.read() as tx:
            return keys.vaults(tx, *checks.page(limit, offset))

    def create_key(
        self,
        *,
        vault: str = DEFAULT_VAULT,
        name: str | None = None,
        rights: Rights = "full",
        user: str | None = None,
        author: str | None = None,
        expires_at: datetime | None = None,
        may_share: bool = False,
        by: Key | None = None,
    ) -> tuple[str, Key]:
        """Make a key, and its vault if that is new. The secret returned is kept nowhere."""
        key = Key(
            id=secrets.token_hex(6),
            vault=checks.required_label(vault, "The vault's name"),
            name=checks.label(name, "name"),
            rights=checks.choice(rights, "rights", get_args(Rights)),
            user=checks.label(user, "user"),
            author=checks.label(author, "author"),
            created_at=self._clock(),
            may_share=may_share,
        )
        if may_share and key.rights == "read":
            raise InvalidInputError("A read-only key cannot share. It sees what is shared.")
        if key.rights == "admin" and key.user is not None:
            raise InvalidInputError(
                "An admin key can make any key, so it cannot be bound to a user."
            )
        if expires_at is not None:
            expires_at = moments.aware(expires_at, "expires_at")
            if expires_at <= key.created_at:
                raise InvalidInputError("The key would have expired already. Give a later time.")
            key = replace(key, expires_at=expires_at)
        secret = KEY_PREFIX + secrets.token_hex(24)
        with self.database.write() as tx:
            keys.add_vault(tx, key.vault, key.created_at)
            keys.add(tx, key, digest(secret))
        self._audit(key, "created", by)
        return secret, key

    def keys(self, *, vault: str | None = None, limit: int = 100, offset: int = 0) -> list[Key]:
        """One vault's keys or all, revoked ones included, oldest first."""
        with self.database.read() as tx:
            return keys.page(tx, checks.label(vault, "vault"), *checks.page(limit, offset))

    def find(self, secret: str) -> Key | None:
        """The key with this secret, whether or not it still works."""
        with self.database.read() as tx:
            return keys.by_digest(tx, digest(secret))

    def key(self, id: str) -> Key | None:
        """The key with this id, whether or not it still works."""
        with self.database.read() as tx:
            return keys.by_id(tx, checks.required_label(id, "id"))

    def revoke(self, id: str, *, by: Key | None = None) -> Key:
        """End a key, named by its id, for every server that shares this catalogue."""
        with self.database.write() as tx:
            keys.revoke(tx, checks.required_label(id, "id"), self._clock())
            if not (key := keys.by_id(tx, id)):
                raise NotFoundError("There is no such key. `aforesaid key list` shows their ids.")
        self._audit(key, "revoked", by)
        return key

    def _audit(self, key: Key, change: str, by: Key | None) -> None:
        """Log a key's change in its vault. The change stands even if that is out of order."""
        entry = audit.Entry(
            at=moments.to_micros(self._clock()),
            action="configured",
            surface=keys.SURFACE,
            actor=f"{f'key {by.id}' if by else 'the operator'} {change} key {key.id}",
            user_tag=keys.SURFACE,
            memory_ids=(),
        )
        try:
            with closing(self.open_database(key.vault)) as database, database.write() as tx:
                audit.append(tx, entry)
        except (StorageError, UnavailableError) as error:
            log.warning("The audit log lacks that %s: %s", entry.actor, error)


def digest(text: str) -> str:
    """The form in which a secret is kept. Ours are random, so a fast hash is enough."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
