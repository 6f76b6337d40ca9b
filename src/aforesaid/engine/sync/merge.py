"""One memory from two states of it. Any vault gets the same result, whichever state is its own."""

import json
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.engine.lifecycle.records import Exported
from aforesaid.engine.trace.keeping import MOST_STEPS
from aforesaid.store import versions
from aforesaid.values.identity import mark_of
from aforesaid.values.memory import Memory, Version
from aforesaid.values.moments import to_micros
from aforesaid.values.trace import Trace

_WORDS = ("text", "because", "outcome")
_FIELDS = [field.name for field in fields(Memory)]


def merged(ours: Exported, theirs: Exported) -> Exported:
    """Every version of both, and each field as it was changed last. It keeps our row and place."""
    sides = ours, theirs
    histories = [side.versions or [versions.first(side.row.memory)] for side in sides]
    held = [set(map(_identity, history)) for history in histories]
    # Where no time tells, the side that has seen all of the other wins, and else the later one.
    ranks = [(own > other, sorted(own, reverse=True)) for own, other in (held, held[::-1])]

    def latest(name: str) -> Any:
        values = [getattr(side.row.memory, name) for side in sides]
        times = [side.row.changed_at.get(versions.timed_as(name), 0) for side in sides]
        order = list(zip(times, ranks, map(_spelt, values), strict=True))
        return values[order[1] > order[0]]

    memory = Memory(**{name: latest(name) for name in _FIELDS})
    if memory.shared and not memory.author:  # A server names the member whose key brought it.
        memory = replace(memory, author=ours.row.memory.author or theirs.row.memory.author)
    lesser, greater = sorted(histories, key=lambda h: (ranks[h is histories[1]], len(h)))
    history = _joined(lesser, greater, memory)
    # A queued request moves to the start of its own turn, and never back.
    ordinal, turn = min((side.row.ordinal, side.row.memory.turn or "") for side in sides)
    times = ours.row.changed_at, theirs.row.changed_at
    row = replace(
        ours.row,
        memory=replace(memory, version=len(history), turn=turn or None),
        mark=mark_of(memory.role, history[0].text),
        ordinal=ordinal,
        changed_at={name: max(t.get(name, 0) for t in times) for name in {*times[0], *times[1]}},
    )
    return Exported(row, history if len(history) > 1 else [], _trace(ours, theirs))


def is_same(one: Exported, other: Exported) -> bool:
    """Whether two states differ only in where they are stored."""
    states = [
        (row.memory, _spelt(row.memory.metadata), row.ordinal, row.changed_at, history, trace)
        for row, history, trace in ((each.row, each.versions, each.trace) for each in (one, other))
    ]
    return states[0] == states[1]


def in_our_words(ours: Exported, theirs: Exported) -> Exported:
    """Their state, with our own text wherever the two differ only in that one is masked."""
    own = {getattr(v, name) for v in (ours.row.memory, *ours.versions) for name in _WORDS} - {None}
    unmasked = {mask(text): text for text in own}

    def reworded(value: Any) -> Any:
        texts = {name: text for name in _WORDS if (text := getattr(value, name)) not in own}
        twins = {
            n: mask(t) if mask(t) in own else unmasked.get(t, t) for n, t in texts.items() if t
        }
        return replace(value, **twins)

    row = replace(theirs.row, memory=reworded(theirs.row.memory))
    return replace(theirs, row=row, versions=list(map(reworded, theirs.versions)))


def _identity(version: Version) -> tuple[int, str]:
    """Not its number, which a merge changes. Two vaults may each create the same memory."""
    at = 0 if version.change == "created" else to_micros(version.written_at)
    return at, _spelt([version.change, version.superseded_by, *_words(version)])


def _joined(lesser: Sequence[Version], greater: Sequence[Version], memory: Memory) -> list[Version]:
    history = list(greater)
    if not (others := set(map(_identity, lesser))).issubset(known := set(map(_identity, greater))):
        history = [version for version in greater if _identity(version) in others]
        apart = [v for v in (*lesser, *greater) if _identity(v) not in known & others]
        history += sorted(apart, key=_identity)
    if _words(last := history[-1]) != _words(memory):  # Such as one's text and the other's outcome.
        words = dict(zip(_WORDS, _words(memory), strict=True))
        history.append(replace(last, change="edited", **words))
    return [
        replace(v, number=number, written_at=memory.said_at if number == 1 else v.written_at)
        for number, v in enumerate(history, 1)
    ]


def _trace(*sides: Exported) -> Trace:
    older, newer = (
        side.trace
        for side in sorted(sides, key=lambda s: (s.row.changed_at.get("steps", 0), repr(s.trace)))
    )
    known = {step[:3] for step in newer.steps}
    steps = (*(step for step in older.steps if step[:3] not in known), *newer.steps)
    return Trace(newer.branch or older.branch, steps[-MOST_STEPS:])


def _words(value: Memory | Version) -> list[Any]:
    return [getattr(value, name) for name in _WORDS]


def _spelt(value: object) -> str:
    return json.dumps(value, default=str, sort_keys=True)
