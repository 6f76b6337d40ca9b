"""Gemini CLI's chats: JSON Lines in which a later line may replace an earlier one."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aforesaid.agents.hosts.transcripts import prompts, tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, typed
from aforesaid.values.skips import Skip

_MACHINE_OPENINGS = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context for our chat.",
    "You are an AI agent that brings the power of Gemini directly into the terminal. Your task is",
    "I ran the following shell command:\n```sh",
    "System: Please continue.",
)
_EDITOR_CONTEXT = re.compile(
    r"Here is (?:a summary of changes in )?the user's editor context[^\n]*\n```json\n.*?\n```", re.S
)
_REFERENCED_FILES = re.compile(r"^--- Content from referenced files ---", re.MULTILINE)
_BARE_COMMAND = re.compile(r"/[\w:-]+")
_SHELL_LINES = re.compile(
    r"^(?:</?untrusted_context>|Process Group PGID: .*|Signal: .*|Background PIDs: .*"
    r"|Error: \(none\))\n?|\ACommand: (?s:.*?)\nOutput: (?:\(empty\))?|^Output: (?:\(empty\))?",
    re.MULTILINE,
)


def said_in(prompt: str, folder: str, home: Path) -> list[Said]:
    """What a prompt holds beside the text of the host and its hooks. `home` is its folder."""
    text = _REFERENCED_FILES.split(_without_hook_context(prompt), maxsplit=1)[0].strip()
    if context := _EDITOR_CONTEXT.match(text):
        text = text[context.end() :].strip()
    if text.startswith(_MACHINE_OPENINGS) or _BARE_COMMAND.fullmatch(text):
        return []
    return typed(prompts.as_command(text, _commands([Path(folder, home.name), home])))


def with_work(turn: Turn, found: Turn) -> Turn:
    """A turn as a hook was told of it, with what only the transcript has."""
    turn.said += [said for said in found.said if said.mid_turn]
    turn.steps = found.steps
    return turn


def is_request(record: Fields) -> bool:
    """Whether a record is a prompt, and not a tool's result."""
    parts = record.children("content")
    return record.text("type") == "user" and not any("functionResponse" in one for one in parts)


def tool_call(
    name: str, arguments: Fields, output: str, *, failed: bool, at: object = None
) -> tools.ToolCall:
    """A call, given its output as the model saw it."""
    output = _without_hook_context(output)
    if name in tools.SHELLS:
        output = _SHELL_LINES.sub("", output).strip()
        failed = failed or tools.ends_in_failure(output)
    return tools.ToolCall(name=name, arguments=arguments, output=output, failed=failed, at=at)


def read(records: Iterable[Fields], turn: Turn, home: Path) -> Reading:
    """The turns of a chat, in the place of an empty first `turn`."""
    # Patches are passed over: they trim the model's context, and do not unsay what was said.
    latest: dict[str | int, Fields] = {}
    for number, record in enumerate(records):
        if record.text("type") in ("user", "gemini"):
            latest[record.text("id") or number] = record
        else:
            yield Skip.BOOKKEEPING
    for record in latest.values():
        at = record.get("timestamp")
        if is_request(record):
            yield turn
            turn = turn.next()
            text = record.content("displayContent") or record.content()
            yield from turn.ask(said_in(text, turn.folder, home), at)
        elif record.text("type") == "gemini" and not record.get("toolCalls"):
            yield from turn.reply(record.content(), at)
        else:
            yield Skip.TOOL
            yield from turn.reply("", None)
            for call in record.children("toolCalls"):
                _hear(turn, call, call.get("timestamp") or at)
    yield turn


def _hear(turn: Turn, call: Fields, at: object) -> None:
    for result in call.children("result")[:1] if call.text("status") != "cancelled" else ():
        response = result.child("functionResponse").child("response")
        output, failed = response.text("output", "error"), call.text("status") == "error"
        done = tool_call(call.text("name"), call.child("args"), output, failed=failed, at=at)
        tools.hear(turn, done)


def _commands(scopes: list[Path]) -> Iterator[tuple[str, str]]:
    folders = [scope / "commands" for scope in scopes]
    yield from prompts.templates_in(folders, ".md")
    for name, text in prompts.templates_in(folders, ".toml"):
        with suppress(tomllib.TOMLDecodeError):
            yield name.replace("/", ":"), Fields(tomllib.loads(text)).text("prompt")


def _without_hook_context(text: str) -> str:
    kept, *openings = text.split("<hook_context>")
    parts = [kept]
    for opening in openings:
        _, closing, rest = opening.partition("</hook_context>")
        parts.append(rest if closing else f"<hook_context>{opening}")
    return "".join(parts).strip()
