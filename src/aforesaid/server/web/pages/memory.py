"""One memory with all that is known of it, and the changes that can be made to it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from starlette.responses import Response

from aforesaid.server.web.visit import Visit
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.memory import SHARED_FROM, Memory, Version

_NEIGHBOURS = 2  # One turn on each side.
_MOST_RELATED = 20
_MOST_INJECTIONS = 5


def show(visit: Visit, form: str | None = None, problem: Exception | None = None) -> Response:
    """A memory's page, with one of its forms open if that is asked for."""
    vault, user, memory = visit.vault, visit.user, _require(visit)
    form = form or visit.asked("form")
    return visit.render(
        "memory.html",
        400 if problem else 200,
        memory=memory,
        form=form if form in _FORMS else None,
        problem=problem,
        steps=vault.steps(memory.id, user=user) if memory.kind == "message" else [],
        copies=vault.list(shared=True, metadata={SHARED_FROM: memory.id}, user=user),
        is_dismissed=memory.id in {one.id for one in vault.dismissed(user=user)},
        is_unfit=bool(visit.unfit_pins([memory])),
        context=vault.context(memory.id, before=_NEIGHBOURS, after=_NEIGHBOURS, user=user),
        successor=memory.superseded_by and vault.get(memory.superseded_by, user=user),
        superseded=vault.list(limit=_MOST_RELATED, user=user, superseded_by=memory.id, state="any"),
        derived=vault.list(limit=_MOST_RELATED, user=user, cites=memory.id, state="any"),
        injections=vault.injections(id=memory.id, limit=_MOST_INJECTIONS, user=user),
        versions=_with_differences(vault.history(memory.id, user=user)),
    )


def change(visit: Visit) -> Response:
    """Make the change that the address names. If it is refused, the form keeps what was typed."""
    visit.access.require("write")
    name = visit.request.path_params["change"]
    if name not in _CHANGES:
        raise NotFoundError("There is no such change to a memory.")
    memory = _require(visit)
    try:
        result = _CHANGES[name](visit, memory)
    except (InvalidInputError, NotFoundError) as error:
        return show(visit, name, error)
    is_gone = name == "unshare" and memory.shared
    address = visit.url("/notes", show="shared") if is_gone else visit.url(f"/memories/{result.id}")
    return visit.redirect(address, name)


def _require(visit: Visit) -> Memory:
    if memory := visit.vault.get(visit.request.path_params["id"], user=visit.user):
        return memory
    raise NotFoundError("There is no such memory here. It may have been forgotten, or expired.")


def _with_differences(versions: list[Version]) -> list[tuple[Version, dict[str, str | None]]]:
    """Each version with the words in which it differs from the one before."""
    words = [{"Text": v.text, "Because": v.because, "Outcome": v.outcome} for v in versions]
    differences = (
        {name: value for name, value in new.items() if value != old.get(name)}
        for old, new in pairwise([{}, *words])
    )
    return list(zip(versions, differences, strict=True))


def _edit(visit: Visit, memory: Memory) -> Memory:
    form = visit.form
    changes: dict[str, Any] = {}
    if not _reads_the_same(text := form.get("text", ""), memory.text):
        changes["text"] = text
    if "because" in form and not _reads_the_same(form["because"], memory.because or ""):
        changes["because"] = form["because"].strip() or None
    if changes and form.get("version") != str(memory.version):
        raise InvalidInputError(
            "This memory changed while you were editing it. It now reads as shown below. "
            "Save again to replace that with your words."
        )
    return visit.vault.edit(memory.id, user=visit.user, **changes) if changes else memory


def _reads_the_same(typed: str, stored: str) -> bool:
    """A text area turns every kind of line break into one, which is no edit."""
    return typed == stored.replace("\r\n", "\n").replace("\r", "\n")


def _supersede(visit: Visit, memory: Memory) -> Memory:
    text, by = visit.form.get("text", "").strip(), visit.form.get("by", "").strip()
    if bool(text) == bool(by):
        raise InvalidInputError("Either write what holds now, or give a memory's id.")
    if by and visit.form.get("because", "").strip():
        raise InvalidInputError(
            "A reason goes with new words, and that memory has its own. "
            "Clear Because, or write what holds now in place of the id."
        )
    if by:
        retired = visit.vault.supersede(memory.id, by=by, user=visit.user)
        return visit.vault.get(by, user=visit.user) or retired
    return visit.vault.remember(
        text,
        because=visit.form.get("because", "").strip() or None,
        supersedes=memory.id,
        shared=memory.shared,
        user=visit.user,
        source="web",
        author=visit.access.author(),
    )


def _set_expiry(visit: Visit, memory: Memory) -> Memory:
    day = visit.form.get("day")
    end = visit.midnight(day, after=True) if day else None
    if end and end <= visit.now:
        raise InvalidInputError("That day is over. To erase this now, forget it.")
    return visit.vault.edit(memory.id, expires_at=end, user=visit.user)


def _unshare(visit: Visit, memory: Memory) -> Memory:
    visit.vault.unshare(memory.id, user=visit.user)
    return memory


_FORMS: dict[str, Callable[[Visit, Memory], Memory]] = {
    "edit": _edit,
    "supersede": _supersede,
    "expiry": _set_expiry,
    "outcome": lambda v, m: v.vault.record_outcome(m.id, v.form.get("text", ""), user=v.user),
}
_CHANGES = _FORMS | {
    "share": lambda v, m: v.vault.share(m.id, user=v.user, author=v.access.author()),
    "unshare": _unshare,
    "dismiss": lambda v, m: v.vault.dismiss(m.id, prompt=v.form.get("prompt"), user=v.user),
    "undismiss": lambda v, m: v.vault.dismiss(m.id, undo=True, user=v.user),
    "pin": lambda v, m: v.vault.edit(m.id, pinned=True, user=v.user),
    "unpin": lambda v, m: v.vault.edit(m.id, pinned=False, user=v.user),
    "retire": lambda v, m: v.vault.retire(m.id, user=v.user),
    "reinstate": lambda v, m: v.vault.reinstate(m.id, user=v.user),
    "accept": lambda v, m: v.vault.review(m.id, accept=True, user=v.user),
    "reject": lambda v, m: v.vault.review(m.id, accept=False, user=v.user),
}
