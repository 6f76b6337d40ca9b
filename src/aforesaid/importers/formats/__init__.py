"""The formats that we read, one module each, and how they are told apart by shape."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from sqlite3 import Connection
from typing import Protocol

from aforesaid.agents import hosts
from aforesaid.importers.files import File
from aforesaid.importers.formats import (
    chat,
    chatgpt,
    claude_ai,
    claude_mem,
    export,
    mem0,
    memory_files,
    openclaw,
    opencode,
)
from aforesaid.importers.formats.agents import History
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


DATABASE_FORMATS: tuple[DatabaseFormat, ...] = (openclaw, opencode, claude_mem)

WITH_ATTACHMENTS = {chatgpt.TITLE, claude_ai.TITLE, *(hosts.get(one).title for one in hosts.AGENTS)}
"""Formats whose folders also hold uploads and tool output, which must not pass for notes."""

_LOOSELY_KNOWN = ("claude-code", "openclaw")  # Their shapes fit those of hosts built on them.


def find_other_memories() -> dict[str, list[Path]]:
    """The files in which other programs keep memories on this machine, by their format's title."""
    return {one.TITLE: files for one in (claude_mem, memory_files) if (files := one.find())}


def json_formats(file: File) -> list[JsonFormat]:
    """The formats to try, loosest last: the first to recognise a record reads the file."""
    agents = sorted(hosts.AGENTS, key=lambda name: name in _LOOSELY_KNOWN)
    histories = [History(hosts.get(name), PurePath(file.name)) for name in agents]
    return [export, chatgpt, claude_ai, *histories, mem0, chat]
