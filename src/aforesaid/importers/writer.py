"""Putting what was read into the vault, which already knows what it holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from aforesaid.agents import hosts, renames
from aforesaid.api.vault import Vault
from aforesaid.home import projects
from aforesaid.importers.files import DAMAGE
from aforesaid.importers.items import Broken, Exported, Item, Message, Note, Thread
from aforesaid.importers.options import Options
from aforesaid.importers.summary import Summary
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import Memory
from aforesaid.values.reports import Captured
from aforesaid.values.skips import Skip

# Each batch is one transaction, short enough that a hook's write hardly waits for it.
_BATCH_MESSAGES = 200
_BATCH_CHARS = 1 << 19  # Holds the write lock briefly, however long the messages are.


@dataclass(slots=True)
class _Batch:
    thread: Thread
    messages: list[Message] = field(default_factory=list)


class Writer:
    """Stores the items of one file, and counts what becomes of each."""

    def __init__(
        self, vault: Vault, options: Options, summary: Summary, warn: Callable[[str], None]
    ) -> None:
        self._vault = vault
        self._options = options
        self._summary = summary
        self._warn = warn
        self._batches: dict[tuple[str | None, str], _Batch] = {}
        self._held_messages = self._held_chars = 0
        self._projects: dict[tuple[str | None, ...], str | None] = {}

    def write(self, items: Iterable[Item]) -> None:
        """Store them all. If reading fails, what came before is stored first."""
        try:
            for item in items:
                self.put(item)
        except (InvalidInputError, *DAMAGE):
            self._flush()
            raise
        self._flush()

    def put(self, item: Item) -> None:
        """Store or count one item. A message may wait for the rest of its batch."""
        match item:
            case Skip():
                self._summary.skipped[item.value] += 1
            case Broken(reason):
                self.put(Skip.BROKEN)
                self._warn(reason)
            case Exported(lines):
                self._reload(lines)
            case Message() | Note() if not item.text.strip():
                self.put(Skip.EMPTY)
            case Message():
                self._hold(item)
            case Note():
                self._remember(item)

    def _hold(self, message: Message) -> None:
        thread = message.thread
        if thread.folder and self._project_of(thread) is None:
            self.put(Skip.EXCLUDED_FOLDER)
            return
        try:  # Checked here, since the vault would refuse the whole batch.
            checks.text(message.text, "a message")
            checks.metadata(message.metadata)
        except InvalidInputError as error:
            self.put(Broken(f"session {thread.session}: {error}"))
            return
        key = (thread.user, thread.session)
        if self._must_flush(self._batches.get(key), message):
            self._flush()
        self._batches.setdefault(key, _Batch(thread)).messages.append(message)
        self._held_messages += 1
        self._held_chars += len(message.text)

    def _must_flush(self, batch: _Batch | None, message: Message) -> bool:
        is_full = self._held_messages >= _BATCH_MESSAGES or self._held_chars >= _BATCH_CHARS
        if batch is None:
            return is_full
        # The vault knows a message by its place in its turn, or with no turn in its session,
        # so neither is split between two calls.
        starts_turn = message.turn is not None and message.turn != batch.messages[-1].turn
        return batch.thread != message.thread or (is_full and starts_turn)

    def _flush(self) -> None:
        batches, self._batches = self._batches, {}
        self._held_messages = self._held_chars = 0
        for batch in batches.values():
            try:
                self._count(self._capture(batch.thread, batch.messages))
            except InvalidInputError as error:
                self.put(Broken(f"session {batch.thread.session}: {error}"))

    def _capture(self, thread: Thread, messages: list[Message]) -> Captured:
        if thread.is_excerpt:
            held = self._vault.list(session=thread.session, kind="message", user=self._options.user)
            if any(memory.source != thread.source for memory in held):
                return Captured(skipped={"duplicate": len(messages)})
        project = self._project_of(thread) if thread.folder else thread.project
        if project is None and thread.source in hosts.AGENTS:
            project = thread.source  # Without one, this work would show up in every project.
        captured = self._vault.capture(
            [_as_captured(message) for message in messages],
            session=thread.session,
            source=thread.source,
            agent=thread.agent,
            user=self._user(thread.user),
            project=self._options.project or project,
        )
        if thread.chat_log_session and captured.added:
            self._retire_chat_log(thread.chat_log_session, captured.memories)
        return captured

    def _retire_chat_log(self, session: str, successors: list[Memory]) -> None:
        """Take out of recall the same messages as they were stored with no date and no project."""
        said, user = {(one.role, one.text) for one in successors}, self._options.user
        for old in self._vault.list(session=session, user=user, limit=checks.MAX_PAGE):
            if (old.role, old.text) in said:
                self._vault.retire(old.id, user=user)

    def _reload(self, lines: Iterable[str]) -> None:
        if self._options.project or self._options.merge_users:
            raise InvalidInputError(
                "our own export is imported as it is. Leave out --project and --merge-users."
            )
        self._count(self._vault.import_(lines, user=self._options.user))

    def _remember(self, note: Note) -> None:
        if note.folder:
            project = self._project_of(Thread(source=note.source, session="", folder=note.folder))
            if project is None:
                self.put(Skip.EXCLUDED_FOLDER)
                return
            note = replace(note, project=project)
        asked_at = moments.now()
        text = note.text
        if note.title.casefold() not in text.casefold():
            text = f"{note.title}\n\n{text}"
        try:
            memory = self._store(note, text, note.identity)
            if note.title and memory.metadata.get("file") != note.metadata.get("file"):
                memory = self._store(note, text, derived_id(note.identity, note.title))
            if memory.stored_at >= asked_at:
                self._count(Captured(added=1))
            elif note.title and memory.version == 1 and self._entitle(memory, note, text):
                self._count(Captured(updated=1))
            else:
                self._count(Captured(skipped={"duplicate": 1}))
        except NotFoundError:
            self._summary.skipped["erased"] += 1
        except InvalidInputError as error:
            self.put(Broken(f"a note: {error}"))

    def _entitle(self, memory: Memory, note: Note, text: str) -> bool:
        """Give a note that was imported without its title or tags what it lacks."""
        is_titled = note.title.casefold() in memory.text.casefold()
        if is_titled and note.metadata.keys() <= memory.metadata.keys():
            return False
        edited = self._vault.edit(memory.id, text=text, metadata=note.metadata, user=memory.user)
        return edited.version > 1

    def _store(self, note: Note, text: str, identity: str) -> Memory:
        project = self._options.project or note.project
        return self._vault.remember(
            text,
            identity=derived_id(note.source, project, identity),
            kind=note.kind,
            origin=note.origin,
            said_at=note.said_at,
            expires_at=note.expires_at,
            source=note.source,
            user=self._user(note.user),
            project=project,
            session=note.session,
            agent=note.agent,
            metadata=note.metadata,
        )

    def _user(self, named: str | None) -> str | None:
        if named is None or self._options.merge_users:
            return self._options.user
        self._summary.name_user(named)
        return named

    def _project_of(self, thread: Thread) -> str | None:
        """The project that a hook in its folder would use, or None if the folder is excluded."""
        key = (thread.folder, thread.start, thread.remote)
        if key not in self._projects:
            path, start = (checks.storable(one or "") for one in key[:2])
            self._projects[key] = None
            if not projects.is_within(path, self._options.excluded_folders):
                project = projects.identify(path, start=start or None, remote=thread.remote)
                renames.follow(self._vault, project, self._options.user)
                self._projects[key] = project.id
        return self._projects[key]

    def _count(self, captured: Captured) -> None:
        self._summary.added += captured.added
        self._summary.updated += captured.updated
        self._summary.skipped.update(captured.skipped)


def _as_captured(message: Message) -> dict[str, Any]:
    fields = {
        "role": message.role,
        "content": message.text,
        "said_at": message.said_at,
        "turn": message.turn,
        "name": message.speaker,
        "metadata": message.metadata,
        "origin": message.origin,
        "branch": message.branch,
        "steps": message.steps,
        "reread": True,
        "may_be_copy": message.thread.source in hosts.AGENTS,
    }
    return {name: value for name, value in fields.items() if value}
