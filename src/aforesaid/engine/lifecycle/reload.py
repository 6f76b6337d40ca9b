"""Importing an export. Running it again adds nothing, so a failed import is simply repeated."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from aforesaid.engine.core import Core
from aforesaid.engine.index import indexing
from aforesaid.engine.lifecycle import changes, records, rules, upkeep
from aforesaid.engine.lifecycle.export import FORMAT_NAME, FORMAT_VERSION
from aforesaid.engine.trace import keeping
from aforesaid.store import memories, partitions, properties, threads, unread, versions
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.store.threads import Tombstone
from aforesaid.values import checks
from aforesaid.values.errors import AccessDeniedError, InvalidInputError
from aforesaid.values.memory import SHARED, holder_of
from aforesaid.values.policy import Policy
from aforesaid.values.reports import Captured

_BATCH = 200
_TYPES = ("header", "policy", "alias", "memory", "tombstone", "end")


def load(core: Core, lines: Iterable[str], only_user: str | None) -> Captured:
    """Add an export's contents. What comes before a bad line is kept."""
    if isinstance(lines, str):
        lines = lines.split("\n")
    if not isinstance(lines, Iterable):
        raise InvalidInputError(
            f"Give the export's lines, or the file opened as text, not {type(lines).__name__}."
        )
    loader = _Loader(core, checks.label(only_user, "user"))
    try:
        for number, line in enumerate(lines, 1):
            with records.naming(f"Line {number} of the export"):
                if not isinstance(line, str):
                    raise InvalidInputError(f"it is {type(line).__name__}. Open the file as text.")
                if line.strip("\ufeff \t\r\n"):
                    loader.take(json.loads(line.removeprefix("\ufeff")))
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"The export cannot be read as text: {error}") from error
    finally:
        loader.finish()
    if not loader.ended:
        raise InvalidInputError(
            f"The export is cut short after {loader.seen} memories. Those were imported; import "
            "a whole copy to add the rest."
        )
    changes.embed_all(core)
    if loader.seen < loader.promised:
        raise InvalidInputError(
            f"The export holds only {loader.seen} of its {loader.promised} memories. Those were "
            "imported; import a whole copy to add the rest."
        )
    return Captured(added=loader.added, skipped=dict(loader.skipped))


class _Loader:
    def __init__(self, core: Core, only_user: str | None) -> None:
        self._core, self._only_user = core, only_user
        with core.database.read() as tx:
            self._mask = properties.policy(tx).mask_secrets
        self._batch: list[records.Exported] = []
        self._stones: list[Tombstone] = []
        self._erased: dict[str | None, set[str]] = defaultdict(set)
        self._started = self.ended = False
        self.seen = self.promised = self.added = 0
        self.skipped: Counter[str] = Counter()

    def take(self, record: Mapping[str, Any]) -> None:
        if record.get("type") == "header" or not self._started:
            _check_header(record)
            self._started = True
        kind = checks.choice(record.get("type"), "type", _TYPES)
        self.ended = kind == "end"
        user = records.holder(record)
        if user == SHARED and self._core.share_right == "none":
            raise AccessDeniedError("The export holds shared memories, and this key may not share.")
        if kind in ("memory", "alias", "tombstone") and self._only_user not in (None, user):
            raise AccessDeniedError("The export holds another user's data.")
        if len(self._batch) + len(self._stones) >= _BATCH or (
            self._batch and holder_of(self._batch[0].row.memory) != user
        ):
            self._flush()
        if kind == "memory":
            self._batch.append(records.memory(record, mask=self._mask))
            self.seen += 1
        elif kind == "tombstone":
            self._stones.append(records.tombstone(record, self._core.user_tag(user)))
        elif kind == "alias":
            with self._core.writing(user) as tx:
                scope = self._core.whole_partition(tx, user)
                upkeep.merge(self._core, tx, scope, record["alias"], record["project"])
        elif kind == "policy" and self._only_user is None:
            self._adopt(Policy.from_json(json.dumps(record["policy"])))
        elif kind == "end":
            self.promised += checks.number(record["memories"], "memories", most=2**62)

    def _adopt(self, policy: Policy) -> None:
        """Only a new vault takes the export's rules: its retention could erase what others hold."""
        with self._core.database.read() as tx:
            is_new = properties.get(tx, "policy") is None and not memories.any_at_all(tx)
        if is_new:
            rules.adopt(self._core, policy)
            self._mask = policy.mask_secrets

    def finish(self) -> None:
        """Write what waits. The id of a user whose memories all stay erased does not come back."""
        self._flush()
        for user in self._erased:
            with self._core.writing(user) as tx:
                partitions.drop_if_empty(tx, partitions.find(tx, user))

    def _flush(self) -> None:
        batch, stones, self._batch, self._stones = self._batch, self._stones, [], []
        if batch:
            user = holder_of(batch[0].row.memory)
            with self._core.writing(user) as tx:
                self._insert(tx, self._core.whole_partition(tx, user), batch)
        if stones:
            with self._core.database.write() as tx:
                held = memories.known_ids(tx, [stone.id for stone in stones])
                threads.bury(tx, [stone for stone in stones if stone.id not in held])

    def _insert(self, tx: Transaction, scope: Scope, batch: list[records.Exported]) -> None:
        ids = [item.row.memory.id for item in batch]
        cited = [id for item in batch for id in item.row.memory.cites]
        erased, held = threads.buried(tx, ids + cited), memories.known_ids(tx, ids)
        erased |= self._erased.get(scope.user, set()).intersection(cited)
        aliases = partitions.aliases(tx, scope.partition)
        rows: list[Stored] = []
        for item in batch:
            memory = item.row.memory
            memory = replace(memory, project=aliases.get(memory.project or "", memory.project))
            key_scope = replace(scope, projects=(memory.project or "",))
            if memory.id in held:
                self.skipped["duplicate"] += 1
            elif erased.intersection((memory.id, *memory.cites)):
                self.skipped["erased"] += 1
                erased.add(memory.id)  # The notes that cite it stay out as well.
                self._erased[scope.user].add(memory.id)
            elif (
                memory.key and not memory.retired_at and memories.by_key(tx, key_scope, memory.key)
            ):
                self.skipped["key taken"] += 1
            else:
                row = replace(item.row, memory=memory, place=_free_place(tx, scope, item.row))
                rows.append(memories.insert(tx, scope.partition, row))
                versions.save(tx, rows[-1].seq, item.versions)
                held.add(memory.id)
        if self._core.settings.trace:
            done = {item.row.memory.id: item.trace for item in batch if item.trace}
            for row in memories.by_id(tx, scope, done.keys()):
                keeping.add(tx, row, done[row.memory.id])
        if rows:
            indexing.index(tx, scope.partition, rows)
            unread.add(tx, [row.seq for row in rows if not row.memory.shared])
            self._core.record(tx, "imported", scope.user, [row.memory.id for row in rows])
            self.added += len(rows)


def _free_place(tx: Transaction, scope: Scope, row: Stored) -> int | None:
    """A message's own place or, if this vault has another there, the end of its thread."""
    if row.place is not None and memories.around(tx, scope, row.thread, row.place, row.place):
        return threads.end(tx, row.thread)
    return row.place


def _check_header(record: Mapping[str, Any]) -> None:
    if record.get("format") != FORMAT_NAME:
        raise InvalidInputError("an Aforesaid export starts with its header, and this does not")
    if checks.number(record["version"], "version") > FORMAT_VERSION:
        raise InvalidInputError("a newer version of Aforesaid wrote it. Upgrade to import it.")
