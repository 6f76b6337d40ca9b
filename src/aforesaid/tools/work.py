"""The tools that tell what was done: to a file, in a period, and in each session."""

from dataclasses import asdict
from datetime import date, datetime, timedelta

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from aforesaid.tools.tool import Reach, Reply, Tool
from aforesaid.values import moments
from aforesaid.values.reports import Session, Work

_MOST_PIECES, _MOST_FILES = 40, 8
"""Together about 5,000 tokens. Hosts cut or refuse a tool's result at a few times that."""


class Why(Tool):
    """List the earlier turns that edited a file, newest first, each with its request and reason."""

    name = "why"
    title = "Why a file is as it is"

    path: str = Field(description="Relative to the project's root.")
    limit: int = Field(10, ge=1, le=_MOST_PIECES)

    def run(self, reach: Reach) -> Reply:
        found = reach.vault.why(self.path, limit=self.limit, user=reach.user, project=reach.project)
        return {"results": list(map(_entry, found))}


class Recap(Tool):
    """List what was worked on in a period, oldest first, as for a stand-up or a report."""

    name = "recap"
    title = "Recap recent work"

    since: date | SkipJsonSchema[None] = Field(
        None, description="The first day, as YYYY-MM-DD. By default a week ago."
    )
    until: date | SkipJsonSchema[None] = Field(None, description="The last day, as YYYY-MM-DD.")

    def run(self, reach: Reach) -> Reply:
        since = self.since or (self.until or moments.now().date()) - timedelta(days=7)
        found = reach.vault.recap(
            since=since, until=self.until, user=reach.user, project=reach.project
        )
        more = {"earlier": len(found) - _MOST_PIECES} if len(found) > _MOST_PIECES else {}
        return {"results": list(map(_entry, found[-_MOST_PIECES:])), **more}


class Sessions(Tool):
    """List earlier sessions, latest first, each with its title, branch and command to resume it."""

    name = "sessions"
    title = "List sessions"

    limit: int = Field(10, ge=1, le=_MOST_PIECES)

    def run(self, reach: Reach) -> Reply:
        found = reach.vault.sessions(limit=self.limit, user=reach.user, project=reach.project)
        return {"results": list(map(_entry, found))}


def _entry(record: Work | Session) -> Reply:
    entry = {name: value for name, value in asdict(record).items() if value and name != "opening"}
    for name, value in entry.items():
        if isinstance(value, datetime):
            entry[name] = value.isoformat(timespec="minutes")
        elif name == "files":
            entry[name] = value[:_MOST_FILES]
    return entry
