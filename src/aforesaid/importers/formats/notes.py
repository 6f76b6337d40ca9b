"""Markdown and plain text: one note for each section, dated by front matter or the file."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Note, Skip, all_or_broken
from aforesaid.importers.markdown import documents, sections
from aforesaid.importers.record import Record
from aforesaid.importers.times import DateOrder
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import NOTE_KINDS

TITLE = "Notes"
SOURCE = "notes"

_DATE_IN_NAME = re.compile(r"(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])")
_TIME = ("said_at", "date", "created", "created_at")


def read_text(text: str, file: File, date_order: DateOrder | None) -> Iterator[Item]:
    for front_matter, body in documents(text):
        fields = Record(dict(front_matter), date_order=date_order)
        yield from all_or_broken(_notes(body, fields, file), "front matter") or [Skip.EMPTY]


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
            origin="person",
            said_at=said_at,
            kind=next((kind for kind in NOTE_KINDS if kind == wanted), "fact"),
            metadata=labels | {"file": name},
        )
