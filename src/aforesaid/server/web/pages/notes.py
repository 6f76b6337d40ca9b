"""Notes by their use, and the form that writes one."""

from functools import partial

from starlette.responses import Response

from aforesaid.server.web.visit import Visit
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import NOTE_KINDS

_NOTES_A_PAGE = 40
_TABS: dict[str, Filters] = {
    "all": {"kind": NOTE_KINDS},
    "pinned": {"pinned": True},
    "preferences": {"kind": "preference"},
    "decisions": {"kind": "decision"},
    "review": {"kind": NOTE_KINDS, "origin": "model", "reviewed": False},
    "retired": {"state": "retired"},
}


def show(visit: Visit, problem: Exception | None = None) -> Response:
    """One tab of notes, with the size of each."""
    vault, user, project = visit.vault, visit.user, visit.project
    tab = checks.choice(visit.asked("show") or "all", "list of notes", _TABS)
    listing = partial(vault.list, user=user, project=project, **_TABS[tab])
    return visit.render(
        "notes.html",
        400 if problem else 200,
        tab=tab,
        page=visit.page(listing, _NOTES_A_PAGE),
        counts={
            name: vault.count(user=user, project=project, **filters)
            for name, filters in _TABS.items()
            if name != "retired"  # No index holds these, and their number asks for no action.
        },
        is_writing=visit.can_write and bool(problem or visit.asked("form")),
        kinds=NOTE_KINDS,
        problem=problem,
    )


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
            user=visit.user,
            project=form.get("project") or None,
            source="web",
            author=visit.access.author(),
        )
    except InvalidInputError as error:
        return show(visit, error)
    return visit.redirect(visit.url(f"/memories/{note.id}"), "remember")
