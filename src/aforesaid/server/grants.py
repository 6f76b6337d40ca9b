"""The life of a grant: consent, one code, then tokens that rotate until it lapses or is revoked.

Nothing is held in memory, so every server on the same catalogue gives the same answers.
"""

import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from aforesaid.server.catalogue import digest
from aforesaid.store import oauth
from aforesaid.store.database import Database, Transaction
from aforesaid.store.oauth import Client, Grant, Token, TokenKind
from aforesaid.values import checks
from aforesaid.values.errors import NotFoundError
from aforesaid.values.identity import random_id

LIFETIMES: dict[TokenKind, timedelta] = {
    "code": timedelta(minutes=5),
    "access": timedelta(hours=1),
    "refresh": timedelta(days=90),
}
# Clients retry after a timeout, and refresh from two windows at once. A later repeat is a theft.
RETRY_WINDOW = timedelta(seconds=30)
# Anyone may register, and Claude does so for every connection.
MAX_UNAPPROVED_CLIENTS = 1000
_IDLE_CLIENT_LIFETIME = timedelta(days=365)


@dataclass(frozen=True, slots=True)
class TokenPair:
    """What a code or a refresh token is exchanged for."""

    access: str
    refresh: str
    read_only: bool
    """Of the access token, which may be narrower than its grant."""


def is_access_token(secret: str) -> bool:
    """Whether a bearer secret has the form of an access token, rather than of a key."""
    return secret.startswith(_prefix("access"))


def _prefix(kind: TokenKind) -> str:
    return f"aforesaid_{kind}_"


class Grants:
    """The OAuth grants of a server."""

    def __init__(self, catalogue: Database, clock: Callable[[], datetime]) -> None:
        self._catalogue = catalogue
        self._clock = clock

    def list(self, key_ids: Collection[str]) -> list[Grant]:
        """The grants that these keys approved, newest first."""
        with self._catalogue.read() as tx:
            return oauth.grants(tx, key_ids, self._clock())

    def revoke(self, id: str, key_ids: Collection[str]) -> None:
        """End a grant that one of these keys approved. Its tokens stop working at once."""
        if id not in {grant.id for grant in self.list(key_ids)}:
            raise NotFoundError(f"There is no grant {id!r:.60}. It may have been revoked already.")
        self.end(id)

    def end(self, id: str) -> None:
        """End a grant, whoever approved it."""
        with self._catalogue.write() as tx:
            oauth.drop_grant(tx, id)

    def register(self, client: Client) -> None:
        """Add a client, and drop those that came to nothing."""
        now = self._clock()
        with self._catalogue.write() as tx:
            oauth.add_client(tx, client, now)
            oauth.drop_idle_clients(
                tx,
                keep_unapproved=MAX_UNAPPROVED_CLIENTS,
                approved_before=now - _IDLE_CLIENT_LIFETIME,
            )

    def client(self, id: str) -> Client | None:
        """A registered client."""
        with self._catalogue.read() as tx:
            return oauth.client(tx, checks.storable(id))

    def approve(
        self, client: Client, key_id: str, *, read_only: bool, redirect_uri: str, challenge: str
    ) -> str:
        """Record a key holder's consent, and return the code that the client redeems."""
        grant = Grant(
            id=random_id(),
            client_id=client.id,
            client_name=client.name,
            key_id=key_id,
            read_only=read_only,
            redirect_uri=redirect_uri,
            challenge=challenge,
            created_at=self._clock(),
        )
        with self._catalogue.write() as tx:
            oauth.add_grant(tx, grant)
            return self._issue(tx, "code", grant, read_only)

    def find(self, secret: str, kind: TokenKind) -> Token | None:
        """What a code or token stands for. A code or refresh token may be spent already."""
        with self._catalogue.read() as tx:
            return oauth.token(tx, digest(secret), kind, self._clock())

    def exchange(
        self, secret: str, kind: TokenKind, *, read_only: bool = False
    ) -> TokenPair | None:
        """Spend a code or refresh token, or return None. A late replay also ends the grant."""
        now = self._clock()
        with self._catalogue.write() as tx:
            token = oauth.token(tx, digest(secret), kind, now)
            if token is None:
                return None
            if token.spent_at and now - token.spent_at > RETRY_WINDOW:
                oauth.drop_grant(tx, token.grant.id)
            if not (
                oauth.mark_used(tx, token.grant.id, now) and oauth.spend(tx, digest(secret), now)
            ):
                return None
            read_only = read_only or token.read_only
            pair = TokenPair(
                access=self._issue(tx, "access", token.grant, read_only),
                refresh=self._issue(tx, "refresh", token.grant, token.read_only),
                read_only=read_only,
            )
            oauth.drop_expired(tx, now)
            return pair

    def _issue(self, tx: Transaction, kind: TokenKind, grant: Grant, read_only: bool) -> str:
        secret = _prefix(kind) + secrets.token_urlsafe(32)
        until = self._clock() + LIFETIMES[kind]
        oauth.add_token(tx, digest(secret), kind, grant.id, read_only, until)
        return secret
