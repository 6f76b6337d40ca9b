"""Gemini CLI: command hooks in `settings.json`. It gives hooks no id for a turn."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import command_hooks
from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, non_empty, object_at, text_at, text_of
from aforesaid.agents.hosts.transcripts import newest_records

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_NO_ANSWER = "[no response text]"
_MCP_KEYS = ("mcpServers", OUR_NAME)


def strip_hook_context(text: str) -> str:
    """A prompt without the text that hooks, ours or other people's, added to it."""
    kept, *openings = text.split("<hook_context>")
    parts = [kept]
    for opening in openings:
        _, closing, rest = opening.partition("</hook_context>")
        parts.append(rest if closing else f"<hook_context>{opening}")
    return "".join(parts).strip()


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    reports_compaction = False  # PreCompress fires before every call, whether it compresses or not.
    history_pattern = "tmp/*/chats/session-*"

    def folder(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"

    def read(self, payload: Json) -> Event | None:
        event = Event(
            session=text_at(payload, "session_id"),
            folder=text_at(payload, "cwd"),
            said_at=_time_of(payload),
            requests=non_empty([strip_hook_context(text_at(payload, "prompt"))]),
        )
        match payload.get("hook_event_name"):
            case "BeforeAgent":
                return replace(event, wants_memory=True)
            case "AfterAgent":
                return replace(event, answer=_final_answer(payload))
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return command_hooks.reply("BeforeAgent", block)

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        hook = {
            "type": "command",
            "name": OUR_NAME,
            "command": self.hook_command(),
            "timeout": HOST_TIMEOUT_S * 1000,
        }
        with draft.json(self._settings(project), lenient=True) as settings:
            command_hooks.add(settings, ("SessionStart", "BeforeAgent", "AfterAgent"), hook)

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._settings(project), lenient=True) as settings:
            command_hooks.remove(settings)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._settings(project), lenient=True) as settings:
            entries.merge(settings, _MCP_KEYS, self.mcp_server())

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._settings(project), lenient=True) as settings:
            entries.discard(settings, _MCP_KEYS)

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        for path in (self._settings(None), self._settings(project)):
            with draft.json(path, lenient=True) as settings:
                hooks = object_at(settings, "hooksConfig")
                if hooks.get("enabled") is False or OUR_NAME in list_at(hooks, "disabled"):
                    return f"`hooksConfig` in {path} switches our hooks off."
        return None

    def _settings(self, project: Path | None) -> Path:
        return (project / ".gemini" if project else self.folder()) / "settings.json"


def _time_of(payload: Json) -> datetime | None:
    try:
        return datetime.fromisoformat(text_at(payload, "timestamp")).astimezone()
    except (ValueError, OverflowError):
        return None


def _final_answer(payload: Json) -> str:
    """The answer without the narration around tool calls, which the event has glued on."""
    said = text_of(payload.get("prompt_response"))
    for record in newest_records(text_at(payload, "transcript_path"), containing=b'"gemini"'):
        if record.get("type") == "gemini":
            last = text_of(record.get("content"))
            if last and said.endswith(last):
                return "" if record.get("toolCalls") else last
            break
    return "" if said == _NO_ANSWER else said


HOST = Gemini()
