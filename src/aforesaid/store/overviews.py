"""Memories counted by session, day, project, kind and user."""

from collections import Counter
from datetime import date, timedelta

from aforesaid.store.database import Row, Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.moments import DAY, SECOND, from_micros
from aforesaid.values.reports import Activity, Session, Tally

_OPENING_LENGTH = 200  # Enough for a session's title in a list.
_LONG_SESSION = 150  # Messages. Few have more, so reading this far back usually fills a page.
_DEEPEST = 50_000  # Bounds that reading for a late page.


def sessions(tx: Transaction, scope: Scope, limit: int, offset: int) -> list[Session]:
    """Named sessions, the most recently active first."""
    where, params = scope.where()
    named = f"{where} AND m.kind = 'message' AND m.session IS NOT NULL"

    def outlines(among: str, **more: object) -> list[Row]:
        sql = f"""SELECT m.thread, min(m.session), max(m.project), max(m.source), count(*),
                         min(m.said_at), max(m.said_at), max(m.offset_s)
                  FROM memories m WHERE {named} {among}
                  GROUP BY m.thread ORDER BY 7 DESC, 1 LIMIT :limit OFFSET :offset"""
        return tx.rows(sql, limit=limit, offset=offset, **params, **more)

    # The sessions of the newest messages come first, so if they fill the page the rest can wait.
    newest = f"FROM memories m WHERE {named} ORDER BY m.said_at DESC LIMIT 1 OFFSET :depth"
    depth = min((offset + limit) * _LONG_SESSION, _DEEPEST)
    rows = []
    if (since := tx.value(f"SELECT m.said_at {newest}", depth=depth, **params)) is not None:
        active = f"SELECT DISTINCT m.thread FROM memories m WHERE {named} AND m.said_at >= :since"
        threads = [thread for (thread,) in tx.rows(active, since=since, **params)]
        rows = outlines("AND m.thread IN :threads", threads=threads)
    if len(rows) < limit:
        rows = outlines("")
    opening = f"""SELECT substr(m.text, 1, {_OPENING_LENGTH}) FROM memories m WHERE {where}
                  AND m.thread = :thread AND m.place IS NOT NULL ORDER BY m.place LIMIT 1"""
    return [
        Session(
            id=session,
            project=project or None,
            source=source,
            messages=count,
            started_at=from_micros(first, offset_s),
            ended_at=from_micros(last, offset_s),
            opening=tx.value(opening, thread=thread, **params),
        )
        for thread, session, project, source, count, first, last, offset_s in rows
    ]


def activity(tx: Transaction, scope: Scope) -> list[Activity]:
    """Counts by the speaker's day and by source, oldest first."""
    where, params = scope.where()
    # Counted from the year 1, as both databases round a negative quotient up.
    before_epoch = (date(1970, 1, 1) - date.min).days * DAY
    rows = tx.rows(
        f"""SELECT (m.said_at + CAST(m.offset_s AS BIGINT) * {SECOND} + {before_epoch}) / {DAY},
                   coalesce(m.source, ''), count(*)
            FROM memories m WHERE {where} GROUP BY 1, 2 ORDER BY 1, 2""",
        **params,
    )
    return [
        Activity(day=date.min + timedelta(days=day), source=source or None, count=count)
        for day, source, count in rows
    ]


def projects(tx: Transaction, scope: Scope) -> list[Tally]:
    """Counts by project, the most recently active first."""
    where, params = scope.where()
    sql = f"SELECT m.project, count(*), max(m.said_at) FROM memories m WHERE {where}"
    return _tallies(tx.rows(f"{sql} GROUP BY 1 ORDER BY 3 DESC, 1", **params))


def users(tx: Transaction) -> list[Tally]:
    """Counts by user, the most recently active first."""
    theirs = "FROM memories m WHERE m.vault = :vault AND m.partition_id = p.id"
    rows = tx.rows(
        f"""SELECT p.user_id, (SELECT count(*) {theirs}), (SELECT max(m.said_at) {theirs})
            FROM partitions p WHERE p.vault = :vault ORDER BY 3 DESC, 1"""
    )
    return _tallies([row for row in rows if row[1]])


def kinds_and_sources(tx: Transaction) -> tuple[list[Tally], list[Tally]]:
    """Counts over all users, each the most recently active first."""
    rows = tx.rows(
        """SELECT kind, coalesce(source, ''), count(*), max(said_at) FROM memories
           WHERE vault = :vault GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2"""
    )

    def by(column: int) -> list[Tally]:
        counts, latest = Counter[str](), dict[str, int]()
        for *names, count, last_at in rows:
            counts[names[column]] += count
            latest.setdefault(names[column], last_at)
        return _tallies([(name, counts[name], at) for name, at in latest.items()])

    return by(0), by(1)


def _tallies(rows: list[Row]) -> list[Tally]:
    return [Tally(name=name or None, count=n, last_at=from_micros(at)) for name, n, at in rows]
