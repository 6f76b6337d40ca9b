"""Our own export. The vault reads it, once it is spelled and laid out as it was written."""

import json
from collections.abc import Iterator

from aforesaid.engine.lifecycle.export import FORMAT_NAME
from aforesaid.importers.files import File
from aforesaid.importers.items import Exported, Item
from aforesaid.importers.record import Record

TITLE = "Aforesaid export"


def recognises(record: Record) -> bool:
    return record.text("format") == FORMAT_NAME


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    yield Exported(json.dumps(_as_exported(record)) for record in records)


def _as_exported(record: Record) -> dict[str, object]:
    versions = [_with_iso_times(version) for version in record.children("versions")]
    return _with_iso_times(record) | ({"versions": versions} if versions else {})


def _with_iso_times(record: Record) -> dict[str, object]:
    """Its fields with their times in ISO 8601 again, should another program have respelled them."""
    times = {name: record.time(name) for name in record.fields if name.endswith("_at")}
    return record.fields | {name: at.isoformat() for name, at in times.items() if at}
