"""The profile: the lasting facts about a person and their standing rules, most important first."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from aforesaid.engine.core import Core
from aforesaid.engine.index import models
from aforesaid.engine.inject import BYTES_PER_TOKEN, Block
from aforesaid.engine.notes import comparing, learning, probe, statements
from aforesaid.engine.recall.quoting import Quoter
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.errors import UnavailableError
from aforesaid.values.memory import OVERRIDES, TOPIC, Memory, Recall

BUDGET_TOKENS = 300  # Some nine lines: little enough to spend on every conversation.
_CONSIDERED = 200  # The latest notes. Older ones count only where the topic is vital.
_VITAL = ("health", "name", "home", "job")
_SHARES = {
    "health": 4,
    "name": 1,
    "manner": 3,
    "rule": 4,
    "home": 1,
    "job": 1,
    "life": 2,
    "likes": 1,
}
"""Each topic gets a line, in this order, and then further lines in these proportions."""
_IN_A_LINE = 0.7  # The share of a rule's words that a line of instructions must have to say it.
_CATCH_UP_STEPS = 8  # Some 500 messages, or a few seconds.

_LONGEST_REQUEST = 120
_MAY_ASK = re.compile(
    r"(?i)\b(?:me|myself|i am|am i|i like|preferences|rules|instructions|profile|mine)\b"
)
_ASKS = re.compile(
    r"(?i)\b(?:know|remember|learned|told you|tell me)(?: \w+){0,2} about (?:me|myself)\W*$"
    r"|\bwho (?:am i|i am)\W*$|\bwhat are my (?:\w+ )?(?:preferences|rules)\W*$"
    r"|über mich\W*$|sabes (?:de|sobre) m[ií]\W*$|(?:sais-tu|savez-vous) (?:de|sur) moi\W*$"
    r"|обо мне\W*$|我是[谁誰]|(?:了解|知道|记得)我(?:什么|多少|哪些)|私について"
)
_LEAST_ASKING = 0.4  # Requests for one fact or about something else seldom score as high.


def lines(core: Core, tx: Transaction, scope: Scope, project: str | None) -> list[Memory]:
    """The whole profile. Of the rules of projects, it has those of this one alone."""
    notes = scope.narrowed(kind=["fact", "preference"])
    rows = memories.page(tx, notes, limit=_CONSIDERED)
    for vital in _VITAL if len(rows) == _CONSIDERED else ():
        labels = {**scope.filters.get("metadata", {}), TOPIC: vital}
        rows += memories.page(tx, notes.narrowed(metadata=labels), limit=_SHARES[vital] * 2)
    here = core.scope(tx, scope.user, project, exact=True).projects or ()
    topics = {
        row.memory.id: topic
        for row in rows
        if (topic := statements.topic_of(row.memory))
        and (topic != "rule" or row.memory.project in (None, *here))
    }
    found = list({row.memory.id: row.memory for row in rows if row.memory.id in topics}.values())
    overridden = [note.metadata.get(OVERRIDES) for note in found]
    quoted = {id for note in found if note.origin == "machine" for id in note.cites}
    # The person's own sentence says it better than a model's note of the same message.
    found = [
        note
        for note in found
        if note.id not in overridden and not (note.origin == "model" and quoted & set(note.cites))
    ]
    found.sort(key=lambda note: (note.origin != "person" and not note.reviewed, -len(note.cites)))
    taken, turns = Counter[str](), {}
    for note in found:
        own = topics[note.id]
        turns[note.id] = taken[own] / _SHARES[own], list(_SHARES).index(own)
        taken[own] += 1
    return sorted(found, key=lambda note: turns[note.id])


def for_opening(
    scope: Scope, notes: Sequence[Memory], in_sight: Collection[str], visible: Sequence[str]
) -> list[Memory]:
    """The lines that a conversation is given, less those that were said in it."""
    return [
        note
        for note in (hit.memory for hit in fitted(scope, notes).hits)
        if not note.pinned
        and not any(id in in_sight for id in note.cites)
        and not any(note.text in text for text in visible)
    ]


def unwritten(notes: Sequence[Memory], instructions: str) -> list[Memory]:
    """Those lines that a project's instructions for agents do not state already."""
    written = {line: comparing.content(line) for line in instructions.splitlines() if notes}

    def is_written(note: Memory) -> bool:
        own = comparing.content(note.text)
        return bool(own) and any(
            len(own & words) >= _IN_A_LINE * len(own) and comparing.agree(note.text, line)
            for line, words in written.items()
        )

    return [note for note in notes if not is_written(note)]


def fitted(scope: Scope, notes: Sequence[Memory], budget_tokens: int = BUDGET_TOKENS) -> Recall:
    """A block of the first lines that fit, each whole."""
    block, quoter = Block(budget_tokens, None), Quoter(scope, {})
    for note in notes:
        block.add(quoter.whole(note, "standing"), "standing")
    text, gate = block.render(), f"The profile: {len(block.hits)} of {len(notes)} lines."
    tokens = -(-len(text.encode()) // BYTES_PER_TOKEN)
    return Recall(text=text, hits=block.hits, tokens=tokens, gate=gate)


def show(
    core: Core, user: str | None, project: str | None, budget_tokens: int, *, suggested: bool
) -> Recall:
    """The profile or the suggestions for it, after a look at the messages that wait."""
    for _ in range(0 if core.settings.embedding == "background" else _CATCH_UP_STEPS):
        learning.step(core)
    with core.database.read() as tx:
        scope, is_behind = core.scope(tx, user, project), learning.is_due(core, tx)
        if suggested:
            retired = scope.narrowed(kind=["fact", "preference"], origin="machine", state="retired")
            rows = memories.page(tx, retired, limit=_CONSIDERED)
            notes = [row.memory for row in rows if row.memory.suggested]
        else:
            notes = lines(core, tx, scope, project)
    result = fitted(scope, notes, budget_tokens)
    core.given(user, [hit.memory for hit in result.hits])
    return replace(result, degraded="Some messages are still to be read." if is_behind else None)


def is_asked_for(core: Core, prompt: str) -> bool:
    """Whether a prompt asks what is known about the person, or what their rules are."""
    if len(prompt) > _LONGEST_REQUEST:
        return False
    if _ASKS.search(prompt) or not _MAY_ASK.search(prompt):
        return bool(_ASKS.search(prompt))
    with core.database.read() as tx:
        model = models.read(tx, core.settings).serving
    wait = core.settings.embedding == "inline"
    with suppress(UnavailableError), core.embedders.using(model, wait=wait) as embedder:
        return probe.classify(embedder, [prompt]).get(prompt, {}).get("asks", 0) >= _LEAST_ASKING
    return False
