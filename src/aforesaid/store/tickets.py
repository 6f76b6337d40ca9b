"""The web page's sessions and sign-in links, in a server's catalogue."""

from dataclasses import dataclass
from datetime import datetime

from aforesaid.store.database import Row, Transaction
from aforesaid.values.moments import from_micros, to_micros


@dataclass(frozen=True, slots=True)
class Ticket:
    """Stands in for a key for a while, so that a browser never has to hold the key."""

    key_id: str
    read_only: bool
    expires_at: datetime


def add(tx: Transaction, digest: str, ticket: Ticket, now: datetime) -> None:
    """Record a ticket, and drop those that have expired."""
    tx.run("DELETE FROM tickets WHERE expires_at <= :now", now=to_micros(now))
    tx.run(
        """INSERT INTO tickets (digest, key_id, read_only, expires_at)
           VALUES (:digest, :key_id, :read_only, :expires_at)""",
        digest=digest,
        key_id=ticket.key_id,
        read_only=int(ticket.read_only),
        expires_at=to_micros(ticket.expires_at),
    )


def get(tx: Transaction, digest: str) -> Ticket | None:
    """A ticket, even if it has expired."""
    sql = "SELECT key_id, read_only, expires_at FROM tickets WHERE digest = :digest"
    return next(map(_ticket, tx.rows(sql, digest=digest)), None)


def take(tx: Transaction, digest: str) -> Ticket | None:
    """Remove a ticket and return it. Of several callers at once, one gets it."""
    sql = "DELETE FROM tickets WHERE digest = :digest RETURNING key_id, read_only, expires_at"
    return next(map(_ticket, tx.rows(sql, digest=digest)), None)


def _ticket(row: Row) -> Ticket:
    key_id, read_only, expires_at = row
    return Ticket(key_id, bool(read_only), from_micros(int(expires_at)))
