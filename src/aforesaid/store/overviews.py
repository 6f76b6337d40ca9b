"""Memories counted by session, day, project, kind and user."""

from datetime import date, timedelta
from typing import Literal

from aforesaid.moments import DAY, SECOND, from_micros
from aforesaid.reports import Activity, Session, Tally
from aforesaid.store.database import Row, Transaction
from aforesaid.store.scope import Scope

_OPENING_LENGTH = 200


def sessions(tx: Transaction, scope: Scope, limit: int, offset: int) -> list[Session]:
    """Named sessions, the most recently active first."""
    where, params = scope.where()
    rows = tx.rows(
        f"""SELECT m.thread, min(m.session), max(m.project), max(m.source), count(*),
                   min(m.said_at), max(m.said_at), max(m.offset_s)
            FROM memories m WHERE {where} AND m.kind = 'message' AND m.session IS NOT NULL
            GROUP BY m.thread ORDER BY 7 DESC, 1 LIMIT :limit OFFSET :offset""",
        limit=limit,
        offset=offset,
        **params,
    )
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


def whole_vault(tx: Transaction, by: Literal["kind", "source", "user_id"]) -> list[Tally]:
    """Counts over all users, the most recently active first."""
    return _tallies(
        tx.rows(
            f"""SELECT {by}, count(*), max(m.said_at) FROM memories m
                JOIN partitions p ON p.vault = m.vault AND p.id = m.partition_id
                WHERE m.vault = :vault GROUP BY 1 ORDER BY 3 DESC, 1"""
        )
    )


def _tallies(rows: list[Row]) -> list[Tally]:
    return [Tally(name=name or None, count=n, last_at=from_micros(at)) for name, n, at in rows]
