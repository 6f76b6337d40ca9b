"""Codex: command hooks in `hooks.json`, which run only once `config.toml` trusts them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import command_hooks
from aforesaid.agents.hosts.base import OUR_NAME, Event, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, object_at, text_at
from aforesaid.agents.hosts.transcripts import codex as transcript
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_KEYS = ("mcp_servers", OUR_NAME)


class Codex(command_hooks.CommandHooksHost):
    name = "codex"
    title = "Codex"
    program = "codex"
    permission = "mark our hooks, and no others, as trusted; Codex skips hooks that are not"
    history_patterns = ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*")
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "PostCompact",
        "PostToolUse:Bash|apply_patch",
    )

    def folder(self) -> Path:
        # Trust is keyed by path, and Codex follows links in that variable and not in its default.
        folder = folder_from("CODEX_HOME", "~/.codex")
        return folder.resolve() if os.environ.get("CODEX_HOME") else folder

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return transcript.is_header(record)

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        return transcript.read(records, next(filter(transcript.is_header, records)), self.folder())

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        return transcript.said_in(prompt, self.folder())

    def read(self, payload: Fields) -> Event | None:
        if payload.get("agent_id"):
            return None
        name, rollout = payload.text("hook_event_name"), payload.text("transcript_path")
        session, folder = payload.text("session_id"), payload.text("cwd")
        turn = Turn(session=session, id=payload.text("turn_id") or None, folder=folder)
        is_kept = payload.fields.get("transcript_path", "") is not None  # Null under --ephemeral.
        match name:
            case "UserPromptSubmit":
                turn.said = self.said_in(payload.content("prompt"), folder)
                return Event("prompt", turn, name, is_kept=is_kept)
            case "PostToolUse":
                return Event("tool", transcript.hear_call(rollout, turn, payload), name)
            case "Stop":
                turn = transcript.ended_turn(rollout, turn, self.folder())
                turn.reply(payload.content("last_assistant_message"))
                return Event("end", turn, is_kept=is_kept)
            case "PostCompact":
                return Event("compaction", turn)
        return None

    def hooks_file(self, project: Path | None) -> Path:
        return self._file("hooks.json", project)

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        path = self.hooks_file(project)
        with draft.json(path) as hooks, draft.toml(self._file("config.toml")) as config:
            command_hooks.add(hooks, self.events, self.hook())
            for key, (group, found) in _by_trust_key(path, hooks).items():
                if found == self.hook():
                    trust = {"trusted_hash": _trust_hash(group, self.hook())}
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
            for key, (group, hook) in _by_trust_key(hooks_path, hooks).items():
                state = object_at(config, "hooks", "state", key)
                if command_hooks.is_ours(hook) and state.get("enabled") is False:
                    return f"Our {group['event_name']} hook is switched off in {path}."
        return None

    def _file(self, name: str, project: Path | None = None) -> Path:
        return (project / ".codex" if project else self.folder()) / name


def _by_trust_key(path: Path, hooks: Json) -> dict[str, tuple[Json, object]]:
    """Each hook with its event and matcher, under the key by which Codex records its trust."""
    found: dict[str, tuple[Json, object]] = {}
    for name in object_at(hooks, "hooks"):
        event = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
        for group_index, group in enumerate(list_at(hooks, "hooks", name)):
            matcher = {"matcher": group["matcher"]} if text_at(group, "matcher") else {}
            for index, hook in enumerate(list_at(group, "hooks")):
                found[f"{path}:{event}:{group_index}:{index}"] = (
                    {"event_name": event, **matcher},
                    hook,
                )
    return found


def _trust_hash(group: Json, hook: Json) -> str:
    identity = {**group, "hooks": [{**hook, "async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


HOST = Codex()
