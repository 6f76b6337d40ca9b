"""Claude Code: command hooks in `settings.json`."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import command_hooks
from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, non_empty, object_at, text_at, text_of
from aforesaid.agents.hosts.transcripts import newest_records

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_NOTIFICATION = "<task-notification>"
_MACHINE_OPENINGS = (
    "<command-",
    "<local-command-",
    "<bash-",
    _NOTIFICATION,
    "[Request interrupted by user",
)
_BARE_COMMAND = re.compile(r"/[\w:-]+")
_FINAL_STOPS = ("end_turn", "stop_sequence", "max_tokens", "refusal", "")  # Old files have none.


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


def answer_text(record: Json) -> str:
    """The words of a final answer, if a transcript's record is a block of one. Otherwise ""."""
    message = object_at(record, "message")
    is_final = (
        record.get("type") == "assistant"
        and text_at(message, "stop_reason") in _FINAL_STOPS
        and message.get("model") != "<synthetic>"
        and not (record.get("isApiErrorMessage") or record.get("isSidechain"))
    )
    return text_of(message.get("content")) if is_final else ""


def is_notification(record: Json) -> bool:
    """Whether a transcript's record says that a background task has ended.

    What the model answers to that belongs to the request that started the task.
    """
    text = text_of(object_at(record, "message").get("content"))
    return record.get("type") == "user" and text.startswith(_NOTIFICATION)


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
                event = replace(event, answer=text_of(payload.get("last_assistant_message")))
                return _with_its_request(event, text_at(payload, "transcript_path"))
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


def _with_its_request(event: Event, transcript: str) -> Event:
    """An answer with what it answers, which only the transcript tells.

    A prompt that was typed during the previous turn was announced under that turn's id.
    """
    for record in newest_records(transcript, containing=b'"promptId"') if event.turn else ():
        if record.get("promptId") != event.turn:
            break
        if text := request_text(record):
            return replace(event, requests=(text,))
        if is_notification(record):
            return _as_follow_up(event, transcript)
    return event


def _as_follow_up(event: Event, transcript: str) -> Event:
    """The answer to a notification, as one more of the last turn that was not a notification."""
    answers: tuple[str, ...] = ()
    for turn, records in _newest_turns(transcript):
        if turn != event.turn:
            answer = _last_answer(records)
            answers = (*non_empty([answer]), *answers)
            has_words = answer or any(map(request_text, records))
            if has_words and not any(map(is_notification, records)):
                return replace(event, turn=turn, earlier_answers=answers)
    return event


def _newest_turns(transcript: str) -> Iterator[tuple[str, list[Json]]]:
    """Each turn's id and its records in order, from the last turn backwards."""
    turn, records, unclaimed = "", list[Json](), []
    for record in newest_records(transcript, containing=b'"message"'):
        unclaimed.append(record)  # An answer has no id, and belongs to the prompt before it.
        if prompt_id := text_at(record, "promptId"):
            if records and prompt_id != turn:
                yield turn, records[::-1]
                records = []
            records += unclaimed
            turn, unclaimed = prompt_id, []
    if records:
        yield turn, records[::-1]


def _last_answer(records: list[Json]) -> str:
    blocks = [
        (text_at(one, "message", "id"), text) for one in records if (text := answer_text(one))
    ]
    return "\n\n".join(text for message, text in blocks if message == blocks[-1][0])


HOST = ClaudeCode()
