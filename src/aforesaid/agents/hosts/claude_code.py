"""Claude Code: command hooks in `settings.json`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts.base import OUR_NAME, Event, folder_from
from aforesaid.agents.hosts.command_hooks import CommandHooksHost
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.transcripts import claude_code as transcript
from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn
from aforesaid.home import paths
from aforesaid.values.identity import derived_id

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_SAVES_NOTHING = ("CLAUDE_CODE_STARTER_SAVES_NOTHING", "CLAUDE_CODE_SKIP_PROMPT_HISTORY")


class ClaudeCode(CommandHooksHost):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    history_patterns = ("projects/*/*.jsonl",)
    events = (
        *("SessionStart", "UserPromptSubmit", "Stop"),
        "PostToolUse:Read|Edit|MultiEdit|Write|NotebookEdit|Bash",
        "PostToolUseFailure:Bash",
    )

    def folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def recognises(self, record: Fields, path: PurePath) -> bool:
        if record.text("type") in ("user", "assistant"):
            return bool(record.child("message"))
        return "sessionId" in record and "type" in record and "role" not in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        return transcript.read(records, Turn())

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        return transcript.said_in(prompt)

    def read(self, payload: Fields) -> Event | None:
        name, variables = payload.text("hook_event_name"), payload.child("environment")
        path = payload.text("transcript_path")
        turn = Turn(
            session=payload.text("session_id"),
            id=payload.text("prompt_id") or None,
            folder=payload.text("cwd"),
            start=variables.text("CLAUDE_PROJECT_DIR"),
        )
        if payload.get("agent_id") or _is_another_hosts(payload):
            return None
        if transcript.is_observer(turn.folder):
            return None
        is_kept = all(variables.text(one).lower() in ("", "0", "false") for one in _SAVES_NOTHING)
        match name:
            case "UserPromptSubmit" if not os.path.exists(_schedule(turn, payload)):
                turn.said = transcript.said_in(payload.content("prompt"))
                earlier = transcript.interrupted_turn(path, turn)
                return Event("prompt", turn, name, is_kept=is_kept, interrupted=earlier)
            case "PostToolUse" | "PostToolUseFailure" if not payload.flag("is_interrupt"):
                return Event("tool", tools.hear(turn, transcript.tool_call(payload)), name)
            case "Stop":
                for scheduled in payload.children("session_crons"):
                    with suppress(OSError):  # A full disk must not cost the turn.
                        _schedule(turn, scheduled).touch(mode=0o600)
                turn = transcript.ended_turn(path, turn, payload.content("last_assistant_message"))
                return Event("end", turn, is_kept=is_kept)
            case "SessionStart" if payload.get("source") == "compact":
                return Event("compaction", turn)
        return None

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.state_file()) as state:
            entries.merge(state, _mcp_keys(project), {"type": "stdio", **self.mcp_server()})

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.state_file()) as state:
            entries.discard(state, _mcp_keys(project))

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        for path in (self.hooks_file(None), self.hooks_file(project)):
            with draft.json(path) as settings:
                if settings.get("disableAllHooks") is True:
                    return f"`disableAllHooks` is set in {path}."
        return None

    def hooks_file(self, project: Path | None) -> Path:
        # The command names this machine's paths, so it stays out of the file that teams commit.
        return (
            project / ".claude/settings.local.json" if project else self.folder() / "settings.json"
        )

    def state_file(self) -> Path:
        """Where it keeps its MCP servers, and counts the uses of plugins and skills."""
        parent = self.folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return parent / ".claude.json"


def _mcp_keys(project: Path | None) -> tuple[str, ...]:
    scope = ("projects", str(project)) if project else ()
    return (*scope, "mcpServers", OUR_NAME)


def _is_another_hosts(payload: Fields) -> bool:
    """Whether Cursor or Copilot CLI, which also run Claude Code's hooks, sent an event."""
    # A Claude Code that Copilot CLI has started inherits the variable, but names its prompts.
    is_copilots = "COPILOT_CLI" in payload.child("environment") and "prompt_id" not in payload
    return is_copilots or "cursor_version" in payload or "conversation_id" in payload


def _schedule(turn: Turn, holder: Fields) -> Path:
    """The mark of a prompt that a session has scheduled, since it arrives as if it were typed."""
    mark = derived_id(turn.session, holder.content("prompt"))
    return Path(paths.home(), "hosts", f"claude-code.{mark}.scheduled")


HOST = ClaudeCode()
