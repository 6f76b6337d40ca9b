"""The transcripts of pi, and of OpenClaw, which is built on it: events of type `message`."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath

from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, last_turn
from aforesaid.values.skips import Skip

_COMMAND = re.compile(r"/[a-z][\w-]*(\s|:|$)")


def tool_call(name: str, arguments: Fields, result: Fields, at: object = None) -> tools.ToolCall:
    """A call, with its result."""
    details = result.child("details")
    return tools.ToolCall(
        name=name,
        arguments=arguments,
        output=result.content(),
        failed=result.flag("isError") or details.text("exitCode") not in ("", "0"),
        details=details,
        at=at,
    )


def reported_call(payload: Fields) -> tools.ToolCall:
    """The call that a plugin reports."""
    return tool_call(payload.text("name"), payload.child("input"), payload.child("result"))


def finish(turn: Turn, payload: Fields) -> Turn:
    """Add the `work` and the last `message` that a plugin sends at the end of a turn."""
    messages = [*payload.elements("work"), payload.child("message").fields | {"role": "assistant"}]
    return last_turn(read((Fields({"type": "message", "message": one}) for one in messages), turn))


def read(
    events: Iterable[Fields],
    turn: Turn,
    said_in: Callable[[str, str], list[Said]] = lambda prompt, folder: [],
    user_of: Callable[[Fields], str | Skip | None] = lambda message: None,
) -> Reading:
    """The turns of a session, in the place of an empty first `turn`.

    `user_of` tells whose memory a request goes to. What a fork copied is given as its parent's.
    """
    header, session = Fields({}), turn.session
    calls: dict[str, Fields] = {}
    left_out: Skip | None = None  # Holds for a request and for the answer to it.
    command: list[Said] = []  # It counts once the model, and not the gateway, takes it up.
    asked_at: object = None
    for event in events:
        message, at = event.child("message"), event.get("timestamp")
        role = message.text("role") if event.text("type") == "message" else ""
        if event.text("type") == "session":
            header, session = event, event.text("id") or session
            turn.session, turn.folder = session, event.text("cwd")
        if role == "user":
            yield turn
            turn, text, asked_at = turn.next(), message.content(), at
            # A picture with no caption has no words, and its answer counts all the same.
            said = said_in(text, turn.folder) if text else [Said("user", "")]
            user = user_of(message) if said and _is_persons(message) else Skip.MACHINE
            left_out, turn.user = (user, None) if isinstance(user, Skip) else (None, user)
            is_copy = event.text("timestamp") < header.text("timestamp")
            parent = PurePath(header.text("parentSession")).stem.rpartition("Z_")[2]
            turn.session = (is_copy and parent) or session
            command = said if _COMMAND.match(message.content()) else []
            yield from [left_out] if left_out else turn.ask([] if command else said, at)
        elif role == "toolResult":
            if not left_out and (call := calls.pop(message.text("toolCallId"), None)):
                tools.hear(turn, tool_call(call.text("name"), call.child("arguments"), message, at))
            yield Skip.TOOL
        elif role != "assistant":
            yield Skip.BOOKKEEPING
        elif left_out or (command and message.text("provider") == "openclaw"):
            yield left_out or Skip.MACHINE
        else:
            turn.ask(command, asked_at)
            command = []
            calls |= {block.text("id"): block for block in message.children("content")}
            if message.text("stopReason") == "stop":
                turn.said, turn.answer = turn.so_far, Said("assistant", message.content(), at)
            else:
                yield Skip.TOOL if message.text("stopReason") == "toolUse" else Skip.UNFINISHED
    yield turn


def _is_persons(message: Fields) -> bool:
    provenance = message.child("provenance").text("kind")
    return provenance in ("", "external_user") and message.get("display") is not False
