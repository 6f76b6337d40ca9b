"""Reading chat messages, in the shapes that providers and frameworks use."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from aforesaid.engine.cleaning.text import clean, clean_metadata
from aforesaid.engine.trace import keeping
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import mark_of
from aforesaid.values.memory import ORIGINS, Origin, Role
from aforesaid.values.trace import NO_WORDS, Trace

_STEPS_ALONE = {"role": "assistant", "origin": "machine"}
_ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
_NOT_CONVERSATION = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text")
_MACHINE = re.compile(
    r"""\s*(?: <(?:task|subagent)[-_]notification>
             | <(?:local-command|bash)-std(?:out|err)>
             | \[[^\]\n]{0,200}\b(?:exit(?:ed)?|finished|completed|failed|heartbeat|cron)\b
               [^\]\n]{0,200}\]\s*\Z )""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A message that is checked and cleaned, but not yet stored."""

    role: Role
    text: str
    mark: int
    speaker: str | None
    origin: Origin
    turn: str | None
    said_at: datetime | None
    own_time: bool
    """Whether `said_at` is this message's own, and not the whole call's."""
    metadata: dict[str, Any]
    trace: Trace
    reread: bool = False
    """Whether it is from a transcript, which a hook or an earlier release may have read already."""
    may_be_copy: bool = False
    """Whether that transcript may be a fork, which starts with a copy of another session."""
    ordinal: int = 0
    """With its session, turn and role, this makes its id."""

    @property
    def is_mid_turn(self) -> bool:
        """Whether it passed through a tool call, as the reason for a refusal does."""
        return "mid_turn" in self.metadata

    @property
    def is_wordless(self) -> bool:
        """Whether it only carries steps. It is stored if its turn has no other message."""
        return self.text == NO_WORDS and self.origin == "machine"


def is_machine_written(text: str) -> bool:
    """Whether a user-role text is a program's notice, such as "[job 14 finished, exit 0]"."""
    return bool(_MACHINE.match(text))


def read(
    messages: Iterable[Mapping[str, Any]],
    shared: Mapping[str, Any],
    *,
    mask: bool,
    trace: bool = False,
) -> tuple[list[Draft], Counter[str]]:
    """The conversation in these messages, and a count of the rest by reason.

    `shared` gives the `turn`, `said_at`, `metadata` and `branch` of those that have none of their
    own, and the `steps` of the last turn. Without `trace`, branches and steps are left out.
    """
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidInputError('messages must be a list like [{"role": "user", "content": "…"}].')
    drafts: list[Draft] = []
    skipped: Counter[str] = Counter()

    def trace_of(given: Mapping[str, Any]) -> Trace:
        if not trace:
            return Trace()
        branch = given.get("branch") or shared["branch"]
        found, malformed = keeping.read(branch, given.get("steps"), mask=mask)
        skipped.update(["malformed step"] * malformed)
        return found

    def add_steps(done: Trace, labels: Mapping[str, Any]) -> None:
        if done.steps:
            drafts.append(
                _draft("assistant", NO_WORDS, {**labels, **_STEPS_ALONE}, shared, done, mask)
            )

    for number, message in enumerate(messages, 1):
        name = f"Message {number}"
        if not isinstance(message, Mapping) or not {"content", "tool_calls"} & message.keys():
            raise InvalidInputError(f"{name} must be a mapping with a role and content.")
        role = checks.choice(message.get("role"), "role", [*_ROLES, *_NOT_CONVERSATION])
        done = trace_of(message)
        if role in _NOT_CONVERSATION or _is_tool_step(message):
            skipped["system or tool"] += 1
        elif (text := clean(_text(message["content"], name), name, mask=mask)).strip():
            drafts.append(_draft(_ROLES[role], text, message, shared, done, mask))
            continue
        else:
            skipped["empty"] += 1
        add_steps(done, message)
    if drafts:
        last, done = drafts[-1], trace_of(shared)
        whole = Trace(last.trace.branch or done.branch, last.trace.steps + done.steps)
        drafts[-1] = replace(last, trace=whole)
    else:
        add_steps(trace_of(shared), {})
    return drafts, skipped


def _is_tool_step(message: Mapping[str, Any]) -> bool:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    calls_tool = any(isinstance(p, Mapping) and p.get("type") == "tool_use" for p in parts)
    return bool(message.get("tool_calls")) or calls_tool or "content" not in message


def _text(content: object, name: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise InvalidInputError(f"{name}'s content must be text or a list of parts.")
    texts = [
        part.get("text", "") if isinstance(part, Mapping) else part
        for part in content
        if not isinstance(part, Mapping) or part.get("type", "text") in _TEXT_PARTS
    ]
    return "\n\n".join(checks.text(text, name) for text in texts if text)


def _draft(
    role: Role,
    text: str,
    message: Mapping[str, Any],
    shared: Mapping[str, Any],
    trace: Trace,
    mask: bool,
) -> Draft:
    origin: Origin = "model"
    if role == "user":
        origin = "machine" if is_machine_written(text) else "person"
    said_at = message.get("said_at") or shared["said_at"]
    metadata = checks.metadata(shared["metadata"]) | checks.metadata(message.get("metadata"))
    return Draft(
        role=role,
        text=text,
        mark=mark_of(role, text),
        speaker=checks.label(message.get("name") or None, "name"),
        origin=checks.choice(message.get("origin") or origin, "origin", ORIGINS),
        turn=checks.label(message.get("turn") or shared["turn"], "turn"),
        said_at=None if said_at is None else moments.aware(said_at, "said_at"),
        own_time=bool(message.get("said_at")),
        metadata=clean_metadata(checks.metadata(metadata), mask=mask),
        trace=trace,
        reread=message.get("reread") is True,
        may_be_copy=message.get("may_be_copy") is True,
    )
