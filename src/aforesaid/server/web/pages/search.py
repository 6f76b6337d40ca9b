"""Search, or with no query the latest memories."""

from functools import partial
from typing import Any

from starlette.responses import Response

from aforesaid.server.web.visit import Page, Visit
from aforesaid.values.memory import KINDS

_ROWS_A_PAGE = 20
_MOST_HITS = 30


def show(visit: Visit) -> Response:
    """The search page, or just its results for the script that fetches them as one types."""
    vault, query, filters = visit.vault, visit.asked("q") or "", visit.filters()
    scope: dict[str, Any] = {"user": visit.user, "project": visit.project, **filters}
    values: dict[str, Any] = {"query": query, "is_narrowed": bool(filters or visit.project)}
    if query:
        hits = vault.search(query, limit=_MOST_HITS, now=visit.now, **scope)
        values |= {"page": Page(hits, 1, has_more=False), "degraded": hits.degraded}
    else:
        values |= {"page": visit.page(partial(vault.list, **scope), _ROWS_A_PAGE), "degraded": None}
    if "x-results-only" in visit.request.headers:
        return visit.render("results.html", **values)
    return visit.render("search.html", sources=visit.sources(), kinds=KINDS, **values)
