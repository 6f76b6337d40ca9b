"""claude-mem's database: the person's prompts, and its model's observations and summaries."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from sqlite3 import Connection

from aforesaid.agents.hosts.base import folder_from
from aforesaid.agents.hosts.claude_code import HOST
from aforesaid.agents.hosts.transcripts.fields import decoded
from aforesaid.importers.database import tables
from aforesaid.importers.files import File
from aforesaid.importers.formats.memory_files import folder_of
from aforesaid.importers.items import Item, Message, Note, Thread
from aforesaid.importers.record import Record
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import NoteKind
from aforesaid.values.skips import Skip

TITLE = SOURCE = "claude-mem"
TABLES = {"sdk_sessions", "observations"}

_KINDS: dict[str, NoteKind] = {"decision": "decision", "bugfix": "lesson"}
_SUMMARY = ("request", "investigated", "learned", "completed", "next_steps", "notes")
_TIME = ("created_at", "created_at_epoch")
# Its columns come by migration, so rows are read whole. Early releases had the second names.
_HOSTS_ID = ("content_session_id", "claude_session_id")
_OWN_ID = ("memory_session_id", "sdk_session_id")


def find() -> list[Path]:
    """The one on this machine, if there is one."""
    folder = usual = Path.home() / ".claude-mem"
    with suppress(OSError):
        settings = decoded((usual / "settings.json").read_text("utf-8-sig", "replace"))
        folder = Path(settings.text("CLAUDE_MEM_DATA_DIR") or usual)
    return list(folder_from("CLAUDE_MEM_DATA_DIR", folder).glob("claude-mem.db"))


def read_database(database: Connection, file: File) -> Iterator[Item]:
    places = _Places(database)
    sessions = list(_rows(database, "sdk_sessions"))
    by_hosts_id = {row.text(*_HOSTS_ID): row for row in sessions}
    hosts_ids = {row.text(*_OWN_ID): row.text(*_HOSTS_ID) for row in sessions}
    for row in _rows(database, "user_prompts"):
        session, prompt = row.text(*_HOSTS_ID), row.text("prompt_text")
        thread = places.thread(session, by_hosts_id.get(session, row).text("project"))
        said = HOST.said_in(prompt, "") if prompt != "[media prompt]" else []
        yield from (Message(thread, "user", one.text, row.time(*_TIME)) for one in said)
        if not said:
            yield Skip.MACHINE
    for table, text_of in (("observations", _observation), ("session_summaries", _summary)):
        for row in _rows(database, table):
            session = hosts_ids.get(row.text(*_OWN_ID), "")
            thread = places.thread(session, row.text("merged_into_project", "project"))
            is_sensitive = row.text("type") == "sensitive"
            yield Skip.SENSITIVE if is_sensitive else _note(text_of(row), row, thread)


class _Places:
    """Finds the folders of sessions, since claude-mem knows a project only by its folder's name."""

    def __init__(self, database: Connection) -> None:
        self._of_session: dict[str, str | None] = {}
        self._of_name: dict[str, set[str]] = {}
        for sessions in HOST.folder().glob("projects/*"):
            if folder := folder_of(sessions):
                self._of_name.setdefault(PurePath(folder).name, set()).add(folder)
                self._of_session |= {path.stem: folder for path in sessions.glob("*.jsonl")}
        for row in _rows(database, "tool_uses"):
            if folder := row.text("cwd"):
                self._of_session.setdefault(row.text(*_HOSTS_ID), folder)
                path, name = PurePath(folder), row.text("project")
                roots = [str(one) for one in (path, *path.parents) if one.name == name]
                self._of_name.setdefault(name, set()).update(roots[:1])

    def thread(self, session: str, project: str) -> Thread:
        name = project.partition("/")[0] or SOURCE  # A worktree's is "repository/worktree".
        named = self._of_name.get(name, ())
        folder = self._of_session.get(session) or (min(named) if len(named) == 1 else None)
        return Thread(source=SOURCE, session=session, folder=folder, project=name, is_excerpt=True)


def _rows(database: Connection, table: str) -> Iterator[Record]:
    if table in tables(database):
        for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid"):
            yield Record(dict(row))


def _observation(row: Record) -> str:
    facts = "\n".join(f"- {fact}" for fact in _listed(row, "facts"))
    files = ", ".join(_listed(row, "files_modified"))
    heading = ". ".join(filter(None, (row.text("title").rstrip("."), row.text("subtitle"))))
    parts = (heading, row.text("narrative", "text"), facts, files and f"Changed: {files}")
    return "\n\n".join(filter(None, parts))


def _summary(row: Record) -> str:
    said = {name.replace("_", " ").capitalize(): row.text(name).strip() for name in _SUMMARY}
    return "\n\n".join(f"{label}: {text}" for label, text in said.items() if text)


def _listed(row: Record, name: str) -> list[str]:
    items = decoded(f'{{"items": {row.text(name)}}}').elements("items")
    return [item for item in items if isinstance(item, str)]


def _note(text: str, row: Record, thread: Thread) -> Note:
    return Note(
        text=text,
        source=SOURCE,
        identity=derived_id(text.split()),
        origin="model",
        said_at=row.time(*_TIME),
        kind=_KINDS.get(row.text("type"), "fact"),
        folder=thread.folder,
        project=thread.project,
        session=thread.session or None,
        metadata={"type": row.text("type") or "summary"},
    )
