"""A JSON object of a file that is being imported."""

from dataclasses import dataclass, field
from datetime import datetime

from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.importers.times import Times


@dataclass(frozen=True, slots=True)
class Record(Fields):
    """Fields that know their line, and how their file's times are read."""

    line: int = 0
    times: Times = field(default_factory=Times, compare=False)

    def time(self, *names: str) -> datetime | None:
        """The first of these fields that holds a time."""
        return next(filter(None, (self.times.read(self.get(name), name) for name in names)), None)
