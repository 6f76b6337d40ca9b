"""Claude Code: command hooks in `settings.json`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.hosts import command_hooks
from aforesaid.hosts.base import (
    HOST_TIMEOUT_S,
    OUR_NAME,
    Event,
    Host,
    Json,
    folder_from,
    list_at,
    non_empty,
    object_at,
    text_at,
    text_of,
)
from aforesaid.hosts.editing import entries
from aforesaid.hosts.transcripts import newest_records

if TYPE_CHECKING:
    from aforesaid.hosts.editing.draft import Draft

_MACHINE_OPENINGS = (
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "[Request interrupted by user",
)
_BARE_COMMAND = re.compile(r"/[\w:-]+")


def is_machine_prompt(text: str) -> bool:
    """Whether Claude Code wrote a prompt itself."""
    return text.lstrip().startswith(_MACHINE_OPENINGS)


def request_text(record: Json) -> str:
    """What a person typed, if a transcript's record is that. Otherwise ""."""
    if record.get("type") != "user" or _is_tool_result(record):
        return ""
    if any(record.get(flag) for flag in ("isMeta", "isCompactSummary", "isSidechain")):
        return ""
    text = text_of(object_at(record, "message").get("content"))
    is_human = text_at(record, "origin", "kind") in ("human", "") and not is_machine_prompt(text)
    return text if is_human else ""


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    history_pattern = "projects/*/*.jsonl"

    def folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def read(self, payload: Json) -> Event | None:
        if payload.get("agent_id"):
            return None
        turn = text_at(payload, "prompt_id")
        event = Event(
            session=text_at(payload, "session_id"),
            folder=text_at(payload, "cwd"),
            turn=turn or None,
        )
        match payload.get("hook_event_name"):
            case "UserPromptSubmit":
                prompt = text_of(payload.get("prompt"))
                if is_machine_prompt(prompt) or _BARE_COMMAND.fullmatch(prompt):
                    return None
                return replace(event, requests=(prompt,), wants_memory=True)
            case "Stop":
                # A prompt typed during the previous turn was announced under that turn's id.
                # Only the transcript tells that this is its answer.
                request = _request_of(turn, text_at(payload, "transcript_path"))
                answer = text_of(payload.get("last_assistant_message"))
                return replace(event, requests=non_empty([request]), answer=answer)
            case "SessionStart" if payload.get("source") == "compact":
                return replace(event, compacted=True)
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return command_hooks.reply("UserPromptSubmit", block)

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        hook = {"type": "command", "command": self.hook_command(), "timeout": HOST_TIMEOUT_S}
        with draft.json(self._settings(project)) as settings:
            command_hooks.add(settings, ("SessionStart", "UserPromptSubmit", "Stop"), hook)

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._settings(project)) as settings:
            command_hooks.remove(settings)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._state()) as state:
            entries.merge(state, _mcp_keys(project), {"type": "stdio", **self.mcp_server()})

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._state()) as state:
            entries.discard(state, _mcp_keys(project))

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        for path in (self._settings(None), self._settings(project)):
            with draft.json(path) as settings:
                if settings.get("disableAllHooks") is True:
                    return f"`disableAllHooks` is set in {path}."
        return None

    def _settings(self, project: Path | None) -> Path:
        # The command names this machine's paths, so it stays out of the file that teams commit.
        return (
            project / ".claude/settings.local.json" if project else self.folder() / "settings.json"
        )

    def _state(self) -> Path:
        parent = self.folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return parent / ".claude.json"


def _mcp_keys(project: Path | None) -> tuple[str, ...]:
    scope = ("projects", str(project)) if project else ()
    return (*scope, "mcpServers", OUR_NAME)


def _is_tool_result(record: Json) -> bool:
    blocks = list_at(record, "message", "content")
    return any(text_at(block, "type") == "tool_result" for block in blocks)


def _request_of(turn: str, transcript: str) -> str:
    for record in newest_records(transcript, containing=b'"promptId"') if turn else ():
        if record.get("promptId") != turn:
            break
        if text := request_text(record):
            return text
    return ""


HOST = ClaudeCode()
