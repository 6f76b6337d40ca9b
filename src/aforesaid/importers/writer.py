"""Putting what was read into the vault, which already knows what it holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from aforesaid.agents import hosts
from aforesaid.api.vault import Vault
from aforesaid.home import projects
from aforesaid.importers.files import DAMAGE
from aforesaid.importers.items import Broken, Exported, Item, Message, Note, Skip, Thread
from aforesaid.importers.options import Options
from aforesaid.importers.summary import Summary
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.identity import derived_id
from aforesaid.values.reports import Captured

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
        self._is_garbled = False
        self._projects: dict[str, str | None] = {}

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
        if isinstance(item, Message | Note) and "\ufffd" in item.text and not self._is_garbled:
            self._is_garbled = True
            self._warn("some characters read as \ufffd. If it is not Unicode, pass --encoding.")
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
        if thread.folder and self._project_of(thread.folder) is None:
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
        project = self._project_of(thread.folder) if thread.folder else thread.project
        if project is None and thread.source in hosts.AGENTS:
            project = thread.source  # Without one, this work would show up in every project.
        return self._vault.capture(
            [_as_captured(message) for message in messages],
            session=thread.session,
            source=thread.source,
            agent=thread.agent,
            user=self._user(thread.user),
            project=self._options.project or project,
        )

    def _reload(self, lines: Iterable[str]) -> None:
        if self._options.project or self._options.merge_users:
            raise InvalidInputError(
                "our own export is imported as it is. Leave out --project and --merge-users."
            )
        self._count(self._vault.import_(lines, user=self._options.user))

    def _remember(self, note: Note) -> None:
        project = self._options.project or note.project
        asked_at = moments.now()
        try:
            memory = self._vault.remember(
                note.text,
                identity=derived_id(note.source, project, note.identity),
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
        except NotFoundError:
            self._summary.skipped["erased"] += 1
        except InvalidInputError as error:
            self.put(Broken(f"a note: {error}"))
        else:
            is_new = memory.stored_at >= asked_at
            self._count(Captured(added=1) if is_new else Captured(skipped={"duplicate": 1}))

    def _user(self, named: str | None) -> str | None:
        if named is None or self._options.merge_users:
            return self._options.user
        self._summary.name_user(named)
        return named

    def _project_of(self, folder: str) -> str | None:
        """The project that a hook in this folder would use, or None if the folder is excluded."""
        if folder not in self._projects:
            path = checks.storable(folder)
            is_excluded = projects.is_within(path, self._options.excluded_folders)
            self._projects[folder] = None if is_excluded else projects.identify(path).id
        return self._projects[folder]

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
    }
    return {name: value for name, value in fields.items() if value}
