"""Notes by their use, and the form that writes one."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from starlette.responses import Response

from aforesaid.engine.notes.profile import BUDGET_TOKENS
from aforesaid.server.web.visit import Page, Visit
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import NOTE_KINDS, Memory

_NOTES_A_PAGE = 40
_ALL_TOKENS = 100_000
_NEWS = timedelta(days=14)  # Long enough to be seen after a holiday.
_TABS: dict[str, Filters] = {
    "all": {"kind": NOTE_KINDS},
    "pinned": {"pinned": True},
    "profile": {},
    "preferences": {"kind": "preference"},
    "decisions": {"kind": "decision"},
    "shared": {"shared": True},
    "review": {"kind": NOTE_KINDS, "origin": "model", "reviewed": False},
    "retired": {"state": "retired"},
}


def show(visit: Visit, problem: Exception | None = None) -> Response:
    """One tab of notes, with the size of each."""
    vault, user, project = visit.vault, visit.user, visit.project
    tab = checks.choice(visit.asked("show") or "all", "list of notes", _TABS)
    lines = _profile(visit, _ALL_TOKENS) if tab == "profile" else []
    doubtful = vault.profile(budget_tokens=_ALL_TOKENS, suggested=True, user=user, project=project)
    suggested = [hit.memory for hit in doubtful.hits]
    counts = {
        name: vault.count(user=user, project=project, **filters)
        for name, filters in _TABS.items()
        if name not in ("retired", "profile")  # No index holds the retired.
    }
    picked = _TABS["review"] | {"origin": "machine"}
    counts["review"] += len(suggested) + vault.count(user=user, project=project, **picked)
    page = visit.page(partial(vault.list, user=user, project=project, **_TABS[tab]), _NOTES_A_PAGE)
    if tab == "profile":
        page = Page(lines, 1, has_more=False)
    elif tab == "review" and page.number == 1:
        applied = vault.list(limit=_NOTES_A_PAGE, user=user, project=project, **picked)
        page = replace(page, rows=[*suggested, *applied, *page.rows])
    expiries = vault.log(action="expired", limit=1, user=user) if tab in ("all", "pinned") else []
    return visit.render(
        "notes.html",
        400 if problem else 200,
        tab=tab,
        page=page,
        unfit=visit.unfit_pins(page.rows),
        expiry=next((entry for entry in expiries if visit.now - entry.at < _NEWS), None),
        counts=counts,
        opening={line.id for line in _profile(visit, BUDGET_TOKENS)} if tab == "profile" else None,
        is_writing=visit.can_write and bool(problem or visit.asked("form")),
        kinds=NOTE_KINDS,
        problem=problem,
    )


def _profile(visit: Visit, budget_tokens: int) -> list[Memory]:
    """The lines for the chosen project, or else for each, since rules belong to their project."""
    profiles = (
        visit.vault.profile(budget_tokens=budget_tokens, user=visit.user, project=project)
        for project in ([visit.project] if visit.project else [None, *visit.projects()])
    )
    return [*{hit.memory.id: hit.memory for one in profiles for hit in one.hits}.values()]


def write(visit: Visit) -> Response:
    """Store a new note."""
    visit.access.require("write")
    form = visit.form
    try:
        note = visit.vault.remember(
            form.get("text", "").strip(),
            kind=checks.choice(form.get("kind", "fact"), "kind", NOTE_KINDS),
            because=form.get("because", "").strip() or None,
            pinned="pinned" in form,
            shared="shared" in form,
            user=visit.user,
            project=visit.typed_project(),
            source="web",
            author=visit.access.author(),
        )
    except InvalidInputError as error:
        return show(visit, error)
    return visit.redirect(visit.url(f"/memories/{note.id}"), "remember")
