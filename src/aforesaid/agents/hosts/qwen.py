"""Qwen Code: hooks as in Claude Code, and prompts and tools as in Gemini CLI, its ancestor."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from aforesaid.agents.hosts.base import Event, folder_from
from aforesaid.agents.hosts.command_hooks import CommandHooksHost
from aforesaid.agents.hosts.transcripts import gemini, prompts, tail, tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, last_turn
from aforesaid.values.skips import Skip

_CONTEXT_TAGS = ("qwen:user-prompt-submit-context", "system-reminder")


class Qwen(CommandHooksHost):
    name = "qwen"
    title = "Qwen Code"
    program = "qwen"
    allows_comments = True
    history_patterns = ("projects/*/chats/*.jsonl",)
    events = (
        *("SessionStart", "UserPromptSubmit", "Stop"),
        "PostToolUse:read_file|write_file|edit|run_shell_command",
        "PostToolUseFailure:run_shell_command",
    )

    def folder(self) -> Path:
        return folder_from("QWEN_HOME", "~/.qwen")

    def hooks_file(self, project: Path | None) -> Path:
        return (project / ".qwen" if project else self.folder()) / "settings.json"

    def recognises(self, record: Fields, path: PurePath) -> bool:
        is_message = "parts" in record.child("message") or "systemPayload" in record
        return "parentUuid" in record and ("provenance" in record or is_message)

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        return gemini.said_in(prompts.without_blocks(prompt, _CONTEXT_TAGS), folder, self.folder())

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        turn, calls = Turn(), dict[str, Fields]()
        for record in records:
            kind, at, message = (
                record.text("type"),
                record.get("timestamp"),
                record.child("message"),
            )
            parts = message.children("parts")
            if record.flag("isSidechain"):
                yield Skip.SUBAGENT
            elif kind == "user":
                yield turn
                session, folder = record.text("sessionId"), record.text("cwd")
                turn = replace(
                    turn.next(), session=session, folder=folder, start=turn.start or folder
                )
                turn.branch = record.text("gitBranch")
                is_persons = record.text("provenance") in ("real_user", "")
                said = self.said_in(message.content("parts"), folder) if is_persons else []
                yield from turn.ask(said, at)
            elif kind == "assistant":
                asked = [part.child("functionCall") for part in parts if "functionCall" in part]
                calls |= {call.text("id"): call.child("args") for call in asked}
                yield from turn.reply("" if asked else message.content("parts"), at)
            elif kind == "tool_result":
                for result in (part.child("functionResponse") for part in parts):
                    arguments, response = (
                        calls.pop(result.text("id"), Fields({})),
                        result.child("response"),
                    )
                    output, failed = response.text("error", "output"), "error" in response
                    call = gemini.tool_call(
                        result.text("name"), arguments, output, failed=failed, at=at
                    )
                    tools.hear(turn, call)
                yield Skip.TOOL
            else:
                yield Skip.BOOKKEEPING
        yield turn

    def read(self, payload: Fields) -> Event | None:
        if payload.get("agent_id"):
            return None
        name, at = payload.text("hook_event_name"), payload.get("timestamp")
        turn = Turn(session=payload.text("session_id"), folder=payload.text("cwd"))
        path = payload.text("transcript_path")
        is_kept = payload.get("transcript_path") != ""  # Empty under --chat-recording=false.
        match name:
            case "UserPromptSubmit":  # It fires again after each tool call, with no prompt.
                turn.said = self.said_in(payload.content("prompt"), turn.folder)
                return Event("prompt", turn, name, at, is_kept)
            case "PostToolUse" | "PostToolUseFailure" if not payload.flag("is_interrupt"):
                tool, arguments = payload.text("tool_name"), payload.child("tool_input")
                call = gemini.tool_call(
                    tool, arguments, payload.text("error"), failed="error" in payload
                )
                return Event("tool", tools.hear(turn, call), name)
            case "Stop":
                records = tail.records_since(path, lambda record: record.get("type") == "user")
                found = last_turn(self.turns(iter(records), Path(path)))
                turn = replace(found, session=turn.session, folder=found.folder or turn.folder)
                turn.reply(payload.content("last_assistant_message"))
                return Event("end", turn, at=at, is_kept=is_kept)
            case "SessionStart" if payload.get("source") == "compact":
                return Event("compaction", turn)
        return None


HOST = Qwen()
