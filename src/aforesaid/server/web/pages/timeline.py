"""Sessions by day under a chart of activity, and one session as a conversation."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import groupby
from typing import Any

from starlette.responses import Response

from aforesaid.server.web import chart
from aforesaid.server.web.visit import Visit
from aforesaid.values import checks
from aforesaid.values.errors import NotFoundError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import NOTE_KINDS, Memory

_SESSIONS_A_PAGE = 30
_MESSAGES_A_PAGE = 60
_TURNS = 50
_RECAP, _RECAP_ITEMS = timedelta(days=1), 4  # The last day of work, in half a screen.


def show(visit: Visit) -> Response:
    """The timeline."""
    vault, filters = visit.vault, visit.filters()
    sessions = partial(vault.sessions, user=visit.user, project=visit.project, **filters)
    page = visit.page(sessions, _SESSIONS_A_PAGE)
    by_day = groupby(page.rows, key=lambda session: visit.local(session.ended_at).date())
    activity = vault.activity(
        zone=visit.zone_name, user=visit.user, project=visit.project, **filters
    )
    scope: dict[str, Any] = {"user": visit.user, "project": visit.project}
    if file := visit.asked("file"):
        work = vault.why(file, limit=_TURNS, **scope)
        return visit.render("file.html", file=file, work=work, most=_TURNS)
    is_start = page.number == 1 and page.rows and not filters
    since = visit.local(page.rows[0].ended_at) - _RECAP if is_start else None
    return visit.render(
        "timeline.html",
        recap=vault.recap(since=since, **scope)[::-1][:_RECAP_ITEMS] if since else [],
        page=page,
        days=[(day, list(sessions)) for day, sessions in by_day],
        chart=chart.draw(activity),
        sources=visit.sources(None if "source" in filters else activity),
        is_narrowed=bool(filters or visit.project),
    )


def show_session(visit: Visit) -> Response:
    """A session's messages in order: the page that was asked for, or the one with message `at`."""
    vault, id = visit.vault, visit.asked("id")
    messages: Filters = {"session": id, "kind": "message", "state": "any"}
    found = vault.sessions(user=visit.user, **messages) if id else []
    if not found:
        raise NotFoundError("There is no such session here. It may have been forgotten.")
    listing = partial(vault.list, oldest_first=True, user=visit.user, **messages)
    number = visit.asked_number("page") or _position(visit, listing) // _MESSAGES_A_PAGE + 1
    return visit.render(
        "session.html",
        session=found[0],
        page=visit.page(listing, _MESSAGES_A_PAGE, number),
        notes=vault.list(user=visit.user, session=id, kind=NOTE_KINDS),
    )


def _position(visit: Visit, listing: Callable[..., list[Memory]]) -> int:
    """How many messages come before the one that the address points at."""
    id = visit.asked("at")
    messages = listing(limit=checks.MAX_PAGE) if id else []
    return next((at for at, one in enumerate(messages) if one.id.startswith(id or "")), 0)
