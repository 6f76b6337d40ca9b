"""Claims on background jobs, so that one process does each, and another takes over if it dies."""

from aforesaid.store.database import Transaction


def take(tx: Transaction, job: str, holder: str, now: int, duration: int) -> bool:
    """Take or renew a lease. One that ends too far ahead dates from before a clock jump."""
    return bool(
        tx.run(
            """INSERT INTO leases (vault, job, holder, expires_at)
               VALUES (:vault, :job, :holder, :until)
               ON CONFLICT (vault, job) DO UPDATE
               SET holder = excluded.holder, expires_at = excluded.expires_at
               WHERE leases.holder = :holder OR leases.expires_at NOT BETWEEN :now AND :horizon""",
            job=job,
            holder=holder,
            now=now,
            until=now + duration,
            horizon=now + 2 * duration,
        )
    )


def release(tx: Transaction, job: str, holder: str) -> None:
    """Give a lease back."""
    sql = "DELETE FROM leases WHERE vault = :vault AND job = :job AND holder = :holder"
    tx.run(sql, job=job, holder=holder)
