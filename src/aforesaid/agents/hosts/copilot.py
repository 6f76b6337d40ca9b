"""GitHub Copilot CLI: command hooks in a file of our own. Only its fields say what an event is."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.payload import Json
from aforesaid.agents.hosts.transcripts import tail, tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Reading, Turn, last_turn, typed
from aforesaid.values.skips import Skip

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_EVENTS = ("sessionStart", "userPromptSubmitted", "postToolUse", "agentStop", "sessionEnd")
# The answer reaches the transcript up to 0.3 s after `agentStop`. `sessionEnd` is a second chance.
_LAG_S = 0.7
_POLL_S = 0.05


class Copilot(Host):
    name = "copilot"
    title = "GitHub Copilot CLI"
    program = "copilot"
    has_project_settings = False
    reports_compaction = False
    history_patterns = ("session-state/*/events.jsonl",)

    def folder(self) -> Path:
        return folder_from("COPILOT_HOME", "~/.copilot")

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return record.text("type") == "session.start"

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        return _read(records, Turn(session=path.parent.name))

    def read(self, payload: Fields) -> Event | None:
        turn = Turn(session=payload.text("sessionId"), folder=payload.text("cwd"))
        if "prompt" in payload:
            turn.said = typed(payload.content("prompt"))
            return Event("prompt", turn, at=payload.get("timestamp"))
        if "toolResult" in payload:
            output = payload.child("toolResult").text("textResultForLlm")
            return Event("tool", tools.hear(turn, _call(payload, output, failed=False)))
        if "stopReason" in payload or "reason" in payload:
            usual = self.folder() / "session-state" / turn.session / "events.jsonl"
            path = payload.text("transcriptPath") or str(usual)
            return Event("end", _ended(path, turn, _LAG_S if "stopReason" in payload else 0))
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return {"additionalContext": block} if block else None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        hook = {"type": "command", "bash": self.hook_command(), "timeoutSec": HOST_TIMEOUT_S}
        hooks = {"version": 1, "hooks": {event: [hook] for event in _EVENTS}}
        draft.own(self.folder() / "hooks" / f"{OUR_NAME}.json", json.dumps(hooks, indent=2) + "\n")

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self.folder() / "hooks" / f"{OUR_NAME}.json", None)

    def servers_file(self, project: Path | None) -> Path:
        return self.folder() / "mcp-config.json"

    def mcp_server(self) -> Json:
        return {"type": "local", **super().mcp_server(), "tools": ["*"]}


def _ended(path: str, turn: Turn, patience_s: float) -> Turn:
    due = time.monotonic() + patience_s * os.path.isfile(path)
    while True:
        records = tail.records_since(path, _is_request)
        found = last_turn(_read(iter(records), turn.next()))
        # A short turn may be missing whole, and then the last one has had its own `agentStop`.
        if (found.answer and not _was_stopped(records)) or time.monotonic() >= due:
            return found
        time.sleep(_POLL_S)


def _was_stopped(records: list[Fields]) -> bool:
    ends = (record.child("data") for record in records if record.text("type") == "hook.end")
    return any(end.text("hookType") == "agentStop" for end in ends)


def _is_request(record: Fields) -> bool:
    is_typed = record.child("data").text("source") in ("", "user") and "agentId" not in record
    return record.text("type") == "user.message" and is_typed


def _read(records: Iterator[Fields], turn: Turn) -> Reading:
    calls: dict[str, Fields] = {}
    for record in records:
        kind, data, at = record.text("type"), record.child("data"), record.get("timestamp")
        if "agentId" in record or data.get("parentToolCallId"):
            yield Skip.SUBAGENT
        elif _is_request(record):
            yield turn
            turn = turn.next()
            yield from turn.ask(typed(data.content()), at)
        elif kind == "assistant.message":
            yield from turn.reply("" if data.get("toolRequests") else data.content(), at)
        elif kind == "tool.execution_start":
            calls[data.text("toolCallId")] = data
        elif kind == "tool.execution_complete":
            output = data.child("result").text("content") or data.child("error").text("message")
            start = calls.pop(data.text("toolCallId"), Fields({}))
            tools.hear(turn, replace(_call(start, output, failed=not data.flag("success")), at=at))
            yield Skip.TOOL
        else:
            if kind.startswith("session.") and "cwd" in (place := data.child("context") or data):
                turn.session = data.text("sessionId") or turn.session
                turn.folder, turn.branch = place.text("cwd"), place.text("branch")
            yield Skip.BOOKKEEPING
    yield turn


def _call(start: Fields, output: str, *, failed: bool) -> tools.ToolCall:
    name, given = start.text("toolName"), start.get("toolArgs") or start.get("arguments")
    failed = failed or (name in tools.SHELLS and tools.ends_in_failure(output))
    arguments = decoded(given) or Fields({"patch": given})
    return tools.ToolCall(name=name, arguments=arguments, output=output, failed=failed)


HOST = Copilot()
