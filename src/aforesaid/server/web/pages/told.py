"""The blocks that models were given, and the one that a prompt would get."""

from starlette.responses import Response

from aforesaid.server.web.visit import Visit
from aforesaid.values.memory import Recall

_BLOCKS_A_PAGE = 10


def show(visit: Visit, trial: Recall | None = None) -> Response:
    """The latest blocks, or those that held one memory."""
    id, before = visit.asked("memory"), visit.asked_number("before")
    found = visit.vault.injections(id=id, limit=_BLOCKS_A_PAGE + 1, before=before, user=visit.user)
    shown = found[:_BLOCKS_A_PAGE]
    older = shown[-1].number if len(found) > len(shown) else None
    return visit.render("told.html", injections=shown, older=older, memory_id=id, trial=trial)


def try_prompt(visit: Visit) -> Response:
    """Recall for a prompt as a hook would, outside any session."""
    form = visit.form
    trial = visit.vault.recall(
        form.get("prompt", ""),
        now=visit.now,
        user=visit.user,
        project=form.get("project") or None,
        opening="opening" in form,
        preview=True,
    )
    return show(visit, trial)
