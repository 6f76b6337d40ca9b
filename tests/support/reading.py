"""Reading a file as an import would, without a vault, and what a vault kept of it."""

import io
import json
from dataclasses import dataclass, field

from aforesaid.importers import Options
from aforesaid.importers.files import File
from aforesaid.importers.items import Broken, Message, Note
from aforesaid.importers.reading import Reader
from aforesaid.values.skips import Skip


@dataclass
class Read:
    title: str = ""
    items: list = field(default_factory=list)
    warnings: list = field(default_factory=list)

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def said(self):
        return [(one.role, one.text, one.said_at) for one in self.of(Message)]

    @property
    def texts(self):
        return [one.text for one in self.of(Message | Note)]

    @property
    def broken(self):
        return [one.reason for one in self.of(Broken)]

    @property
    def skips(self):
        return self.of(Skip)


def steps_of(vault):
    """The steps of every turn in a vault."""
    lines = map(json.loads, vault.admin.export())
    return [step for line in lines for step in line.get("steps") or ()]


def read(data, name="file.json", **options):
    """Read bytes, text, or a value to be written as JSON."""
    if not isinstance(data, bytes):
        data = (data if isinstance(data, str) else json.dumps(data)).encode()
    result = Read()
    file = File(name=name, size=len(data), opener=lambda: io.BytesIO(data))
    reader = Reader(
        file, Options(**options), aside=result.items.append, warn=result.warnings.append
    )
    with reader.open(lambda count: None) as (result.title, items):
        for item in items:
            result.items.append(item)
    return result
