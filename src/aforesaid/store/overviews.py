"""Memories counted by session, day, project, kind and user, and prompts by day."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, tzinfo

from aforesaid.store import audit
from aforesaid.store.database import Row, Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.moments import DAY, SECOND, from_micros, offset_s, to_micros
from aforesaid.values.reports import Activity, Session, Tally, Usage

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
            started_at=from_micros(first, shift_s),
            ended_at=from_micros(last, shift_s),
            opening=tx.value(opening, thread=thread, **params),
        )
        for thread, session, project, source, count, first, last, shift_s in rows
    ]


def activity(tx: Transaction, scope: Scope, zone: tzinfo | None, year: int) -> list[Activity]:
    """Counts by source and by day, in a zone or else the speaker's, oldest first."""
    where, params = scope.where()
    moment = "m.said_at" if zone else f"m.said_at + CAST(m.offset_s AS BIGINT) * {SECOND}"
    counts = Counter[tuple[date, str]]()
    for first, source, count in tx.rows(
        f"""SELECT min({moment}), coalesce(m.source, ''), count(*) FROM memories m
            WHERE {where} GROUP BY {_by_day(moment, zone or UTC, year)}, 2""",
        **params,
    ):
        counts[from_micros(first).astimezone(zone or UTC).date(), source] += count
    return [
        Activity(day=day, source=source or None, count=count)
        for (day, source), count in sorted(counts.items())
    ]


def usage(
    tx: Transaction, scope: Scope, user_tag: str, since: datetime, zone: tzinfo
) -> list[Usage]:
    """Prompts and their blocks by day and by the project of their session, oldest first."""
    prompt = "CASE WHEN mid_turn = 0{} THEN coalesce(turn, CAST(number AS TEXT)) END"
    rows = tx.rows(
        f"""SELECT min(done_at), {audit.PROJECT},
                   count(DISTINCT {prompt.format("")}),
                   count(DISTINCT {prompt.format(" AND action = 'injected'")}), sum(tokens)
            FROM audit WHERE vault = :vault AND user_tag = :user_tag AND done_at >= :since
             AND action IN ('injected', 'withheld')
            GROUP BY thread, {_by_day("done_at", zone, since.year)}""",
        user_tag=user_tag,
        since=to_micros(since),
    )
    totals: dict[tuple[date, str], Counter[str]] = defaultdict(Counter)
    for first, project, prompts, given, tokens in rows:
        if scope.projects is None or project in scope.projects:
            day = from_micros(first).astimezone(zone).date()
            totals[day, project or ""].update(prompts=prompts, given=given, tokens=int(tokens or 0))
    return [
        Usage(day=day, project=p or None, **total) for (day, p), total in sorted(totals.items())
    ]


def _by_day(moment: str, zone: tzinfo, year: int) -> str:
    """Groups that each lie within one of a zone's days, in winter and in summer time alike."""
    offsets = {offset_s(datetime(year, month, 1, tzinfo=zone)) for month in (1, 7)}
    # Counted from the year 1, as both databases round a negative quotient up.
    before_epoch = (date(1970, 1, 1) - date.min).days * DAY
    return ", ".join(f"({moment} + {before_epoch + one * SECOND}) / {DAY}" for one in offsets)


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
