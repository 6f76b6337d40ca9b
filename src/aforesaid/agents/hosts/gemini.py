"""Gemini CLI: command hooks in `settings.json`. It gives hooks no id for a turn."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, OUR_NAME, Event, folder_from
from aforesaid.agents.hosts.command_hooks import CommandHooksHost
from aforesaid.agents.hosts.payload import Json, list_at, object_at
from aforesaid.agents.hosts.transcripts import gemini as transcript
from aforesaid.agents.hosts.transcripts import tail, tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, last_turn
from aforesaid.values.skips import Skip

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_NO_ANSWER = "[no response text]"


class Gemini(CommandHooksHost):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    allows_comments = True
    reports_compaction = False  # PreCompress fires before every call, whether it compresses or not.
    history_patterns = ("tmp/*/chats/session-*.json*",)
    events = (
        *("SessionStart", "BeforeAgent", "AfterAgent"),
        "AfterTool:read_file|write_file|replace|run_shell_command",
    )

    def folder(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return "sessionId" in record and "projectHash" in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        header = next(record for record in records if self.recognises(record, path))
        if header.text("kind") == "subagent":
            return iter([Skip.SUBAGENT])
        marker = path.absolute().parent.parent / ".project_root"
        folder = marker.read_text("utf-8-sig", "replace").strip() if marker.is_file() else ""
        first = Turn(session=header.text("sessionId"), folder=folder)
        return transcript.read(chain(header.children("messages"), records), first, self.folder())

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        return transcript.said_in(prompt, folder, self.folder())

    def read(self, payload: Fields) -> Event | None:
        name, at = payload.text("hook_event_name"), payload.get("timestamp")
        turn = Turn(session=payload.text("session_id"), folder=payload.text("cwd"))
        turn.said = self.said_in(payload.text("prompt"), turn.folder)
        match name:
            case "BeforeAgent":
                return Event("prompt", turn, name, at)
            case "AfterTool":
                tool, result = payload.text("tool_name"), payload.child("tool_response")
                output, failed = result.content("llmContent"), bool(result.get("error"))
                call = transcript.tool_call(
                    tool, payload.child("tool_input"), output, failed=failed
                )
                return Event("tool", tools.hear(turn, call), name)
            case "AfterAgent":
                records = tail.records_since(payload.text("transcript_path"), transcript.is_request)
                found = last_turn(transcript.read(records, turn.next(), self.folder()))
                turn.reply(_final_answer(payload.content("prompt_response"), records))
                return Event("end", transcript.with_work(turn, found), at=at)
        return None

    def hook(self) -> Json:
        return (
            {"type": "command", "name": OUR_NAME}
            | super().hook()
            | {"timeout": HOST_TIMEOUT_S * 1000}
        )

    def hooks_file(self, project: Path | None) -> Path:
        return (project / ".gemini" if project else self.folder()) / "settings.json"

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        for path in (self.hooks_file(None), self.hooks_file(project)):
            with draft.json(path, lenient=True) as settings:
                hooks = object_at(settings, "hooksConfig")
                if hooks.get("enabled") is False or OUR_NAME in list_at(hooks, "disabled"):
                    return f"`hooksConfig` in {path} switches our hooks off."
        return None


def _final_answer(response: str, records: list[Fields]) -> str:
    """The answer without the narration around tool calls, which the event has glued on."""
    last = next((one for one in reversed(records) if one.text("type") == "gemini"), Fields({}))
    if last.content() and response.endswith(last.content()):
        return "" if last.get("toolCalls") else last.content()
    return "" if response == _NO_ANSWER else response


HOST = Gemini()
