"""The formats that we read, one module each, and how they are told apart by shape."""

from collections.abc import Callable, Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Protocol

from aforesaid.importers.files import File
from aforesaid.importers.formats import (
    chat,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    deepseek,
    export,
    gemini,
    mem0,
    openclaw,
    opencode,
)
from aforesaid.importers.items import Item
from aforesaid.importers.record import Record


class JsonFormat(Protocol):
    """A module that reads files of JSON records."""

    TITLE: str

    def recognises(self, record: Record) -> bool:
        """Whether this record, from near the start of a file, is of this format."""

    def read(self, records: Iterator[Record], file: File) -> Iterator[Item]:
        """What the file holds, in order."""


class DatabaseFormat(Protocol):
    """A module that reads SQLite files."""

    TITLE: str
    TABLES: set[str]

    def read_database(self, database: Connection, file: File) -> Iterator[Item]:
        """What the database holds, one session after another."""


# The first to recognise a record reads the file, so the loosest shapes come last.
JSON_FORMATS: tuple[JsonFormat, ...] = (
    export,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    deepseek,
    gemini,
    openclaw,
    opencode,
    mem0,
    chat,
)
DATABASE_FORMATS: tuple[DatabaseFormat, ...] = (openclaw, opencode)

HISTORIES: dict[str, Callable[[], Iterator[Path]]] = {
    "claude-code": claude_code.history,
    "codex": codex.history,
    "opencode": opencode.history,
    "openclaw": openclaw.history,
    "deepseek": deepseek.history,
    "gemini": gemini.history,
}
"""Where each coding agent keeps its past sessions."""

WITH_ATTACHMENTS = {
    format.TITLE
    for format in (chatgpt, claude_ai, claude_code, codex, deepseek, gemini, openclaw, opencode)
}
"""Formats whose folders also hold uploads and tool output, which must not pass for notes."""
