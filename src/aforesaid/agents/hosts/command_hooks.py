"""What Claude Code, Codex and Gemini CLI share: one format for command hooks and their replies."""

import re
from collections.abc import Iterable
from typing import Any

from aforesaid.agents.hosts.editing.entries import child, prune
from aforesaid.agents.hosts.payload import Json, list_at, text_at

_OUR_COMMAND = re.compile(r"""\baforesaid['"]? hook [a-z]""")


def is_ours(hook: object) -> bool:
    """Whether a hook runs this program, from any installation of it."""
    return bool(_OUR_COMMAND.search(text_at(hook, "command")))


def add(settings: Json, events: Iterable[str], hook: Json) -> None:
    """Run a hook on each event: in place of an earlier one of ours, else after all the others."""
    for event in events:
        groups = child(child(settings, "hooks", dict), event, list)
        ours = [one for group in groups for one in list_at(group, "hooks") if is_ours(one)]
        if ours:
            ours[0].update(hook)
        else:
            groups.append({"hooks": [dict(hook)]})


def remove(settings: Json) -> None:
    """Take out our hooks, and whatever held nothing else."""
    events = settings.get("hooks")
    for event in list(events) if isinstance(events, dict) else ():
        groups = list_at(events, event)
        kept = [group for group in groups if _keep_others(list_at(group, "hooks"))]
        if len(kept) < len(groups):
            groups[:] = kept
            prune(settings, "hooks", event)


def reply(event_name: str, block: str) -> Json | None:
    """The reply that adds a block to the prompt. Codex rejects one with any other key."""
    output = {"hookEventName": event_name, "additionalContext": block}
    return {"hookSpecificOutput": output} if block else None


def _keep_others(hooks: list[Any]) -> bool:
    """Drop our hooks from a group. False if it had only those."""
    had_none = not hooks
    hooks[:] = [hook for hook in hooks if not is_ours(hook)]
    return had_none or bool(hooks)
