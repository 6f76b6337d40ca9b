"""Search, or with no query the latest memories."""

from functools import partial
from typing import Any

from starlette.responses import Response

from aforesaid.engine.index import analyser
from aforesaid.server.web.visit import Page, Visit
from aforesaid.values.identity import is_id
from aforesaid.values.memory import KINDS, Hit

_ROWS_A_PAGE = 20
_MOST_HITS = 30
_NEAR_COSINE = 0.3


def show(visit: Visit) -> Response:
    """The search page, or just its results for the script that fetches them as one types."""
    vault, query, filters = visit.vault, visit.asked("q") or "", visit.filters()
    scope: dict[str, Any] = {"user": visit.user, "project": visit.project, **filters}
    values: dict[str, Any] = {"query": query, "is_narrowed": bool(filters or visit.project)}
    if query:
        hits = vault.search(query, limit=_MOST_HITS, now=visit.now, **scope)
        distant = [] if hits.degraded else [hit for hit in hits if not _is_match(hit, query)]
        values |= {
            "named": vault.get(query, user=visit.user) if is_id(query.strip().lower()) else None,
            "page": Page([hit for hit in hits if hit not in distant], 1, has_more=False),
            "distant": distant,
            "degraded": hits.degraded,
        }
    else:
        page = visit.page(partial(vault.list, **scope), _ROWS_A_PAGE)
        values |= {"named": None, "page": page, "distant": [], "degraded": None}
    if "x-results-only" in visit.request.headers:
        return visit.render("results.html", **values)
    return visit.render("search.html", sources=visit.sources(), kinds=KINDS, **values)


def _is_match(hit: Hit, query: str) -> bool:
    """Search ranks everything. A match shares a word or a time with the query, or is near it."""
    is_near = hit.signals.get("cosine", 0) >= _NEAR_COSINE or hit.signals.get("said_near", 0) == 1
    return is_near or not set(analyser.terms(query)).isdisjoint(analyser.terms(hit.excerpt))
