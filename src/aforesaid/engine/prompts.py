"""Recall for a prompt within a session: what its model can see already, and what it is due."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from aforesaid.engine import dismissing, recall
from aforesaid.engine.capture.drafts import is_machine_written
from aforesaid.engine.cleaning.text import clean
from aforesaid.engine.core import Core
from aforesaid.engine.index import traits
from aforesaid.engine.inject import OPENING
from aforesaid.engine.lifecycle import log
from aforesaid.engine.notes import brief, profile
from aforesaid.engine.trace import marks
from aforesaid.store import audit, memories, passages, replay, threads
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.store.threads import Slot
from aforesaid.values.identity import mark_of, thread_of
from aforesaid.values.memory import SHORT_ID_LENGTH, Recall

_MOST_IN_SIGHT = 2000
_CONTEXT = 6
"""The last three turns say what a session is about now."""
_SAMPLE, _CODE_SHARE = 30, 0.2
"""Set by judgement. With it the replay scores much the same with no project as with one."""
_QUOTED_ID = re.compile(rf"^\[([0-9a-z]{{{SHORT_ID_LENGTH}}})\] ", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    """The checked arguments of `Vault.recall`."""

    text: str
    budget_tokens: int
    limit: int | None
    now: datetime
    project: str | None
    session: str | None
    turn: str | None
    branch: str | None
    opening: bool
    horizon_turns: int | None
    visible: Sequence[str]
    instructions: str
    preview: bool


def answer(core: Core, scope: Scope, prompt: Prompt) -> Recall:
    """Recall for a prompt, and audit what was given."""
    text = clean(prompt.text, "The prompt")
    if is_machine_written(text):
        result = Recall(text="", hits=[], tokens=0, gate="Shut: a program wrote this prompt.")
        return _audited(core, scope, prompt, result)
    thread = thread_of(scope.user, prompt.session)
    is_asked = profile.is_asked_for(core, text)
    with core.database.read() as tx:
        request = _request(core, tx, scope, replace(prompt, text=text), thread)
        if is_asked:
            whole = profile.lines(core, tx, scope, prompt.project)
            request = replace(request, asked_for=whole)
    result = recall.recall(core, scope, request)
    with core.database.read() as tx:
        result = marks.with_traces(tx, scope, result, prompt.branch, prompt.budget_tokens)
    return _audited(core, scope, prompt, result)


def _audited(core: Core, scope: Scope, prompt: Prompt, result: Recall) -> Recall:
    if prompt.preview:
        core.record_read(core.entry("searched", scope.user, [hit.memory.id for hit in result.hits]))
    else:
        log.record_recall(core, scope, result, prompt.session, prompt.turn)
    return result


def _request(
    core: Core, tx: Transaction, scope: Scope, prompt: Prompt, thread: int
) -> recall.Request:
    own: list[Slot] = []
    given: set[str] = set()
    if prompt.session:
        own, given = _in_sight(core, tx, prompt, thread)
    quoted = [id for text in prompt.visible if OPENING in text for id in _QUOTED_ID.findall(text)]
    given |= replay.whole_ids(tx, quoted[-_MOST_IN_SIGHT:])
    in_sight = set() if prompt.visible else {slot.id for slot in own}
    earlier = [slot for slot in own if slot.role == "user"]
    if earlier and earlier[0] is own[0] and earlier[0].mark == mark_of("user", prompt.text):
        del own[0], earlier[0]  # This very prompt, captured as it was submitted.

    standing, left_off = brief.pinned(tx, scope), []
    in_conversation = prompt.opening or prompt.session or prompt.visible
    has_profile = earlier and given and prompt.horizon_turns is None
    if in_conversation and core.settings.brief and not has_profile:
        lines = profile.unwritten(
            profile.lines(core, tx, scope, prompt.project), prompt.instructions
        )
        standing += profile.for_opening(scope, lines, in_sight | given, prompt.visible)
    if prompt.opening and core.settings.brief:
        first = not earlier and threads.compaction(tx, thread) == (0, 0)
        if first or brief.asks_for_brief(prompt.text):
            here = core.scope(tx, scope.user, prompt.project, exact=True).projects
            left_off = brief.left_off(
                tx, replace(scope, projects=here), thread, prompt.text, prompt.branch
            )
    unwanted = dismissing.withheld(tx, scope, prompt.text)
    left_out = given | unwanted
    previous = memories.by_seq(tx, scope.unfiltered(), [earlier[0].seq]) if earlier else []
    return recall.Request(
        prompt=prompt.text,
        budget_tokens=prompt.budget_tokens,
        limit=prompt.limit,
        now=prompt.now,
        previous=previous[0].memory.text if previous else None,
        thread=thread,
        at_work=bool(prompt.project or (in_conversation and _is_about_code(tx, scope))),
        branch=prompt.branch,
        prompts_before=len(earlier) or len(prompt.visible) // 2,
        context={slot.seq for slot in own[:_CONTEXT]},
        own=in_sight | unwanted,
        given=given,
        visible=prompt.visible,
        standing=[memory for memory in standing if memory.id not in left_out],
        brief=[h for h in left_off if h.memory.id not in left_out and not h.memory.pinned],
    )


def _is_about_code(tx: Transaction, scope: Scope) -> bool:
    """For a caller that names no project, such as the proxy: whether the history is of coding."""
    latest = passages.latest(tx, scope, _SAMPLE)
    return sum(bool(one.traits & traits.CODE) for one in latest) >= _SAMPLE * _CODE_SHARE


def _in_sight(
    core: Core, tx: Transaction, prompt: Prompt, thread: int
) -> tuple[list[Slot], set[str]]:
    """The session's messages that its model still sees, newest first, and what it was given."""
    last_seq, last_number = threads.compaction(tx, thread)
    own = threads.recent(tx, thread, last_seq, _MOST_IN_SIGHT)
    if prompt.horizon_turns == 0:
        return own, set()
    since = 0
    requests = [at for at, slot in enumerate(own) if slot.role == "user"]
    if prompt.horizon_turns and len(requests) > prompt.horizon_turns:
        own = own[: requests[prompt.horizon_turns - 1] + 1]
        since = own[-1].said_at
    given = audit.given(tx, thread, after=last_number, since=since, turn=prompt.turn)
    for entry in tuple(core.backlog):
        is_given = entry.action == "injected" and entry.thread == thread
        if is_given and (entry.turn is None or entry.turn != prompt.turn):
            given.update(entry.memory_ids)
    return own, given
