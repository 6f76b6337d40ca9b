"""Makes a note of each lasting thing that a person says, and lets it replace what it outdates.

A message is read twice: by its wording as it is captured, and then with the embedding model.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from aforesaid.engine.core import Core
from aforesaid.engine.index import models
from aforesaid.engine.lifecycle import changes
from aforesaid.engine.notes import comparing, probe, statements
from aforesaid.engine.notes.statements import Statement
from aforesaid.store import memories, partitions, threads, unread
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values.errors import UnavailableError
from aforesaid.values.identity import derived_id, mark_of
from aforesaid.values.memory import OVERRIDES, TOPIC, Memory, without_withdrawn

# Personal chats stay out of work prompts, so even a fact from these keeps its project.
_CHAT_EXPORTS = ("chatgpt", "claude-ai")
_STEP = 64  # Messages. Short steps let other jobs run, and a vault close, in between.
_COMPARED = 300  # The latest notes that a new one may repeat or replace. Bounds a capture's time.
_ROLE_PLAY_MESSAGES = 20  # How long a game that was opened earlier in a session is taken to last.


def read_plainly(core: Core, tx: Transaction, scope: Scope, rows: Sequence[Stored]) -> list[Stored]:
    """Make the notes that need no model, and queue for it the messages that may hold more."""
    notes, promising = [], []
    unscored: probe.Scores | None = {} if core.settings.embedding == "off" else None
    for row in rows:
        if texts := _candidates(scope, row.memory):
            found = _judged(row.memory, dict.fromkeys(texts, unscored))
            notes += _learn(core, tx, scope, row, [one for one in found if one.sure])
            promising.append(row.seq)
    if promising:
        unread.add(tx, promising, awaits_model=True)
    return notes


def read_with_model(core: Core, user: str | None, seqs: Sequence[int]) -> int:
    """Finish with these messages and say how many they were; 0 while the model is away."""
    with core.database.read() as tx:
        scope, model = core.whole_partition(tx, user), models.read(tx, core.settings).wanted
        rows = memories.by_seq(tx, scope, seqs)
    texts = {row.memory.text: _candidates(scope, row.memory) for row in rows}
    scores = None
    with suppress(UnavailableError), core.embedders.using(model, wait=True) as embedder:
        scores = statements.classify(embedder, [text for some in texts.values() for text in some])
    if scores is None:
        return 0  # The vault's status has the reason.
    notes = []
    with core.database.write() as tx:
        for row in _still_there(tx, scope, seqs):
            if row.memory.text in texts:  # Or else it was edited meanwhile, and waits again.
                read = {text: scores.get(text) for text in _candidates(scope, row.memory)}
                notes += _learn(core, tx, scope, row, _judged(row.memory, read))
                unread.remove(tx, [row.seq])
    changes.embed(core, scope.partition, notes)
    return len(seqs)


def after_capture(core: Core, scope: Scope, rows: Sequence[Stored]) -> None:
    """Have the model read these messages now, unless the background does that."""
    if core.settings.embedding == "inline" and (
        seqs := [row.seq for row in rows if _candidates(scope, row.memory)]
    ):
        read_with_model(core, scope.user, seqs)


def read_again(core: Core, message: Memory) -> None:
    """Make the notes of a message that was edited."""
    if message.kind == "message":
        with core.database.write() as tx:
            scope = core.whole_partition(tx, message.user)
            seqs = [row.seq for row in memories.by_id(tx, scope, [message.id])]
            rows = _still_there(tx, scope, seqs)
            notes = read_plainly(core, tx, scope, rows)
        changes.embed(core, scope.partition, notes)
        after_capture(core, scope, rows)


def is_due(core: Core, tx: Transaction) -> bool:
    """Whether `step` has anything to do."""
    passes = (False,) if core.settings.embedding == "off" else (False, True)
    return any(unread.first(tx, 1, awaits_model=awaits) for awaits in passes)


def step(core: Core) -> int:
    """Read some of the messages that wait, and say how many."""
    with core.database.read() as tx:
        fresh, waiting = (unread.first(tx, _STEP, awaits_model=x) for x in (False, True))
    for user, seqs in fresh.items():
        with core.database.write() as tx:
            scope = core.whole_partition(tx, user)
            rows = _still_there(tx, scope, seqs)
            unread.remove(tx, seqs)
            notes = read_plainly(core, tx, scope, rows)
        changes.embed(core, scope.partition, notes)
    done = sum(map(len, fresh.values()))
    return done + sum(read_with_model(core, user, seqs) for user, seqs in waiting.items())


def _still_there(tx: Transaction, scope: Scope, seqs: Sequence[int]) -> list[Stored]:
    if partitions.find(tx, scope.user):  # Or else a claim would bring back a forgotten user's id.
        partitions.claim(tx, scope.user)
    return memories.by_seq(tx, scope, seqs)


def _candidates(scope: Scope, message: Memory) -> list[str]:
    is_own = message.kind == "message" and message.origin == "person" and not message.retired_at
    if not (is_own and scope.policy.standing_notes):
        return []
    return statements.candidates(without_withdrawn(message).text, refuses=_refuses(message))


def _refuses(message: Memory) -> bool:
    return message.metadata.get("mid_turn") == "refusal"


def _judged(message: Memory, read: Mapping[str, probe.Scores | None]) -> list[Statement]:
    found = (
        statements.judge(*each, in_project=bool(message.project), refuses=_refuses(message))
        for each in read.items()
    )
    return list(filter(None, found))


def _learn(
    core: Core, tx: Transaction, scope: Scope, row: Stored, found: Sequence[Statement]
) -> list[Stored]:
    """Make the notes of one message that it does not have yet."""
    message, scope = row.memory, scope.unfiltered()
    if not found:
        return []
    ids = [derived_id("standing", message.id, n) for n in range(statements.MOST_CANDIDATES)]
    if threads.buried(tx, ids):
        return []  # A note of this message was erased, and nothing says which sentence it held.
    made = memories.select(tx, scope.narrowed(cites=message.id))
    free = [id for id in ids if id not in {note.memory.id for note in made}]
    place = row.place or 0
    earlier = memories.around(tx, scope, row.thread, place - _ROLE_PLAY_MESSAGES, place - 1)
    is_game = bool(message.session) and any(
        one.memory.role == "user" and statements.opens_role_play(one.memory.text) for one in earlier
    )
    new = [
        replace(one, sure=one.sure and not is_game)
        for one in found
        if not any(n.mark == mark_of(None, one.text) or one.text in n.memory.text for n in made)
    ]
    drafts = (
        (_draft(core, message, one, id), one.sure) for one, id in zip(new, free, strict=False)
    )
    return [note for draft in drafts if (note := _file(core, tx, scope, *draft))]


def _draft(core: Core, message: Memory, statement: Statement, id: str) -> Memory:
    travels = statement.personal and message.source not in _CHAT_EXPORTS
    now = core.clock()
    return replace(
        message,
        id=id,
        kind=statement.kind,
        text=statement.text,
        origin="machine",
        project=None if travels else message.project,
        metadata=without_withdrawn(message).metadata
        | ({TOPIC: statement.topic} if statement.topic else {}),
        cites=(message.id,),
        role=None,
        turn=None,
        because=None,
        pinned=False,
        version=1,
        stored_at=now,
        updated_at=now,
    )


def _file(core: Core, tx: Transaction, scope: Scope, note: Memory, sure: bool) -> Stored | None:
    """Add a note beside those that are known: as a repeat, a suggestion, or the latest word."""
    reach = replace(scope, projects=(note.project or "", "")).narrowed(kind=["fact", "preference"])
    known = [
        row
        for row in memories.page(tx, reach, limit=_COMPARED)
        if (row.memory.author, row.memory.speaker) == (note.author, note.speaker)
    ]
    current = [row for row in known if not row.memory.retired_at]
    for row in current:
        if row.memory.expires_at == note.expires_at and comparing.repeats(
            note.text, row.memory.text
        ):
            if row.memory.origin == "machine":
                cites = tuple(dict.fromkeys((*row.memory.cites, *note.cites)))
                changes.revise(core, tx, row, "edited", cites=cites)
            return None
    twice = [row for row in known if _is_said_again(note, row.memory)]
    was_removed = any(_was_removed(note, row.memory) for row in known)
    if was_removed or not (sure or twice):
        return changes.add(core, tx, scope, replace(note, retired_at=note.said_at))
    outdated = [row for row in current if _is_outdated(row.memory, note)]
    # What holds in every project is not ended by one of them, only overridden there.
    if wider := [row.memory.id for row in outdated if row.memory.project != note.project]:
        note = replace(note, metadata=note.metadata | {OVERRIDES: wider[0]})
    note = replace(note, cites=(*note.cites, *(row.memory.cites[0] for row in twice)))
    added = changes.add(core, tx, scope, note)
    for row in (*twice, *outdated):
        if row.memory.project == note.project:
            _supersede(core, tx, row, note)
    later = (row.memory for row in current if row.memory.said_at > note.said_at)
    newer = next((m for m in later if m.project == note.project and _is_outdated(note, m)), None)
    return _supersede(core, tx, added, newer) if newer else added


def _is_said_again(note: Memory, old: Memory) -> bool:
    """Whether a rule that was only suggested comes a second time, which settles it."""
    is_rule = old.suggested and old.metadata.get(TOPIC) == note.metadata.get(TOPIC) == "rule"
    return is_rule and old.cites != note.cites and comparing.resembles(note.text, old.text)


def _was_removed(note: Memory, old: Memory) -> bool:
    is_out = bool(old.retired_at) and not (old.superseded_by or old.suggested)
    return is_out and comparing.repeats(note.text, old.text)


def _is_outdated(old: Memory, new: Memory) -> bool:
    if old.pinned or old.said_at > new.said_at or set(old.cites) & set(new.cites):
        return False
    topic = statements.topic_of(new)
    return comparing.replaces(
        new.text, old.text, topic if topic == statements.topic_of(old) else None
    )


def _supersede(core: Core, tx: Transaction, row: Stored, by: Memory) -> Stored:
    """This is a guess, so unlike a person's correction it leaves the old message as it is."""
    since = row.memory.retired_at or by.said_at
    return changes.revise(core, tx, row, "superseded", retired_at=since, superseded_by=by.id)
