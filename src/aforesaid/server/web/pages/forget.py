"""Erasing a memory, a session or a project, after showing what will go."""

from typing import Any

from starlette.responses import Response

from aforesaid.server.web.visit import Visit
from aforesaid.values import checks
from aforesaid.values.errors import NotFoundError

_ARGUMENTS = {"memory": "id", "session": "session", "project": "project"}


def preview(visit: Visit, problem: str | None = None) -> Response:
    """What would be erased, and the button that does it."""
    what, name = _target(visit)
    found = visit.vault.preview_forget(**_selection(visit))
    if not found.count:
        raise NotFoundError(f"There is no such {what} here. It may be forgotten already.")
    back = {
        "memory": visit.url(f"/memories/{found.sample[0].id}"),
        "session": visit.url("/session", id=name),
        "project": visit.url("/", project=name),
    }
    return visit.render(
        "forget.html",
        409 if problem else 200,
        what=what,
        name=name,
        preview=found,
        total=found.count + found.derived,
        back=back[what],
        problem=problem,
    )


def erase(visit: Visit) -> Response:
    """Erase, unless the number that would go is no longer the one that was shown."""
    selection = _selection(visit)
    found = visit.vault.preview_forget(**selection)
    if visit.form.get("shown") != str(found.count + found.derived):
        return preview(
            visit, "This changed since you looked, so nothing was erased. Check it again."
        )
    erasure = visit.vault.forget(echoes="echoes" in visit.form, **selection)
    return visit.redirect(visit.url("/"), "forget", erased=erasure.count + erasure.derived)


def _target(visit: Visit) -> tuple[str, str]:
    """Both are required: with a user and nothing else, `forget` takes all that is theirs."""
    visit.access.require("write")
    what = checks.choice(visit.asked("what"), "thing to forget", _ARGUMENTS)
    return what, checks.required_label(visit.asked("name"), f"The {what} to forget")


def _selection(visit: Visit) -> dict[str, Any]:
    what, name = _target(visit)
    return {_ARGUMENTS[what]: name, "user": visit.user}
