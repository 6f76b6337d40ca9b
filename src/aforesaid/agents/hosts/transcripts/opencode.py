"""OpenCode's messages, each `{info, parts}`, as its database, its export and its API give them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aforesaid.agents.hosts.editing import json_text
from aforesaid.agents.hosts.transcripts import prompts, tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded, text_of
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, root_of, typed
from aforesaid.values.skips import Skip

_COMMAND_FOLDERS = ("commands", "command")
# The commands that OpenCode ships, by their opening words and the place of their arguments.
_BUILT_IN = (
    (
        "init",
        "Create or update `AGENTS.md` for this repository.\n\nThe goal is !`…`"
        "(honor these):$ARGUMENTS## How to investigate!`…`",
    ),
    ("init", "Please analyze this codebase and create an AGENTS.md file containing:!`…`"),
    ("review", "You are a code reviewer. Your job is to review!`…`Input:$ARGUMENTS---!`…`"),
)


def said_in(prompt: str, folder: str, home: Path) -> list[Said]:
    """What a prompt holds beside a command's template. `home` is the folder of the settings."""
    inner = prompt[1:-1]
    # `opencode run` puts quotes around an argument that has a space, and escapes those inside.
    if prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', ""):
        prompt = inner.replace('\\"', '"')
    places = dict.fromkeys([Path(folder), root_of(folder)])
    scopes = [home, *places, *(place / ".opencode" for place in places)]
    return typed(prompts.as_command(prompt, [*_BUILT_IN, *_commands(scopes, places)]))


def text_in(message: Fields) -> str:
    """The words in a message's parts, less those that OpenCode or a plugin added."""
    written = (part for part in message.children("parts") if part.text("type") == "text")
    return text_of(
        part for part in written if not part.get("synthetic") and not part.get("ignored")
    )


def is_final(info: Fields) -> bool:
    """Whether a message is a turn's answer, and not a step, a failure or a compaction."""
    return info.text("finish") == "stop" and not (info.get("summary") or info.get("error"))


def tool_call(part: Fields) -> tools.ToolCall:
    """The call that a part of type `tool` holds."""
    state = part.child("state")
    has_bad_exit = state.child("metadata").text("exit") not in ("", "0")
    return tools.ToolCall(
        name=part.text("tool"),
        arguments=state.child("input"),
        output=state.text("error", "output"),
        failed=state.text("status") == "error" or has_bad_exit,
        details=state.child("metadata"),
        at=state.child("time").get("end"),
    )


def read(messages: Iterable[Fields], session: Fields, home: Path) -> Reading:
    """The turns of a session."""
    if session.text("parentID"):
        yield Skip.SUBAGENT
        return
    turn = Turn(session=session.text("id"), folder=session.text("directory"))
    for message in messages:
        info = message.child("info")
        at = info.child("time").get("completed") or info.child("time").get("created")
        is_request = info.text("role") == "user"
        turn_id = info.text("id" if is_request else "parentID") or None
        if is_request or turn_id != turn.id:
            yield turn
            turn = turn.next(turn_id)
        if is_request:
            yield from turn.ask(said_in(text_in(message), turn.folder, home), at)
            continue
        for part in message.children("parts"):
            if part.child("state").text("status") in ("completed", "error"):
                tools.hear(turn, tool_call(part))
        if is_final(info):
            turn.said, turn.answer = turn.so_far, Said("assistant", text_in(message), at)
        else:
            yield Skip.TOOL if info.text("finish") == "tool-calls" else Skip.UNFINISHED
    yield turn


def _commands(scopes: list[Path], bare: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """The commands in files of their own, which a `bare` project folder has not, or in settings."""
    folders = [scope / name for scope in scopes if scope not in bare for name in _COMMAND_FOLDERS]
    yield from prompts.templates_in(folders, ".md")
    for path in (scope / name for scope in scopes for name in ("opencode.json", "opencode.jsonc")):
        with suppress(OSError, ValueError):
            commands = decoded(json_text.loads(path.read_text("utf-8-sig"))).child("command")
            yield from ((name, commands.child(name).text("template")) for name in commands.fields)
