"""Cleaning a turn's trace, and storing it with the turn."""

import posixpath
import re
from collections.abc import Iterable

from aforesaid.engine.cleaning.text import clean
from aforesaid.engine.trace import errors
from aforesaid.store import memories, threads, traces
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.values import checks
from aforesaid.values.identity import turn_id
from aforesaid.values.trace import Step, Trace, ends, file_key, normal_path, step_of

_COMMAND_CHARS = 200
_ERROR_CHARS = 1200
"""Tools name the cause in their first lines or their last, and 600 characters hold several."""
MOST_STEPS = 500
"""Three times the distinct steps of the longest of 1,600 real turns. The last ones are kept."""
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def read(branch: object, steps: object, *, mask: bool) -> tuple[Trace, int]:
    """A trace that is fit to store, and how many steps were malformed: they must cost no turn."""
    given = [step_of(step) for step in checks.several(() if steps is None else steps, "steps")]
    name = checks.label(None if branch == "" else branch, "branch")
    distinct = _distinct(step for step in given if step)
    return cleaned(Trace(name, distinct), mask=mask), given.count(None)


def cleaned(trace: Trace, *, mask: bool = True) -> Trace:
    """A trace without secrets and private parts, cut to size."""
    steps = (_cleaned(step, mask) for step in trace.steps)
    branch = trace.branch and clean(trace.branch, mask=mask)
    return Trace(branch or None, _distinct(step for step in steps if step.target))


def add(tx: Transaction, message: Stored, trace: Trace) -> None:
    """Add to the trace of a turn, given its first message. What it has already is not doubled."""
    held = traces.of_messages(tx, [message.seq]).get(message.seq)
    old = held.trace if held else Trace()
    # Sent again late, a part must not upset the order.
    is_part = {step[:3] for step in trace.steps} < {step[:3] for step in old.steps}
    steps = old.steps if is_part else _distinct(old.steps + trace.steps)
    new = Trace(trace.branch or old.branch, steps)
    if new != old and not is_erased(tx, message):
        save(tx, held.seq if held else message.seq, new)
        if held:
            memories.count_change(tx, held.seq, "steps")


def save(tx: Transaction, seq: int, trace: Trace) -> None:
    """Store a trace under the keys that find it."""
    paths = {*trace.read, *trace.edited}
    keys = {file_key(name) for path in paths for name in (path, posixpath.basename(path))}
    failures = [errors.keys(step.error) for step in trace.steps if step.error]
    traces.save(tx, seq, trace, keys.union(*failures))


def is_turn_erased(tx: Transaction, thread: int, turn: str) -> bool:
    """Whether a turn's request or answer was erased, or said during a pause."""
    ids = [turn_id(thread, turn, role, 0) for role in ("user", "assistant")]
    return bool(threads.buried(tx, ids))


def is_erased(tx: Transaction, message: Stored) -> bool:
    """The same for the turn of a message, which may have no name."""
    if turn := message.memory.turn:
        return is_turn_erased(tx, message.thread, turn)
    other = (message.place or 0) + (1 if message.memory.role == "user" else -1)
    return any(stone.place == other for stone in threads.tombstones(tx, thread=message.thread))


def _cleaned(step: Step, mask: bool) -> Step:
    target = clean(step.target, mask=mask).strip()
    if step.action != "run":
        return step._replace(target=target and normal_path(target)[: checks.MAX_LABEL_LENGTH])
    error = step.error and ends(clean(_COLOUR.sub("", step.error), mask=mask), _ERROR_CHARS)
    return Step("run", target[:_COMMAND_CHARS].rstrip(), error)


def _distinct(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Each step where it came last, so that a fix still lies between a failure and a success."""
    last: dict[tuple[object, ...], Step] = {}
    for step in steps:
        earlier = last.pop(step[:3], step)
        last[step[:3]] = earlier if step.size is None else step
    return tuple(last.values())[-MOST_STEPS:]
