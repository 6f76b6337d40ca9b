"""Codex: command hooks in `hooks.json`, which run only once `config.toml` trusts them."""

import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import command_hooks
from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, object_at, text_at, text_of

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PostCompact")
_MACHINE_OPENINGS = ("<subagent_notification>", "<hook_prompt", "<environment_context>")
_MCP_KEYS = ("mcp_servers", OUR_NAME)


class Codex(Host):
    name = "codex"
    title = "Codex"
    program = "codex"
    permission = "mark our hooks, and no others, as trusted; Codex skips hooks that are not"
    history_pattern = "sessions/*/*/*/rollout-*"

    def folder(self) -> Path:
        # Trust is keyed by path, and Codex follows links in that variable and not in its default.
        folder = folder_from("CODEX_HOME", "~/.codex")
        return folder.resolve() if os.environ.get("CODEX_HOME") else folder

    def read(self, payload: Json) -> Event | None:
        if payload.get("agent_id"):
            return None
        event = Event(
            session=text_at(payload, "session_id"),
            folder=text_at(payload, "cwd"),
            turn=text_at(payload, "turn_id") or None,
        )
        prompt = text_of(payload.get("prompt"))
        match payload.get("hook_event_name"):
            case "UserPromptSubmit" if not prompt.startswith(_MACHINE_OPENINGS):
                return replace(event, requests=(prompt,), wants_memory=True)
            case "Stop":
                return replace(event, answer=text_of(payload.get("last_assistant_message")))
            case "PostCompact":
                return replace(event, compacted=True)
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return command_hooks.reply("UserPromptSubmit", block)

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        hook = {"type": "command", "command": self.hook_command(), "timeout": HOST_TIMEOUT_S}
        path = self._file("hooks.json", project)
        with draft.json(path) as hooks, draft.toml(self._file("config.toml")) as config:
            command_hooks.add(hooks, _EVENTS, hook)
            for key, (event, found) in _by_trust_key(path, hooks).items():
                if found == hook:
                    trust = {"trusted_hash": _trust_hash(event, hook)}
                    entries.merge(config, ("hooks", "state", key), trust)

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        path = self._file("hooks.json", project)
        with draft.json(path) as hooks, draft.toml(self._file("config.toml")) as config:
            before = _by_trust_key(path, hooks)
            command_hooks.remove(hooks)
            # Trust goes by position, so that of the hooks behind ours must move up with them.
            new_keys = {id(hook): key for key, (_, hook) in _by_trust_key(path, hooks).items()}
            for key, (_, hook) in before.items():
                if (new_key := new_keys.get(id(hook))) != key:
                    state = dict(object_at(config, "hooks", "state", key))
                    entries.discard(config, ("hooks", "state", key))
                    if new_key and state:
                        entries.merge(config, ("hooks", "state", new_key), state)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.toml(self._file("config.toml", project)) as config:
            entries.merge(config, _MCP_KEYS, self.mcp_server())

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.toml(self._file("config.toml", project)) as config:
            entries.discard(config, _MCP_KEYS)

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        path, hooks_path = self._file("config.toml"), self._file("hooks.json", project)
        with draft.toml(path) as config, draft.json(hooks_path) as hooks:
            if object_at(config, "features").get("hooks") is False:
                return f"`features.hooks` is off in {path}."
            if project and text_at(config, "projects", str(project), "trust_level") != "trusted":
                return f"Codex ignores {project / '.codex'} until you trust that project in Codex."
            for key, (event, hook) in _by_trust_key(hooks_path, hooks).items():
                state = object_at(config, "hooks", "state", key)
                if command_hooks.is_ours(hook) and state.get("enabled") is False:
                    return f"Our {event} hook is switched off in {path}."
        return None

    def _file(self, name: str, project: Path | None = None) -> Path:
        return (project / ".codex" if project else self.folder()) / name


def _by_trust_key(path: Path, hooks: Json) -> dict[str, tuple[str, object]]:
    """Each hook with its event, under the key by which Codex records its trust."""
    found: dict[str, tuple[str, object]] = {}
    for name in object_at(hooks, "hooks"):
        event = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
        for group_index, group in enumerate(list_at(hooks, "hooks", name)):
            for index, hook in enumerate(list_at(group, "hooks")):
                found[f"{path}:{event}:{group_index}:{index}"] = (event, hook)
    return found


def _trust_hash(event: str, hook: Json) -> str:
    identity = {"event_name": event, "hooks": [{**hook, "async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


HOST = Codex()
