"""Giving a conversation the same blocks again, so that its cache and its thinking stay valid.

A client never sees our blocks, so it sends its history back without them. Each human message is
known by its *anchor*, a keyed hash of the user, the project and the human messages up to it. Two
conversations with the same words share anchors, and are told apart by what the model said next.
The newest turn that is recognised names its parent, and so on back to the start.

A thinking signature covers all before it, our blocks included. So each one is stored with the
*state* that it was made in, a hash of those blocks, and goes upstream only while that state holds.
"""

import hmac
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from aforesaid.engine.core import Core
from aforesaid.server.proxy.controls import Controls
from aforesaid.server.proxy.conversation import Conversation, Thought
from aforesaid.server.proxy.dialect import Item, Reply
from aforesaid.store import partitions, replay
from aforesaid.store.database import Transaction
from aforesaid.store.replay import Turn
from aforesaid.values.errors import UnavailableError
from aforesaid.values.identity import random_id
from aforesaid.values.moments import SECOND, to_micros

_DAY = 86_400 * SECOND
KEPT_FOR = 30 * _DAY
"""How long an idle conversation's blocks are kept."""
_RETRY_WITHIN = 600 * SECOND
_MOST_RIVALS = 1000  # Bounds the work where many conversations open with the same words.
_UNTOUCHED, _VOID = "untouched", "void"


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    """What is known of a conversation."""

    thread: str
    """Our name for it."""
    turns: dict[int, Turn] = field(default_factory=dict)
    """By the place of their human message."""
    signed: dict[str, list[str]] | None = None
    """The states in which each thinking block was made; None if nothing can be vouched for."""
    held_turn: str = ""
    """The turn of the reply that the request carries on, where the provider holds the history."""

    @property
    def blocks(self) -> dict[int, str]:
        """The blocks to send, by place."""
        return {at: turn.block for at, turn in self.turns.items() if turn.block}


class Replay:
    """One request's dealings with the stored turns. `find`, `keep` and `settle` block."""

    def __init__(self, core: Core, conversation: Conversation, controls: Controls) -> None:
        self._core, self._conversation, self._controls = core, conversation, controls
        self._now = to_micros(core.clock())
        self._continues = conversation.dialect.continues(conversation.body)
        self._scope = self._hash(controls.user, controls.project)
        anchor = self._hash(self._scope, self._continues)
        self._anchors: list[str] = []
        self._earlier_answers: list[str] = []
        answers = ""
        for item in conversation.items:
            if item.speaker == "human":
                anchor = self._hash(anchor, _squeezed(item.text))
            self._anchors.append(anchor)
            self._earlier_answers.append(answers)
            if item.speaker == "model" and item.text:
                answers = self._hash(answers, _squeezed(item.text))
        self._is_withheld = not controls.stores_request
        self._unanswered = {
            at: self._hash(self._anchors[at], "withheld") for at in conversation.unanswered()
        }
        self._sources = {thought: self._source(*thought) for thought in conversation.thoughts}

    def unknown(self) -> History:
        """The history to go on with when the stored one cannot be read."""
        return History(thread=self._hash(self._scope, self._continues, self._anchors[:1])[:16])

    def find(self) -> History:
        """Look up the turns that this request repeats."""
        reply_key = self._hash(self._scope, "reply", self._continues)
        with self._core.database.read() as tx:
            if self._controls.recalls or self._controls.stores_request:
                scope = self._core.scope(tx, self._controls.user)  # A vault may require a user.
                self._is_withheld |= scope.policy.paused
            turns = {} if self._continues else self._earlier_turns(tx)
            links = replay.links(
                tx, [reply_key, *self._sources.values(), *self._unanswered.values()]
            )
        if not self._controls.replays:
            turns = {at: replace(t, block=None) if t.block else t for at, t in turns.items()}
        if held := links.pop(reply_key, None):
            thread, held_turn = held[-1].split()
            return History(thread=thread, held_turn=held_turn, signed=links)
        if turns:
            return History(thread=turns[max(turns)].thread, turns=turns, signed=links)
        is_new = self._conversation.opens_turn and not self._continues
        return History(thread=random_id() if is_new else self.unknown().thread, signed=links)

    def opened(self, history: History, block: str) -> History:
        """The history with a turn for the request's newest message, not yet stored."""
        at = self._conversation.humans[-1]
        turn = Turn(
            id=random_id(),
            anchor=self._anchors[at],
            parent=history.turns[max(history.turns)].id if history.turns else None,
            thread=history.thread,
            traits=self._traits(at),
            made_at=self._now,
            block=block,
        )
        return replace(history, turns=history.turns | {at: turn})

    def keep(self, history: History, quoted: Collection[str]) -> None:
        """Store the newest turn's block before it is sent, since a crash must not lose it."""
        if self._continues:
            return
        try:
            self._keep(history, quoted, casual=True)  # `settle` is what waits for the disk.
        except UnavailableError:
            self._keep(history, quoted, casual=False)

    def void_thinking(self, history: History) -> set[Thought]:
        """The thinking whose signature no longer holds over what we would send before it."""
        states = list(self._states(history))
        return {
            (at, signature)
            for (at, signature), source in self._sources.items()
            if not _holds(history, source, states[at])
        }

    def turn_label(self, history: History, at: int | None) -> str:
        """The turn id of a human message, or of the held turn: the same on any retry."""
        if at is None:
            return history.held_turn or history.thread
        parts = history.thread, history.held_turn, self._anchors[at], self._earlier_answers[at]
        return self._hash(*parts)[:16]

    def storable(self, history: History) -> list[int]:
        """The unanswered messages, less earlier ones that were sent while storing was off."""
        known, last = history.signed, self._conversation.humans[-1:]
        return [
            at
            for at, key in self._unanswered.items()
            if at in last or (known is not None and key not in known)
        ]

    def withhold(self) -> None:
        """Note messages that are not to be stored and got no answer, as they will be sent again."""
        if self._is_withheld:
            with self._core.database.write() as tx:
                replay.link(tx, [(key, "") for key in self._unanswered.values()], self._now)

    def settle(self, history: History, reply: Reply, refused: Collection[Thought]) -> History:
        """Store how to recognise a reply, and the thinking that the provider `refused`."""
        humans = self._conversation.humans
        at = humans[-1] if humans else None
        links = [(self._sources[thought], _VOID) for thought in refused]
        if self._conversation.items and not self._continues:
            *_, state = self._states(history)
            signatures = [signature for item in reply.items for signature in item.signatures]
            links += [(self._source(-1, signature), state) for signature in signatures]
        with self._core.database.write() as tx:
            if at in history.turns and not self._continues:
                history = self._note_reply(tx, history, history.turns[at], reply)
            if reply.id and self._conversation.dialect.is_held(self._conversation.body):
                target = f"{history.thread} {self.turn_label(history, at)}"
                for id in filter(None, (reply.id, self._conversation_id())):
                    links.append((self._hash(self._scope, "reply", id), target))
            replay.link(tx, links, to_micros(self._core.clock()))
            ids, sources = (
                [turn.id for turn in history.turns.values()],
                list(self._sources.values()),
            )
            replay.touch(tx, ids, sources, before=self._now - _DAY, now=self._now)
            replay.prune(tx, self._now - KEPT_FOR)
        return history

    def discard(self, history: History) -> None:
        """Drop the turn that this request opened, because the provider did not take it."""
        turn = history.turns.get(self._conversation.humans[-1])
        if turn and turn.block:
            with self._core.database.write() as tx:
                replay.remove(tx, [turn.id])

    def _keep(self, history: History, quoted: Collection[str], *, casual: bool) -> None:
        with self._core.database.write(casual=casual) as tx:
            if not replay.hold_memories(tx, partitions.find(tx, self._controls.user), quoted):
                raise UnavailableError("A memory was erased while it was being recalled.")
            replay.add(tx, history.turns[self._conversation.humans[-1]], quoted)

    def _earlier_turns(self, tx: Transaction) -> dict[int, Turn]:
        conversation = self._conversation
        places = conversation.humans[:-1] if conversation.opens_turn else conversation.humans
        turns: dict[int, Turn] = {}
        turn: Turn | None = None
        for at in reversed(places):
            if not turns:
                turn = self._recognise(tx, at)
            if turn and turn.anchor == self._anchors[at]:
                turns[at] = turn
                turn = replay.by_id(tx, turn.parent) if turn.parent else None
        return turns

    def _recognise(self, tx: Transaction, at: int) -> Turn | None:
        """The turn whose reply this conversation has, or else one whose reply broke off."""
        replies, traits = self._marks(self._conversation.since(at)), self._traits(at)
        rivals = replay.at_anchor(tx, self._anchors[at], _MOST_RIVALS)
        return max(
            (t for t in rivals if t.replies & replies or (not t.replies and t.traits == traits)),
            key=lambda turn: (len(turn.replies & replies), len(turn.traits & traits)),
            default=None,
        )

    def _note_reply(self, tx: Transaction, history: History, turn: Turn, reply: Reply) -> History:
        prefilled = Item("model", self._conversation.prefill + reply.answer)
        # A client may keep a turn's tool steps or only its answer, so both ends are marked.
        is_marked = reply.ending == "answer" or (reply.ending and not turn.replies)
        marks = self._marks([*reply.items, prefilled]) if is_marked else frozenset[str]()
        if self._conversation.opens_turn and turn.parent is None:
            history = replace(history, thread=self._first_attempt(tx, turn, reply, marks).thread)
        # A block is stored by `keep` or not at all: by now its memories may have been erased.
        replay.add(tx, replace(turn, block=None if turn.block else turn.block))
        replay.note_replies(tx, replace(turn, thread=history.thread, replies=turn.replies | marks))
        return history

    def _first_attempt(
        self, tx: Transaction, turn: Turn, reply: Reply, marks: frozenset[str]
    ) -> Turn:
        """The opening turn that this one retries; itself, if it starts another conversation."""
        for rival in replay.at_anchor(tx, turn.anchor, _MOST_RIVALS):
            if turn.made_at - rival.made_at > _RETRY_WITHIN:
                break
            repeats = self._controls.is_retry or (
                reply.ending == "answer" and rival.replies & marks
            )
            if repeats and rival.id != turn.id and rival.traits == turn.traits:
                return rival
        return turn

    def _conversation_id(self) -> str:
        return self._continues if self._conversation.body.get("conversation") else ""

    def _states(self, history: History) -> Iterator[str]:
        state = _UNTOUCHED if history.signed is not None else _VOID
        for at in range(len(self._conversation.items)):
            if (turn := history.turns.get(at)) and turn.block != "":
                state = self._hash(state, turn.id, turn.block is None)
            yield state

    def _source(self, at: int, signature: str) -> str:
        return self._hash(self._anchors[at], "thinking", signature)

    def _marks(self, items: Iterable[Item]) -> frozenset[str]:
        return frozenset(
            self._hash(mark)[:12]
            for item in items
            for mark in (_squeezed(item.text), *item.calls, *item.signatures)
            if mark
        )

    def _traits(self, at: int) -> frozenset[str]:
        conversation = self._conversation
        traits = self._controls.session, conversation.instructions(), self._earlier_answers[at]
        return frozenset(self._hash(*trait)[:12] for trait in enumerate(traits))

    def _hash(self, *parts: object) -> str:
        return hmac.digest(self._core.salt.encode(), json.dumps(parts).encode(), "sha256")[
            :16
        ].hex()


def _holds(history: History, source: str, state: str) -> bool:
    if history.signed is None:
        return False
    # Thinking that we never saw was made over the client's own messages.
    states = history.signed.get(source, [_UNTOUCHED])
    return state in states and _VOID not in states


def _squeezed(text: str) -> str:
    """Text without its white space, which clients trim and join as they please."""
    return "".join(text.split())
