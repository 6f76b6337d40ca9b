"""Vaults and keys over HTTP, for an admin key."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Query

from aforesaid.api.remote.operations import PREFIX
from aforesaid.server.frame import Server
from aforesaid.server.routing import Caller, Strict, keyed_router, needs
from aforesaid.store.keys import Key, NamedVault, Rights


class NewVault(Strict):
    """A vault to create."""

    name: str


class NewKey(Strict):
    """A key to create."""

    vault: str | None = None
    name: str | None = None
    rights: Rights = "full"
    user: str | None = None
    author: str | None = None
    expires_at: datetime | None = None
    may_share: bool = False


class Page(Strict):
    """Which part of a listing to give."""

    limit: int = 100
    offset: int = 0

    def following(self, found: int) -> int | None:
        """The offset of the next page, unless this one is known to be the last."""
        return self.offset + found if found and found == self.limit else None


class KeyQuery(Page):
    """Whose keys to list."""

    vault: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CreatedKey(Key):
    """A key with its secret, which is never shown again."""

    key: str


@dataclass(frozen=True, slots=True)
class VaultPage:
    """A page of vaults."""

    items: list[NamedVault]
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class KeyPage:
    """A page of keys."""

    items: list[Key]
    next_offset: int | None


def install(server: Server) -> None:
    """Add the routes."""
    router = keyed_router(server, "api", "Keys")
    catalogue, admin = server.gate.catalogue, needs("admin")

    @router.post("/vaults", status_code=201, openapi_extra=admin)
    def create_vault(body: NewVault) -> NamedVault:
        """Add a vault, or return the one of that name."""
        return catalogue.create_vault(body.name)

    @router.get("/vaults", openapi_extra=admin)
    def list_vaults(page: Annotated[Page, Query()]) -> VaultPage:
        """The server's vaults, oldest first."""
        found = catalogue.vaults(**page.model_dump())
        return VaultPage(found, page.following(len(found)))

    @router.post("/keys", status_code=201, openapi_extra=admin)
    def create_key(body: NewKey, caller: Caller) -> CreatedKey:
        """Make a key for the caller's vault or the one named, which is created if it is new."""
        vault = caller.key.vault if body.vault is None else body.vault
        secret, key = catalogue.create_key(
            vault=vault, by=caller.key, **body.model_dump(exclude={"vault"})
        )
        return CreatedKey(**asdict(key), key=secret)

    @router.get("/keys", openapi_extra=admin)
    def list_keys(query: Annotated[KeyQuery, Query()]) -> KeyPage:
        """One vault's keys or all, revoked ones included, oldest first."""
        found = catalogue.keys(**query.model_dump())
        return KeyPage(found, query.following(len(found)))

    @router.delete("/keys/{id}", openapi_extra=admin)
    def revoke_key(id: str, caller: Caller) -> Key:
        """End a key at once."""
        return catalogue.revoke(id, by=caller.key)

    server.app.include_router(router, prefix=PREFIX)
