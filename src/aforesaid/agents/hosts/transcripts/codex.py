"""Codex's rollouts: JSON Lines of events, after a line that describes the session.

The earliest have no events and no wrapper: each line is an item as the model saw it.
"""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from aforesaid.agents.hosts.transcripts import prompts, tail, tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, last_turn, typed
from aforesaid.values.skips import Skip

_MACHINE_OPENINGS = (
    "<subagent_notification>",
    "<hook_prompt",
    "<heartbeat>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "# AGENTS.md instructions for ",
    "Generate a file named AGENTS.md that serves as a contributor guide for this repository.",
    "Review the current code changes (staged, unstaged, and untracked files) and provide",
    "Review the code changes against the base branch '",
    "Review the code changes introduced by commit ",
)
_AUTOMATION = re.compile(r"Automation: .*\nAutomation ID: ")
_CONTEXT_TAGS = ("environment_context", "user_instructions")
_EDITOR_CONTEXT = re.compile(r"#{1,2} (?:Context from my IDE|Files mentioned|Selected text|.*:\n)")
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_PLAN = "PLEASE IMPLEMENT THIS PLAN:"
_REPLY_TAG = "send_user_message_question_reply"
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)")
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RECORDS_AFTER_A_CALL = 100  # Calls that run side by side finish in any order.


def said_in(prompt: str, home: Path) -> list[Said]:
    """What a prompt holds beside Codex's own text. `home` is Codex's folder."""
    text = prompts.without_blocks(prompt, _CONTEXT_TAGS)
    if _EDITOR_CONTEXT.match(text):
        text = _REQUEST_HEADING.split(text)[-1].strip()
    if text.startswith(_PLAN):
        return prompts.approved_plan(text.removeprefix(_PLAN))
    if text.startswith(f"<{_REPLY_TAG}>"):
        body = text.removeprefix(f"<{_REPLY_TAG}>").removesuffix(f"</{_REPLY_TAG}>")
        replies = decoded(f'{{"replies": {body}}}').children("replies")
        pairs = (tools.exchange(one.text("question"), one.text("answer")) for one in replies)
        return [said for pair in pairs for said in pair] or typed(body)
    if text.startswith((*_MACHINE_OPENINGS, "<environment_context>")) or _AUTOMATION.match(text):
        return []
    return typed(prompts.as_command(text, prompts.templates_in([home / "prompts"], ".md")))


def is_header(record: Fields) -> bool:
    """Whether a record describes a session."""
    if record.text("type") == "session_meta":
        return "payload" in record
    return "type" not in record and all(
        key in record for key in ("id", "timestamp", "instructions")
    )


def item_text(item: Fields) -> str:
    """The words of a message as the model saw or wrote it."""
    return "\n\n".join(filter(None, (b.text("text") for b in item.children("content")))).strip()


def ended_turn(rollout: str, turn: Turn, home: Path) -> Turn:
    """What the rollout has of the turn that has just ended."""
    records = tail.records_since(
        rollout, lambda r: r.child("payload").get("type") == "task_started"
    )
    header = Fields({"payload": {"id": turn.session, "cwd": turn.folder}})
    found = last_turn(read(records, header, home))
    return found if turn.id and found.id == turn.id else turn


def hear_call(rollout: str, turn: Turn, event: Fields) -> Turn:
    """Add the call that a hook is told of. Only the rollout says whether a command failed."""
    for record in islice(tail.newest_records(rollout), _RECORDS_AFTER_A_CALL):
        item = record.child("payload").child("item")
        if item.text("type") == "CommandExecution" and item.get("id") == event.get("tool_use_id"):
            return _hear_command(turn, item)
    call = tools.ToolCall(name=event.text("tool_name"), arguments=event.child("tool_input"))
    return tools.hear(turn, call)


def read(records: Iterable[Fields], header: Fields, home: Path) -> Reading:
    """The turns of the records that follow a header."""
    meta, is_early = header.child("payload") or header, "payload" not in header
    if meta.text("thread_source") == "subagent" or "subagent" in meta.child("source"):
        yield Skip.SUBAGENT
        return
    first = Turn(
        session=meta.text("id", "session_id"),
        folder=meta.text("cwd"),
        start=meta.text("cwd"),
        remote=meta.child("git").text("repository_url"),
        branch=meta.child("git").text("branch"),
    )
    reader = _Reader(first, home)
    # A fork replays its parent in its first second. Turn ids tell the vault so, if there are any.
    forked_at = header.text("timestamp")[:19] if meta.text("forked_from_id") else None
    for record in records:
        event = record if is_early else record.child("payload")
        if (turn_id := event.text("turn_id") or reader.turn.id) != reader.turn.id:
            yield reader.next_turn(turn_id)
        if not turn_id and forked_at == record.text("timestamp")[:19]:
            yield Skip.COPY
        elif is_early and event.text("type") == "message":
            yield from reader.early_message(event, header.get("timestamp"))
        elif record.text("type") == "event_msg":
            yield from reader.event(event, record.get("timestamp"))
        else:
            if record.text("type") == "turn_context":
                reader.turn.folder = event.text("cwd") or reader.turn.folder
            yield reader.tool_item(event, record.get("timestamp") or header.get("timestamp"))
    yield reader.turn


class _Reader:
    def __init__(self, turn: Turn, home: Path) -> None:
        self.turn = turn
        self._home = home
        self._calls: dict[str, Fields] = {}

    def next_turn(self, turn_id: str | None) -> Turn:
        ended, self.turn = self.turn, self.turn.next(turn_id)
        return ended

    def event(self, event: Fields, at: object) -> Reading:
        kind, item = event.text("type"), event.child("item")
        if kind == "user_message" or item.text("type") == "UserMessage":
            yield from self._request(event.content("message") or item.content(), at)
        elif kind == "task_complete":
            text = event.content("last_agent_message")
            self.turn.reply(text, at)
            yield from [] if text else [Skip.UNFINISHED]
        elif kind == "agent_message" and self.turn.id is None:
            yield from self.turn.reply(event.content("message"), at)
        else:
            if kind == "item_completed":
                self._completed(item, at)
            yield Skip.TOOL if "call_id" in event else Skip.BOOKKEEPING

    def early_message(self, item: Fields, at: object) -> Reading:
        text = item_text(item)
        if item.text("role") == "assistant":
            yield from self.turn.reply(text, at)
        elif item.text("role") == "user":
            yield from self._request(text, at)
            if text.startswith("<") and (folder := _FOLDER.search(text)):
                self.turn.folder = (folder[1] or folder[2]).strip()
        else:
            yield Skip.MACHINE

    def tool_item(self, item: Fields, at: object) -> Skip:
        """Take a call or its output as the model saw it, which is all that older files have."""
        if not (call_id := item.text("call_id")):
            return Skip.BOOKKEEPING
        if not item.text("type").endswith("_output"):
            self._calls[call_id] = item
            if self.turn.id is None:  # With no mark at a turn's end, only this shows narration.
                self.turn.answer = None
        elif call := self._calls.pop(call_id, None):
            name = call.text("name") or "shell"
            arguments = decoded(call.get("arguments")) or call.child("action") or call
            output, status = _outcome(item.content("output"))
            if status or name not in tools.SHELLS + tools.PATCHES:
                failed = status not in ("", "0")
                done = tools.ToolCall(
                    name=name, arguments=arguments, output=output, failed=failed, at=at
                )
                tools.hear(self.turn, done)
        return Skip.TOOL

    def _request(self, text: str, at: object) -> Reading:
        # The oldest files mark no turn's end, so an answer there is final once a request follows.
        if self.turn.id is None or self.turn.answer:
            yield self.next_turn(self.turn.id)
        yield from self.turn.ask(said_in(text, self._home), at)

    def _completed(self, item: Fields, at: object) -> None:
        turn, kind = self.turn, item.text("type")
        if kind == "Plan" and item.text("text").strip():
            turn.said.append(Said("assistant", item.text("text").strip(), at, "plan"))
        elif kind in ("FileChange", "CommandExecution"):
            self._calls.pop(item.text("id"), None)
            if item.text("status") == "declined":
                return
            if kind == "CommandExecution":
                _hear_command(turn, item)
            elif item.text("status") != "failed":
                turn.steps += tools.files(turn, "edit", list(item.child("changes").fields))


def _hear_command(turn: Turn, item: Fields) -> Turn:
    status = item.text("exit_code")
    failed = status != "0" if status else item.text("status") == "failed"
    folder, parts = unquote(item.text("cwd").removeprefix("file://")), item.children("parsed_cmd")
    shown = [os.path.join(folder, p.text("path")) for p in parts if p.text("type") == "read"]
    if shown and not failed:
        turn.steps += tools.files(turn, "read", shown)
    if failed or not shown or len(shown) < len(parts):
        output = item.text("aggregated_output") or f"Exit code {status}"
        tools.hear(turn, tools.ToolCall(name="shell", arguments=item, output=output, failed=failed))
    return turn


def _outcome(result: str) -> tuple[str, str]:
    """A tool's output without the lines that Codex puts before it, and its exit status if any."""
    if "output" in (wrapped := decoded(result)):
        return wrapped.text("output"), wrapped.child("metadata").text("exit_code")
    head, _, output = result.partition("\nOutput:\n")
    status = _EXIT.search(head)
    return (output, status[1]) if status else (result, "")
