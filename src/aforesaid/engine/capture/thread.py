"""Adding messages to one session, each exactly once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

from aforesaid.engine.capture import rereading
from aforesaid.engine.capture.align import Held, align
from aforesaid.engine.capture.drafts import Draft
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.engine.trace import keeping
from aforesaid.store import memories, threads, versions
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.store.threads import Slot, Tombstone
from aforesaid.values.identity import hash63, hint_of, mark_of, random_id, thread_of, turn_id
from aforesaid.values.memory import Memory
from aforesaid.values.moments import to_micros
from aforesaid.values.trace import NO_WORDS

_ROLES = ("user", "assistant")
_MID_TURN = 1000
"""The first ordinal of what passed through tool calls, so that no other message's shifts."""
_PROJECT_RANGES = 1_000_000  # Of twice `_MID_TURN` ordinals each, which stays within 32 bits.
_RECENT = 8


class ThreadWriter:
    """One capture's writes to one session. `template` carries the labels that all share."""

    def __init__(self, core: Core, tx: Transaction, scope: Scope, template: Memory) -> None:
        self._core, self._tx, self._template = core, tx, template
        self._scope = scope.unfiltered()
        self._thread = thread_of(template.user, template.session)
        self._project = template.project or ""
        self._waiting: dict[str, Stored] = {}
        self.added: list[Stored] = []
        self.updated: list[Stored] = []
        self.skipped: Counter[str] = Counter()

    def write(self, drafts: Sequence[Draft]) -> None:
        """Store what is new, in order. New rows are not yet indexed."""
        core, tx, scope, thread = self._core, self._tx, self._scope, self._thread
        drafts, author = self._numbered(drafts), self._template.author
        drafts, mended = rereading.as_held(core, tx, scope, thread, drafts, author)
        self.updated += mended
        copies = rereading.copies(core, tx, scope, thread, self._template.source, drafts)
        ids, repeats = self._identify(drafts)
        buried = set() if _is_lone_request(drafts) else threads.buried(tx, list(ids.values()))
        sent: Counter[tuple[str | None, int]] = Counter()
        is_erased = False
        for at, draft in enumerate(drafts):
            sent[draft.turn, draft.mark] += 1
            if at in repeats:
                is_erased = repeats[at].erased
            elif draft.turn or not draft.is_mid_turn:  # Else it goes with the request before it.
                is_erased = ids.get(at) in buried
            if is_erased:
                self._skip("erased")
            elif at in repeats or at in copies:
                self._skip(copies.get(at, "duplicate"))
            elif not draft.turn:
                self._add(draft, random_id(), 0)
            elif draft.role == "assistant" and not draft.is_mid_turn:
                self._answer(draft, ids[at])
            else:
                self._request(draft, draft.turn, sent[draft.turn, draft.mark])
        self._flush()

    def write_traces(self, drafts: Sequence[Draft]) -> None:
        """Store what was done in each of these turns, once their messages are written."""
        traced = [draft for draft in drafts if draft.trace]
        turns = {draft.turn for draft in traced if draft.turn}
        rows = memories.of_turns(self._tx, self._scope, self._thread, turns) if turns else []
        rows.sort(key=lambda row: row.memory.project != self._template.project)
        firsts = {row.memory.turn: row for row in reversed(rows)}
        for draft in traced:
            first = firsts.get(draft.turn) if draft.turn else self._opener(draft)
            if draft.is_wordless and not first:
                if draft.turn and keeping.is_turn_erased(self._tx, self._thread, draft.turn):
                    continue
                before = len(self.added)
                self.write([draft])
                if len(self.added) > before:
                    first = firsts[draft.turn] = self.added[-1]
            if first:
                keeping.add(self._tx, first, draft.trace)

    def _opener(self, draft: Draft) -> Stored | None:
        """The request of a turn that has no name, or its answer if it had no request."""
        tx, thread = self._tx, self._thread
        if draft.is_wordless:
            slots = threads.last_slots(tx, thread, self._project, 1)
        else:
            slots = threads.slots_marked(tx, thread, self._project, [draft.mark])
        if not slots:
            return None
        at = to_micros(draft.said_at)
        slot = max(slots, key=lambda slot: (slot.said_at == at, slot.place))
        here = replace(self._scope, projects=(self._project,))
        rows = memories.around(tx, here, thread, slot.place - 1, slot.place)
        return rows[0] if slot.role == "assistant" and rows[0].memory.role == "user" else rows[-1]

    def withhold(self, drafts: Sequence[Draft]) -> None:
        """Leave tombstones in place of what is new, so that it stays out when it is sent again."""
        ids, repeats = self._identify(self._numbered(drafts))
        named = list(ids.values())
        known = memories.known_ids(self._tx, named) | threads.buried(self._tx, named)
        tag, places = (
            self._core.user_tag(self._scope.user),
            count(threads.end(self._tx, self._thread)),
        )
        stones = [
            Tombstone(
                id=ids.get(at) or random_id(),
                user_tag=tag,
                thread=self._thread,
                place=next(places),
                hint=hint_of(draft.mark),
                said_at=to_micros(draft.said_at or self._template.said_at),
            )
            for at, draft in enumerate(drafts)
            if at not in repeats and ids.get(at) not in known
        ]
        threads.bury(self._tx, stones)

    def _numbered(self, drafts: Sequence[Draft]) -> list[Draft]:
        """The drafts with their ordinals.

        Ids do not name the project. So a turn whose ids another project has taken is numbered in a
        range of this project's own.
        """
        tx, thread = self._tx, self._thread
        counts: dict[tuple[object, ...], count[int]] = defaultdict(count)
        drafts = [
            replace(
                d, ordinal=next(counts[d.turn, d.role, d.is_mid_turn]) + _MID_TURN * d.is_mid_turn
            )
            for d in drafts
        ]
        offset = 2 * _MID_TURN * (1 + hash63(self._project) % _PROJECT_RANGES)
        ids = {turn_id(thread, d.turn, d.role, d.ordinal) for d in drafts if d.turn}
        own = {turn_id(thread, d.turn, r, offset) for d in drafts for r in _ROLES if d.turn}
        slots = threads.slots_with_ids(tx, thread, ids | own) if ids else []
        taken = {slot.turn for slot in slots if slot.project != self._project or slot.id in own}
        # A transcript's turn in the same words is the same turn, whose project has a new name.
        # So is one that is sent again without its project.
        words = {(d.turn, d.mark) for d in drafts if d.reread or not self._project}
        taken -= {slot.turn for slot in slots if (slot.turn, slot.mark) in words and slot.id in ids}
        return [replace(d, ordinal=d.ordinal + offset) if d.turn in taken else d for d in drafts]

    def _identify(self, drafts: Sequence[Draft]) -> tuple[dict[int, str], dict[int, Held]]:
        """By position: the ids of the drafts that name their turn, and what the others repeat."""
        ids = {
            at: turn_id(self._thread, draft.turn, draft.role, draft.ordinal)
            for at, draft in enumerate(drafts)
            if draft.turn
        }
        self._load(drafts, list(ids.values()))
        loose = [at for at in range(len(drafts)) if at not in ids]
        if not loose:
            return ids, {}
        run = [drafts[at] for at in loose]
        held = sorted(self._kept(run) + self._erased(run), key=lambda message: message.place)
        return ids, {loose[at]: match for at, match in align(run, held).items()}

    def _load(self, drafts: Sequence[Draft], ids: list[str]) -> None:
        tx, thread, project = self._tx, self._thread, self._project
        self._sent = {(draft.turn, draft.mark) for draft in drafts}
        self._last = threads.last_slots(tx, thread, project, len(drafts) + _RECENT)
        marked = threads.slots_marked(tx, thread, project, {draft.mark for draft in drafts})
        self._slots = {slot.id: slot for slot in (*self._last, *marked)}
        named = {slot.id: slot for slot in threads.slots_with_ids(tx, thread, ids)}
        self._turns: dict[str | None, list[Slot]] = defaultdict(list)
        for slot in (self._slots | named).values():
            self._turns[slot.turn].append(slot)

    def _kept(self, run: Sequence[Draft]) -> list[Held]:
        slots = self._slots.values()
        # Outside a session, each agent and author has a conversation of their own.
        party = self._template.agent, self._template.author
        apart = any(party) and not self._template.session
        if not (apart or any(draft.speaker for draft in run)):
            return [Held(slot.place, slot.said_at, slot.mark) for slot in slots]
        return [
            Held(row.place or 0, to_micros(row.memory.said_at), row.mark, row.memory.speaker)
            for row in memories.by_seq(self._tx, self._scope, [slot.seq for slot in slots])
            if not apart or (row.memory.agent, row.memory.author) == party
        ]

    def _erased(self, run: Sequence[Draft]) -> list[Held]:
        # Outside a session, only its instant identifies a message.
        instants = {to_micros(draft.said_at) for draft in run if draft.said_at}
        if not (self._template.session or instants):
            return []
        return [
            Held(stone.place, stone.said_at, stone.hint, erased=True)
            for stone in threads.tombstones(self._tx, thread=self._thread)
            if stone.place is not None and (self._template.session or stone.said_at in instants)
        ]

    def _answer(self, draft: Draft, id: str) -> None:
        if not any(slot.id == id for slot in self._turns[draft.turn]):
            return self._add(draft, id, draft.ordinal)
        self._flush()
        (row,) = memories.by_id(self._tx, self._scope, [id])
        known = {
            mark_of(draft.role, v.text) for v in versions.history(self._tx, row.seq, row.memory)
        }
        if draft.mark not in known and row.memory.author != self._template.author:
            return self._answer_apart(draft)
        if draft.mark in known or self._precedes(draft.said_at, to_micros(row.memory.said_at)):
            return self._skip("duplicate")
        row = replace(row, mark=draft.mark)
        origin = draft.origin if row.memory.text == NO_WORDS else row.memory.origin
        revised = changes.revise(
            self._core, self._tx, row, "edited", text=draft.text, origin=origin
        )
        self.updated.append(revised)
        return None

    def _answer_apart(self, draft: Draft) -> None:
        """Store an answer beside another author's, in a range of ordinals of this author's own."""
        ranges = draft.ordinal // (2 * _MID_TURN) + hash63(self._template.author)
        ordinal = draft.ordinal % _MID_TURN + 2 * _MID_TURN * (1 + ranges % _PROJECT_RANGES)
        id = turn_id(self._thread, draft.turn or "", draft.role, ordinal)
        if threads.buried(self._tx, [id]):
            return self._skip("erased")
        self._turns[draft.turn] += threads.slots_with_ids(self._tx, self._thread, [id])
        return self._answer(replace(draft, ordinal=ordinal), id)

    def _request(self, draft: Draft, turn: str, times_sent: int) -> None:
        """Store a message that is known by its words, since a turn may have any number of them."""
        if sum(slot.mark == draft.mark for slot in self._turns[turn]) >= times_sent:
            return self._skip("duplicate")
        if not self._turns[turn] and (queued := self._queued(draft)):
            return self._adopt(queued, turn)
        # What an earlier reading missed must not bring back a part of a turn that was erased.
        if draft.reread and keeping.is_turn_erased(self._tx, self._thread, turn):
            return self._skip("erased")
        # A request typed while its turn runs comes in its own call, so its ordinal may be taken.
        for free in count(draft.ordinal):
            id = turn_id(self._thread, turn, draft.role, free)
            if threads.buried(self._tx, [id]):
                if self._was_erased(id, draft):
                    return self._skip("erased")
            elif not self._is_taken(id, draft, free):
                return self._add(draft, id, free)
        return None

    def _is_taken(self, id: str, draft: Draft, ordinal: int) -> bool:
        return (
            (draft.role, ordinal) in ((slot.role, slot.ordinal) for slot in self._turns[draft.turn])
            or id in self._waiting
            or bool(memories.known_ids(self._tx, [id]))
        )

    def _was_erased(self, id: str, draft: Draft) -> bool:
        stones = threads.tombstones(self._tx, thread=self._thread)
        return any(stone.id == id and stone.hint == hint_of(draft.mark) for stone in stones)

    def _queued(self, draft: Draft) -> Slot | None:
        """The same request, announced just before under the turn that was running then."""
        for slot in self._last[:_RECENT]:
            stays = (slot.turn, slot.mark) in self._sent
            if slot.mark == draft.mark and slot.turn and 0 < slot.ordinal < _MID_TURN and not stays:
                return slot
        return None

    def _adopt(self, queued: Slot, turn: str) -> None:
        self._skip("duplicate")
        self._last.remove(queued)
        (row,) = memories.by_seq(self._tx, self._scope, [queued.seq])
        threads.shift(self._tx, self._thread, (row.place or 0) + 1, -1)
        memories.update(self._tx, replace(row, place=None))
        place = threads.end(self._tx, self._thread)
        memory = replace(row.memory, turn=turn)
        memories.update(self._tx, replace(row, memory=memory, ordinal=0, place=place))
        self._turns[turn].append(replace(queued, turn=turn, ordinal=0))

    def _skip(self, reason: str) -> None:
        self._flush()
        self.skipped[reason] += 1

    def _add(self, draft: Draft, id: str, ordinal: int) -> None:
        memory = replace(
            self._template,
            id=id,
            role=draft.role,
            text=draft.text,
            speaker=draft.speaker,
            origin=draft.origin,
            turn=draft.turn,
            said_at=draft.said_at or self._template.said_at,
            metadata=draft.metadata,
        )
        row = Stored(memory=memory, thread=self._thread, mark=draft.mark, ordinal=ordinal)
        self._waiting[id] = row

    def _flush(self) -> None:
        """Insert the waiting messages side by side, where the first of them belongs."""
        if not self._waiting:
            return
        rows = list(self._waiting.values())
        first = self._place_for(rows[0].memory)
        threads.shift(self._tx, self._thread, first, len(rows))
        for place, row in enumerate(rows, first):
            self.added.append(
                memories.insert(self._tx, self._scope.partition, replace(row, place=place))
            )
        self._waiting.clear()

    def _place_for(self, memory: Memory) -> int:
        if memory.turn and (turn := self._turns[memory.turn]):
            answers = [
                s.seq for s in turn if s.role == "assistant" and not s.ordinal % (2 * _MID_TURN)
            ]
            if answers and "mid_turn" in memory.metadata:
                return threads.place_after(self._tx, answers) - 1
            added = [row.seq for row in self.added if row.memory.turn == memory.turn]
            return threads.place_after(self._tx, [slot.seq for slot in turn] + added)
        if memory.session and self._last and self._precedes(memory.said_at, self._last[0].said_at):
            place = threads.place_in_time(self._tx, self._thread, to_micros(memory.said_at))
            # A lone answer that would follow no request, while one waits, comes from a slow clock.
            roles = {-1: "assistant"} | {slot.place: slot.role for slot in self._last}
            is_stray = (
                len(self._waiting) == 1 and memory.role == roles.get(place - 1) == "assistant"
            )
            if not (is_stray and self._last[0].role == "user"):
                return place
        return threads.end(self._tx, self._thread)

    def _precedes(self, said_at: datetime | None, held_at: int) -> bool:
        """Whether a message is older than one held, unless that is dated ahead of the clock."""
        return said_at is not None and to_micros(said_at) < held_at <= to_micros(self._core.clock())


def _is_lone_request(drafts: Sequence[Draft]) -> bool:
    """Whether this is a request as it is submitted, whose place in its turn is not known."""
    return len(drafts) == 1 and drafts[0].role == "user" and not drafts[0].own_time
