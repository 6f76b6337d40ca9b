"""The blocks that models were given, and the one that a prompt would get."""

from starlette.responses import Response

from aforesaid.memory import Recall
from aforesaid.reports import Injection
from aforesaid.server.web.visit import Visit

_TRIAL_SURFACE = "web preview"
"""A trial is in the audit log like any recall, but no model saw it."""
_BLOCKS_A_PAGE = 10


def show(visit: Visit, trial: Recall | None = None) -> Response:
    """The latest blocks, or those that held one memory."""
    id = visit.asked("memory")
    found = injections(visit, _BLOCKS_A_PAGE + 1, id=id, before=visit.asked_number("before"))
    shown = found[:_BLOCKS_A_PAGE]
    older = shown[-1].number if len(found) > len(shown) else None
    return visit.render("told.html", injections=shown, older=older, memory_id=id, trial=trial)


def try_prompt(visit: Visit) -> Response:
    """Recall for a prompt as a hook would, outside any session."""
    form = visit.form
    trial = visit.vault.through(_TRIAL_SURFACE, visit.actor).recall(
        form.get("prompt", ""),
        now=visit.now,
        user=visit.user,
        project=form.get("project") or None,
        opening="opening" in form,
    )
    return show(visit, trial)


def injections(
    visit: Visit, limit: int, *, id: str | None = None, before: int | None = None
) -> list[Injection]:
    """The newest blocks that were really given to a model."""
    found: list[Injection] = []
    while len(found) < limit:
        batch = visit.vault.injections(id=id, limit=limit, before=before, user=visit.user)
        found += [injection for injection in batch if injection.surface != _TRIAL_SURFACE]
        if len(batch) < limit:
            break
        before = batch[-1].number
    return found[:limit]
