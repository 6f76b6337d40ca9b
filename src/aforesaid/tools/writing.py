"""The tools that write. All that they do can be undone, and none passes for a person's words."""

import shlex
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.tools.entries import entry
from aforesaid.tools.tool import Id, Reach, Reply, Tool
from aforesaid.values.errors import AccessDeniedError, AforesaidError, InvalidInputError
from aforesaid.values.memory import SHARED_FROM, Memory, NoteKind

_DUPLICATE_CANDIDATES = 5  # The same text ranks at the top.

_Text = Annotated[
    str, Field(description="A sentence or two that can be understood without this conversation.")
]


class AddMemory(Tool):
    """Save a note for later conversations: a preference, a lasting fact, a decision or a lesson.

    If it replaces something that is already in memory, supersede that instead.
    """

    name = "add_memory"
    title = "Save a note"
    writes = True

    text: _Text
    kind: NoteKind = "fact"
    because: str = Field("", description="The reason, if there is one.")
    all_projects: bool = Field(
        False, description="True if it is about the user, and so holds outside this project too."
    )

    def run(self, reach: Reach) -> Reply:
        if known := self._duplicate(reach):
            return _receipt("already known", known)
        project = None if self.all_projects else reach.project
        return _receipt("saved", _write(reach, self.text, self.because, project, kind=self.kind))

    def _duplicate(self, reach: Reach) -> Memory | None:
        hits = reach.vault.search(
            self.text,
            limit=_DUPLICATE_CANDIDATES,
            user=reach.user,
            project=reach.project,
            kind=self.kind,
        )
        text, because = _plain(self.text), _plain(self.because)
        for note in (hit.memory for hit in hits):
            same = _plain(note.text) == text and because in ("", _plain(note.because or ""))
            reaches = note.project is None or (reach.project is not None and not self.all_projects)
            if same and reaches and note.author == reach.author:
                return note
        return None


class UpdateMemory(Tool):
    """Correct a memory that is wrong or badly worded. Its earlier wording stays in its history.

    A person's own words are never rewritten: your note then takes their place, under a new id.
    """

    name = "update_memory"
    title = "Correct a memory"
    writes = alters = True

    id: Id
    text: _Text
    because: str = Field("", description="A new reason. Leave it out to keep the present one.")

    def run(self, reach: Reach) -> Reply:
        old = _alterable(reach.require(self.id))
        because = self.because or old.because
        _require_capture(reach)
        if old.kind == "message" or old.origin != "model" or old.reviewed:
            return _replace(reach, old, self.text, because)
        return _receipt(
            "updated",
            reach.vault.edit(
                old.id, text=self.text, because=because, user=reach.user, project=reach.project
            ),
        )


class SupersedeMemory(Tool):
    """Save a note in place of a memory that was true but no longer is, such as a reversed decision.

    The old one leaves search, and stays on record as what held before.
    """

    name = "supersede_memory"
    title = "Replace an outdated memory"
    writes = alters = True

    id: Id
    text: _Text
    because: str = Field("", description="Why it changed.")

    def run(self, reach: Reach) -> Reply:
        return _replace(reach, _alterable(reach.require(self.id)), self.text, self.because)


class RecordOutcome(Tool):
    """Record what came of a decision or other note. It is recalled with the note from then on."""

    name = "record_outcome"
    title = "Record an outcome"
    writes = True

    id: Id
    text: str = Field(description="What happened. It replaces any earlier outcome.")

    def run(self, reach: Reach) -> Reply:
        id = _alterable(reach.require(self.id)).id
        _require_capture(reach)
        note = reach.vault.record_outcome(id, self.text, user=reach.user, project=reach.project)
        return _receipt("recorded", note)


class DeleteMemory(Tool):
    """Take one memory out of search and recall, when it is wrong or the user asks you to forget it.

    This retires it but does not erase it. Only the user can bring it back or erase it for good.
    """

    name = "delete_memory"
    title = "Retire a memory"
    writes = alters = True

    id: Id

    def run(self, reach: Reach) -> Reply:
        memory = reach.require(self.id)
        if not memory.retired_at:
            _alterable(memory)
            reach.vault.retire(memory.id, user=reach.user, project=reach.project)
        whose = ["--user", reach.user] if reach.user else []
        command = shlex.join(["aforesaid", "forget", memory.id, *whose])
        return {
            "status": "retired",
            "id": memory.id,
            "notice": f"To erase it for good, the user can run: {command}",
        }


class ShareMemory(Tool):
    """Share one memory with everyone who uses this vault, or take it back. Only if the user asks.

    To share something new, save it with add_memory first.
    """

    name = "share_memory"
    title = "Share a memory"
    writes = alters = True

    id: Id
    undo: bool = Field(False, description="True to take it back. The user's own copy stays.")

    def run(self, reach: Reach) -> Reply:
        id = (memory := reach.require(self.id)).id
        if memory.shared and self.undo:
            touched = [memory]
        else:
            touched = reach.vault.list(shared=True, metadata={SHARED_FROM: id}, user=reach.user)
        for shared in touched:
            if shared.pinned or SHARED_FROM not in shared.metadata:
                raise AccessDeniedError(
                    f"{shared.id} is pinned or has no other copy, so only a person changes it."
                )
        if self.undo:
            reach.vault.unshare(id, user=reach.user)
            return {"status": "no longer shared", "id": id}
        return _receipt("shared", reach.vault.share(id, user=reach.user, author=reach.author))


def _require_capture(reach: Reach) -> None:
    """The vault refuses a model's new note in a pause, but cannot tell whose an edit is."""
    is_paused = False
    with suppress(AforesaidError):  # An older server cannot say.
        is_paused = reach.vault.admin.pauses(user=reach.user).paused
    if is_paused:
        raise AccessDeniedError("The user has paused their memory. Nothing was saved.")


def _alterable(memory: Memory) -> Memory:
    if memory.superseded_by:
        raise InvalidInputError(f"{memory.id} was superseded. Use {memory.superseded_by} instead.")
    if memory.retired_at:
        raise InvalidInputError(f"{memory.id} was retired. Only the user can bring it back.")
    if memory.pinned:
        raise AccessDeniedError(f"The user pinned {memory.id}, so only they can change it.")
    if memory.shared:
        raise AccessDeniedError(f"{memory.id} is shared with others, so only a person changes it.")
    if memory.kind == "document":
        raise AccessDeniedError(f"{memory.id} is an application's document; only that changes it.")
    return memory


def _replace(reach: Reach, old: Memory, text: str, because: str | None) -> Reply:
    new = _write(reach, text, because, reach.project, supersedes=old.id)
    return _receipt("superseded", new) | {"replaces": old.id}


def _write(
    reach: Reach,
    text: str,
    because: str | None,
    project: str | None,
    *,
    kind: NoteKind | None = None,
    supersedes: str | None = None,
) -> Memory:
    return reach.vault.remember(
        text,
        kind=kind,
        because=because or None,
        supersedes=supersedes,
        origin="model",
        user=reach.user,
        project=project,
        session=reach.session,
        source=reach.source,
        agent=reach.agent,
        author=reach.author,
    )


def _receipt(status: str, memory: Memory) -> Reply:
    return {"status": status, **entry(memory)}


def _plain(text: str) -> str:
    """Text as it would be stored, less the differences that make no new point."""
    return " ".join(mask(text).split()).rstrip(".")
