"""A view of a JSON object from a format that nobody promises to keep stable."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from aforesaid.agents.hosts.payload import text_of
from aforesaid.importers.times import DateOrder, parse_time
from aforesaid.values.errors import InvalidInputError


@dataclass(frozen=True, slots=True)
class Record:
    """Typed access to fields. One that is missing, or of another type, reads as empty."""

    fields: dict[str, Any]
    line: int = 0
    date_order: DateOrder | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __bool__(self) -> bool:
        return bool(self.fields)

    def get(self, name: str) -> object:
        """The field as it is."""
        return self.fields.get(name)

    def flag(self, name: str) -> bool:
        """Whether the field is `true`."""
        return self.fields.get(name) in (True, "true")

    def text(self, *names: str) -> str:
        """The first of these fields that holds text, or a whole number, as ids may."""
        for name in names:
            value = self.fields.get(name)
            if isinstance(value, str) and value:
                return value
            if type(value) is int or (isinstance(value, float) and value.is_integer()):
                return str(int(value))
        return ""

    def time(self, *names: str) -> datetime | None:
        """The first of these fields that is set. One that is not a time is an error."""
        for name in names:
            try:
                if moment := parse_time(self.fields.get(name), self.date_order):
                    return moment
            except InvalidInputError as error:
                raise InvalidInputError(f"{name} {error}") from None
        return None

    def child(self, name: str) -> "Record":
        """The object in this field."""
        value = self.fields.get(name)
        return Record(value if isinstance(value, dict) else {}, self.line, self.date_order)

    def elements(self, name: str) -> list[object]:
        """The array in this field."""
        value = self.fields.get(name)
        return value if isinstance(value, list) else []

    def children(self, name: str) -> list["Record"]:
        """The objects of the array in this field, with a bare string as `{"text": …}`."""
        return [
            Record(one if isinstance(one, dict) else {"text": one}, self.line, self.date_order)
            for one in self.elements(name)
            if isinstance(one, dict | str)
        ]

    def content(self, name: str = "content") -> str:
        """What a message says: a string, or the text blocks of an array, as a hook reads it."""
        if not isinstance(self.fields.get(name), list):
            return self.text(name).strip()
        return text_of([part.fields for part in self.children(name) if not part.flag("thought")])

    def has_block(self, *types: str) -> bool:
        """Whether `content` holds a block of one of these types."""
        return any(block.text("type") in types for block in self.children("content"))
