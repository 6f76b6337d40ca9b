"""The Markdown files in which Claude Code's model keeps its own memory of a project."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath

from aforesaid.agents.hosts.claude_code import HOST
from aforesaid.agents.hosts.transcripts.fields import decoded
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Note
from aforesaid.importers.markdown import documents, sections
from aforesaid.values.identity import derived_id
from aforesaid.values.skips import Skip

TITLE = "Claude Code's memory"
SOURCE = "claude-code-memory"

_INDEX_LINE = re.compile(r"^[-*] \[.*?\]\([^:)]+\.md\).*\n?", re.MULTILINE)
_IS_FEEDBACK = re.compile(r"^\s*type: *['\"]?feedback", re.MULTILINE)
_OPENING_RECORDS = 50  # A transcript names its folder within the first few.


def find() -> list[Path]:
    """Those on this machine."""
    folders = [*HOST.folder().glob("projects/*/memory"), *_chosen_folder()]
    return sorted(file for folder in folders for file in folder.glob("*.md") if file.is_file())


def recognises(file: File) -> bool:
    """By its place, since a model may give it any shape."""
    path = file.path.absolute() if file.path else PurePath(file.name)
    return path.match("projects/*/memory/*.md") or path.parent in _chosen_folder()


def read_text(text: str, file: File) -> Iterator[Item]:
    path = Path(file.name).absolute()
    is_for_all = path.parent in _chosen_folder()
    fields, body = next(documents(text))
    body = _INDEX_LINE.sub("", body)  # Each points to a file that says the same in full.
    parts = [body.strip()] if fields else sections(body)
    said = [part for part in parts if re.search(r"^[^#\n]", part, re.MULTILINE)]
    for part in said:
        yield Note(
            text=part,
            title=fields.get("description", ""),
            source=SOURCE,
            identity=derived_id(part.split()),
            origin="model",
            said_at=file.modified_at,
            kind="preference" if fields and _IS_FEEDBACK.search(text) else "fact",
            folder=None if is_for_all else folder_of(path.parents[1]),
            project=None if is_for_all else path.parents[1].name,
            metadata={"file": path.name},
        )
    if not said:
        yield Skip.EMPTY


def folder_of(sessions: Path) -> str | None:
    """The working folder behind one of Claude Code's `projects`, whose name has dashes for it."""
    with suppress(OSError):
        for transcript in sessions.glob("*.jsonl"):
            with transcript.open(errors="replace") as lines:
                named = (decoded(line).text("cwd") for line in islice(lines, _OPENING_RECORDS))
                if _dashed(folder := next(filter(None, named), "")) == sessions.name:
                    return folder
    return next(_folders_named(sessions.name, Path("/")), None)


def _folders_named(dashed: str, within: Path) -> Iterator[str]:
    with suppress(OSError):
        for path in sorted(within.iterdir()):
            if (name := _dashed(str(path))) == dashed:
                yield str(path)
            elif dashed.startswith(f"{name}-"):
                yield from _folders_named(dashed, path)


def _dashed(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", folder)


def _chosen_folder() -> list[Path]:
    """The one folder that `autoMemoryDirectory` gives all projects, if it is set."""
    with suppress(OSError):
        settings = decoded((HOST.folder() / "settings.json").read_text("utf-8-sig", "replace"))
        if chosen := settings.text("autoMemoryDirectory"):
            return [Path(chosen).expanduser()]
    return []
