"""What was done about an error when it was met before."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import basename

from aforesaid.engine.index import analyser
from aforesaid.engine.trace import errors, turns, wording
from aforesaid.engine.trace.errors import Cause
from aforesaid.engine.trace.turns import Turn
from aforesaid.store import traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit
from aforesaid.values.trace import Step

SIGNAL = "same_error"

_CAUSES, _CASES = 4, 6
"""How many lines of a failure are looked up, and how many earlier turns are read for each."""
_LONGEST_FIX = 5
"""With more changes than this between a failure and a success, none can be called the fix."""
_EXPLANATION_BYTES = 400
"""With the failure and the steps of its fix, this just fits a block of 300 tokens."""
_LOOKS_ONLY = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|which|echo|pwd|wc|sed -n|test|stat|file|sleep|tree|diff"
    r"|git (?:status|diff|log|show|branch$|rev-parse|ls-\w+)|gh \w+ (?:view|list|checks))\b"
)
_OPTION = re.compile(r"-|[A-Z_]+=")
_IN_SOURCE = re.compile(r"\.\w+[:(]\d")
_SETTING_OUT = re.compile(r"^(?:cd \S+ *(?:&&|;) *)+")
_REDIRECTION = re.compile(r" *(?:2>&1|2>/dev/null|\| *(?:head|tail)\b[^|&;]*)")
_EXPLAINS = re.compile(
    r"(?i)\b(?:fix(?:ed)?|(?:re)?solved|works|worked|workaround|instead|caused?|because|passe[sd])\b"
)
_CLAIMS_SUCCESS = re.compile(
    r"(?i)\b(?:fix(?:ed|es)|the fix|(?:re)?solved|work(?:s|ed)|passe[sd])\b"
)
_GAVE_UP = re.compile(
    r"(?i)\b(?:still (?:fail|broken|happen)\w*|(?:could ?n[o']t|can ?not|can't|unable to) (?:fix"
    r"|resolve|solve|get|find)|not (?:yet )?(?:fixed|resolved)|pre-?existing|unrelated"
    r"|(?:did ?n[o']t|never|nothing) (?:help|work)\w*|unresolved)\b"
)


@dataclass(frozen=True, slots=True)
class _Fix:
    turn: Turn
    failed: Step
    cause: Cause
    changes: list[Step]
    passed: Step | None
    explanation: str


def earlier_fix(tx: Transaction, scope: Scope, failure: Step) -> list[Hit]:
    """The best account of how this error was overcome, if it ever was."""
    fixes: list[_Fix] = []
    for cause in errors.causes(failure.error or "")[:_CAUSES]:
        keys = set(map(analyser.code, cause.terms))
        least = math.ceil(errors.SIMILARITY * len(keys))
        for found in traces.with_keys(tx, scope, keys, least=least, limit=_CASES):
            if any(_has(step, cause) for step in found.trace.steps):
                fixes += filter(None, [_fix(turns.starting_at(tx, scope, found)[:2], cause)])
    if not fixes:
        return []
    best = max(fixes, key=lambda fix: (bool(fix.explanation), fix.turn.first.memory.said_at))
    memory = best.turn.answer or best.turn.first.memory
    return [wording.hit(scope, memory, SIGNAL, [_account(best), best.explanation])]


def _fix(run: Sequence[Turn], cause: Cause) -> _Fix | None:
    """The fix for an error's last case in these turns, if the steps show it or the answer does."""
    steps = [(turn, step) for turn in run for step in turn.trace.steps]
    cases = [at for at, (_, step) in enumerate(steps) if _has(step, cause)]
    if not cases:
        return None
    (turn, failed), passed, changes = steps[cases[-1]], None, list[Step]()
    for later, step in steps[cases[-1] + 1 :]:
        if step.action == "read" or step.error is not None:
            continue
        if _is_retry(step, failed):
            turn, passed = later, step
            break
        if not _only_looks(step):
            changes.append(step)
    if not passed:
        changes = [step for step in changes if step in turn.trace.steps]
    if len(changes) > _LONGEST_FIX:
        changes = []
    # "Edited the file that the linter named" tells nobody anything.
    telling = [
        step for step in changes if basename(step.target) not in cause.line or step.action == "run"
    ]
    is_varied = passed and _parts(passed) != _parts(failed)[-len(_parts(passed)) :]
    is_shown = bool(passed and (telling or (is_varied and "…" not in _shown(passed))))
    said = _explanation(turn, cause, is_shown=is_shown)
    if said:
        is_fixed = (passed or (changes and _CLAIMS_SUCCESS.search(said))) and not _GAVE_UP.search(
            said
        )
    else:
        is_fixed = is_shown and not _IN_SOURCE.search(cause.line)
    return _Fix(turn, failed, cause, changes, passed, said) if is_fixed else None


def _explanation(turn: Turn, cause: Cause, *, is_shown: bool) -> str:
    """What an answer says of an error: all of it, if its turn did little but mend that."""
    parts = wording.sentences(turn.answer.text) if turn.answer else []
    whole = wording.cut(" ".join(parts), _EXPLANATION_BYTES)
    work = [step for step in turn.trace.steps if step.action != "read" and not _only_looks(step)]
    is_all_about_it = len(work) <= _LONGEST_FIX and (
        _EXPLAINS.search(whole, 0, 160) or (is_shown and not whole.endswith("…"))
    )
    if is_all_about_it and not whole.endswith("…"):
        return whole
    names = cause.names
    for at, part in enumerate(parts):
        shared = cause.terms.intersection(errors.words(part))
        is_named = shared & names and _EXPLAINS.search(" ".join(parts[at : at + 2]))
        if is_named or len(shared) >= max(3, 0.6 * len(cause.terms)):
            return wording.cut(" ".join(parts[at : at + 3]), _EXPLANATION_BYTES)
    return whole if is_all_about_it else ""


def _account(fix: _Fix) -> str:
    done = [
        f"edited {step.target}" if step.action == "edit" else f"ran `{_shown(step)}`"
        for step in fix.changes
    ]
    then = wording.cut("; ".join(done), 220)
    passed = fix.passed and f"`{_shown(fix.passed)}` passed"
    outcome = "; ".join(filter(None, [then, passed]))
    failure = f"`{_shown(fix.failed, 60)}` failed with: {wording.cut(fix.cause.line, 140)}"
    return f"[{failure}]" + f"\n[then {outcome}]" * bool(outcome)


def _has(step: Step, cause: Cause) -> bool:
    return any(map(cause.is_like, errors.causes(step.error or "")))


def _is_retry(step: Step, failed: Step) -> bool:
    """Whether a step runs again what failed, perhaps with other options or another launcher."""
    if step.action != "run" or "| grep" in _command(step):  # That would hide a failure.
        return False
    before, now = (_parts(one)[-1].split() for one in (failed, step))
    changed = set(before) ^ set(now)
    operands = {word for word in changed if not _OPTION.match(word)} - {before[0], now[0]}
    is_wrapped = now[-len(before) :] == before
    # A missing argument was supplied. To a test runner, one more only picks fewer tests.
    is_completed = now[: len(before)] == before and "test" not in " ".join(before)
    return is_wrapped or is_completed or (not operands and bool(set(before) & set(now)))


def _only_looks(step: Step) -> bool:
    is_read_only = step.action == "run" and ">" not in _command(step).replace("=>", "")
    return is_read_only and all(map(_LOOKS_ONLY.match, _parts(step)))


def _parts(step: Step) -> list[str]:
    return [part for part in re.split(r"&& |; ", _command(step)) if part.strip()] or [step.target]


def _command(step: Step) -> str:
    return _REDIRECTION.sub("", _SETTING_OUT.sub("", step.target))


def _shown(step: Step, size: int = 120) -> str:
    return wording.cut(_command(step), size)
