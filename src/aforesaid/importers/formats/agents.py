"""Coding agents' histories, each read as its host's hook reads it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path, PurePath

from aforesaid.agents.hosts.base import Host
from aforesaid.agents.hosts.transcripts import codex
from aforesaid.agents.hosts.transcripts.turns import Reading, Turn
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Thread
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times
from aforesaid.values.identity import derived_id
from aforesaid.values.skips import Skip


class History:
    """The format of one host's JSON files, for a file at some path."""

    def __init__(self, host: Host, path: PurePath) -> None:
        self.TITLE = host.title
        self._host, self._path = host, path

    def recognises(self, record: Record) -> bool:
        return self._host.recognises(record, self._path)

    def read(self, records: Iterator[Record], file: File) -> Iterator[Item]:
        first, path = next(records), Path(file.name)
        thread = Thread(source=self._host.name, session=path.stem)
        records = chain([first], records)
        if codex.is_header(first) and "payload" not in first:
            records = iter(held := list(records))
            opening = next((one for one in held if "role" in one), first)
            former = derived_id([codex.item_text(opening)], None)
            thread = replace(thread, chat_log_session=former)
        return items_of(self._host.turns(records, path), thread, first.times)


def items_of(reading: Reading, thread: Thread, times: Times) -> Iterator[Item]:
    """The messages of these turns. `thread` says what they leave out."""
    said_at: datetime | None = None
    for turn in reading:
        if isinstance(turn, Skip):
            yield turn
            continue
        place, steps = _thread_of(turn, thread), turn.steps
        for said in turn.messages:
            said_at = times.read(said.at, "the time") or said_at
            yield Message(
                place,
                said.role,
                said.text,
                said_at,
                turn.id,
                metadata=dict(said.metadata),
                origin=said.origin,
                branch=turn.branch or None,
                steps=steps,
            )
            steps = [] if said.text else steps


def _thread_of(turn: Turn, thread: Thread) -> Thread:
    return replace(
        thread,
        session=turn.session or thread.session,
        folder=turn.folder or None,
        start=turn.start or None,
        remote=turn.remote or None,
        user=turn.user,
    )
