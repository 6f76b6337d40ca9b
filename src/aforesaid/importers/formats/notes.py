"""Markdown and plain text: one note for each section, dated by front matter or the file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Note, all_or_broken
from aforesaid.importers.markdown import documents, sections
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import NOTE_KINDS
from aforesaid.values.skips import Skip

TITLE = "Notes"
SOURCE = "notes"

_DATE_IN_NAME = re.compile(r"(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])")
_WORD = re.compile(r"[A-Za-z]{2}|[^\W\x00-\x7f]")
_TIME = ("said_at", "date", "created", "created_at")


def read_text(text: str, file: File, times: Times) -> Iterator[Item]:
    for front_matter, body in documents(text):
        notes = _notes(body, Record(dict(front_matter), times=times), file)
        if "id" not in front_matter and any(" " in key for key in front_matter):
            notes = _as_first_read(notes, text)
        yield from all_or_broken(notes, "front matter") or [Skip.EMPTY]


def _as_first_read(notes: Iterator[Note], text: str) -> Iterator[Note]:
    """The first release took such front matter for text, and the notes keep those identities."""
    former = sections(text)
    for note in notes:
        last_line = note.text.rpartition("\n")[2]
        found = next((section for section in former if section.endswith(last_line)), None)
        yield replace(note, identity=derived_id(found.split())) if found else note


def _title(front_matter: Record, file: File) -> str:
    """What Obsidian calls a note by: its file's name, if that has a word, and its aliases."""
    is_named = "id" not in front_matter or front_matter.text("title", "aliases")
    name = PurePath(file.name).stem if is_named else ""
    names = (name, front_matter.text("title"), front_matter.text("aliases", "alias"))
    return ", ".join(dict.fromkeys(one for one in names if _WORD.search(one)))


def _notes(body: str, front_matter: Record, file: File) -> Iterator[Note]:
    name = PurePath(file.name).name
    named = _DATE_IN_NAME.search(name)
    said_at = (
        front_matter.time(*_TIME)
        or Record({"date in the name": named and named[0]}).time("date in the name")
        or file.modified_at
    )
    wanted = front_matter.text("kind", "type").lower()
    labels = {key: value for key, value in front_matter.fields.items() if key not in _TIME}
    for text in sections(body):
        yield Note(
            text=text,
            source=SOURCE,
            identity=derived_id(text.split()),
            title=_title(front_matter, file),
            origin="person",
            said_at=said_at,
            kind=next((kind for kind in NOTE_KINDS if kind == wanted), "fact"),
            metadata=labels | {"file": name},
        )
