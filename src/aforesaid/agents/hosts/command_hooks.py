"""Hosts that run commands on their events, in the format that Claude Code began."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, Event, Host
from aforesaid.agents.hosts.editing.entries import child, prune
from aforesaid.agents.hosts.payload import Json, list_at, text_at

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_OUR_COMMAND = re.compile(r"""\baforesaid['"]? hook [a-z]""")


class CommandHooksHost(Host):
    """A host with `hooks` in a JSON file, which by default lists its MCP servers too."""

    notice_key: str | None = "systemMessage"
    events: tuple[str, ...]
    """The events that run our hook. `EVENT:PATTERN` is for the tools whose names match."""

    @abstractmethod
    def hooks_file(self, project: Path | None) -> Path:
        """That file."""

    def servers_file(self, project: Path | None) -> Path:
        return self.hooks_file(project)

    def hook(self) -> Json:
        """Our entry under each event."""
        return {"type": "command", "command": self.hook_command(), "timeout": HOST_TIMEOUT_S}

    def reply(self, event: Event, block: str) -> Json | None:
        output = {"hookEventName": event.name, "additionalContext": block}
        return {"hookSpecificOutput": output} if block else None  # Codex rejects unknown keys.

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.hooks_file(project), lenient=self.allows_comments) as settings:
            add(settings, self.events, self.hook())

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.hooks_file(project), lenient=self.allows_comments) as settings:
            remove(settings)


def is_ours(hook: object) -> bool:
    """Whether a hook runs this program, from any installation of it."""
    return bool(_OUR_COMMAND.search(text_at(hook, "command")))


def add(settings: Json, events: Iterable[str], hook: Json) -> None:
    """Run a hook on each event: in place of an earlier one of ours, else after all the others."""
    for event, _, tools in (one.partition(":") for one in events):
        groups = child(child(settings, "hooks", dict), event, list)
        ours = [one for group in groups for one in list_at(group, "hooks") if is_ours(one)]
        if ours:
            ours[0].update(hook)
        else:
            groups.append({**({"matcher": tools} if tools else {}), "hooks": [dict(hook)]})


def remove(settings: Json) -> None:
    """Take out our hooks, and whatever held nothing else."""
    events = settings.get("hooks")
    for event in list(events) if isinstance(events, dict) else ():
        groups = list_at(events, event)
        kept = [g for g in groups if not is_ours(g) and _keep_others(list_at(g, "hooks"))]
        if len(kept) < len(groups):
            groups[:] = kept
            prune(settings, "hooks", event)


def _keep_others(hooks: list[Any]) -> bool:
    """Drop our hooks from a group. False if it had only those."""
    had_none = not hooks
    hooks[:] = [hook for hook in hooks if not is_ours(hook)]
    return had_none or bool(hooks)
