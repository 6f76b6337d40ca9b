"""A view of a JSON object from a format that nobody promises to keep stable."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Fields:
    """Typed access to fields. One that is missing, or of another type, reads as empty."""

    fields: dict[str, Any]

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

    def child(self, name: str) -> Self:
        """The object in this field."""
        value = self.fields.get(name)
        return replace(self, fields=value if isinstance(value, dict) else {})

    def elements(self, name: str) -> list[object]:
        """The array in this field."""
        value = self.fields.get(name)
        return value if isinstance(value, list) else []

    def children(self, name: str) -> list[Self]:
        """The objects of the array in this field, with a bare string as `{"text": …}`."""
        return [
            replace(self, fields=one if isinstance(one, dict) else {"text": one})
            for one in self.elements(name)
            if isinstance(one, dict | str)
        ]

    def content(self, name: str = "content") -> str:
        """What a message says: a string, or the text blocks of an array."""
        if not isinstance(self.fields.get(name), list):
            return self.text(name).strip()
        return text_of(part for part in self.children(name) if not part.flag("thought"))

    def has_block(self, *types: str) -> bool:
        """Whether `content` holds a block of one of these types."""
        return any(block.text("type") in types for block in self.children("content"))


def text_of(blocks: Iterable[Fields]) -> str:
    """The words in the blocks of a message."""
    texts = (block.get("text") for block in blocks if block.text("type") in ("text", ""))
    return "\n\n".join(text for text in texts if text and isinstance(text, str)).strip()


def decoded(value: object) -> Fields:
    """An object that may come as JSON text, as a tool's arguments and output do."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = None
    return Fields(value if isinstance(value, dict) else {})
