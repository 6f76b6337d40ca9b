"""Sessions and sign-in links: secrets that stand in for a key, and end when it does."""

import secrets
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

from aforesaid.api.remote.codes import BadKeyError
from aforesaid.server import catalogue
from aforesaid.server.access import Access
from aforesaid.server.frame import Server
from aforesaid.store import tickets
from aforesaid.store.database import Database
from aforesaid.store.tickets import Ticket

Purpose: TypeAlias = Literal["link", "session"]

SURFACE = "web"
LIFETIMES: dict[Purpose, timedelta] = {"link": timedelta(minutes=2), "session": timedelta(hours=12)}
_ENDED: dict[Purpose, str] = {
    "link": "That link was used already, or has expired.",
    "session": "Your session has ended.",
}


class Tickets:
    """Issues and honours tickets. Its methods may read a database."""

    def __init__(self, server: Server) -> None:
        self._gate, self._config = server.gate, server.config
        self._held = (
            _InProcess() if server.config.local else _Shared(server.gate.catalogue.database)
        )

    def issue(self, purpose: Purpose, access: Access) -> str:
        """A new secret that can do what the caller can."""
        access.require("read")
        now, secret = self._config.clock(), new_secret()
        ticket = Ticket(access.key.id, access.has_waived("write"), now + LIFETIMES[purpose])
        self._held.add(_digest(purpose, secret), ticket, now)
        return secret

    def admit(self, purpose: Purpose, secret: str) -> Access:
        """What a secret opens, or `BadKeyError`. This spends a link."""
        digest = _digest(purpose, secret)
        ticket = self._held.get(digest)
        if ticket and purpose == "link":
            ticket = self._held.take(digest)
        if ticket is None or ticket.expires_at <= self._config.clock():
            raise BadKeyError(_ENDED[purpose])
        return self._gate.admit_id(ticket.key_id, SURFACE, read_only=ticket.read_only)

    def end_session(self, secret: str) -> None:
        """End a session, if this secret has one, on every server."""
        self._held.take(_digest("session", secret))


def new_secret() -> str:
    """A secret that opens nothing as yet."""
    return secrets.token_urlsafe(32)


def _digest(purpose: Purpose, secret: str) -> str:
    return catalogue.digest(f"{purpose} {secret}")


class _Shared:
    """Tickets in the catalogue, where every server finds them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, digest: str, ticket: Ticket, now: datetime) -> None:
        with self._database.write() as tx:
            tickets.add(tx, digest, ticket, now)

    def get(self, digest: str) -> Ticket | None:
        with self._database.read() as tx:
            return tickets.get(tx, digest)

    def take(self, digest: str) -> Ticket | None:
        with self._database.write() as tx:
            return tickets.take(tx, digest)


class _InProcess:
    """A local server's tickets. They end with it, as its port may then pass to another program."""

    def __init__(self) -> None:
        self._tickets: dict[str, Ticket] = {}

    def add(self, digest: str, ticket: Ticket, now: datetime) -> None:
        for old_digest, old in self._tickets.copy().items():
            if old.expires_at <= now:
                self.take(old_digest)
        self._tickets[digest] = ticket

    def get(self, digest: str) -> Ticket | None:
        return self._tickets.get(digest)

    def take(self, digest: str) -> Ticket | None:
        return self._tickets.pop(digest, None)
