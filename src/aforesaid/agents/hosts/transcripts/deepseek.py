"""DeepSeek Harness's sessions: events, after a header."""

from collections.abc import Iterable

from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Reading, Turn, typed
from aforesaid.values.skips import Skip


def tool_call(call: Fields, result: Fields, at: object = None) -> tools.ToolCall:
    """A call, with the message that answers it."""
    name, output = call.text("name"), result.content()
    return tools.ToolCall(
        name=name,
        arguments=decoded(call.get("arguments")),
        output=output,
        failed=result.flag("isError") or (name in tools.SHELLS and tools.ends_in_failure(output)),
        at=at,
    )


def read(records: Iterable[Fields], header: Fields) -> Reading:
    """The turns of a session. Those that a fork copied are given as its parent's."""
    if header.text("origin") == "subagent":
        yield Skip.SUBAGENT
        return
    turn = Turn(session=header.text("id"), folder=header.text("cwd"))
    calls: dict[str, Fields] = {}
    answer = ("", header.get("createdAt"))
    for record in records:
        kind, data, at = record.text("type"), record.child("data"), record.get("time")
        if (number := data.text("turn") or turn.id) != turn.id:
            yield turn
            turn = turn.next(number)
            is_copy = _precedes(at, header.get("createdAt"))
            turn.session = (is_copy and header.text("parentSession")) or header.text("id")
        if kind == "user/message":
            is_typed = data.child("source").text("kind") == "user"
            yield from turn.ask(typed(data.content()) if is_typed else [], at)
        elif kind == "assistant/message":
            yield from [Skip.UNFINISHED] if answer[0] else []
            answer = (data.child("message").content(), at)
        elif kind == "turn/end":
            if data.child("reason").text("kind") == "completed":
                turn.reply(*answer)
            elif answer[0]:
                yield Skip.UNFINISHED
            answer = ("", at)
        else:
            if kind == "tool/call":
                calls[data.text("callId")] = data
            elif call := calls.pop(data.child("message").text("toolCallId"), None):
                tools.hear(turn, tool_call(call, data.child("message"), at))
            yield Skip.TOOL if kind.startswith("tool/") else Skip.BOOKKEEPING
    yield from [Skip.UNFINISHED] if answer[0] else []
    yield turn


def _precedes(at: object, other: object) -> bool:
    return isinstance(at, int | float) and isinstance(other, int | float) and at < other
