"""Reading replies: each dialect's endings, and a seeded fuzz of the streamed-event parsers."""

import json
import random

import pytest

from aforesaid.server.proxy.conversation import Conversation, encode
from aforesaid.server.proxy.events import EventParser
from aforesaid.server.proxy.routes import DIALECTS
from tests.support import provider
from tests.support.provider import Say, chunks_of

CHAT, RESPONSES, MESSAGES = DIALECTS.values()
WRITERS = {CHAT: provider.chat, RESPONSES: provider.responses, MESSAGES: provider.messages}
TEXT = 'Grüße 🎉 ไทย\n\ndata: [DONE]\r\n"quoted"\u2028end'
ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "text", "message", [], {}, [None], [[]], {"type": {}}]
each_dialect = pytest.mark.parametrize("dialect", WRITERS, ids=DIALECTS)


def written(dialect, say, *, stream=True):
    body = {"stream": stream, "thinking": True, "messages": []}
    return chunks_of(WRITERS[dialect], body, say, 1)


def read(dialect, chunks, *, stream=True):
    reader = dialect.reader(streamed=stream)
    for chunk in chunks:
        reader.feed(chunk)
    reader.finish()
    return reader.reply()


def read_whole(dialect, body):
    return read(dialect, [json.dumps(body).encode()], stream=False)


def split(data, chance):
    cuts = sorted(chance.randrange(len(data) + 1) for _ in range(chance.randrange(200)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def garbled(value, chance):
    if chance.random() < 0.12:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {name: garbled(item, chance) for name, item in value.items()}
    return [garbled(item, chance) for item in value] if isinstance(value, list) else value


def test_events_follow_the_standard():
    stream = b"\xef\xbb\xbfdata: a\n\n: note\nid: 1\n"
    stream += b"data:b\r\ndata:  c\r\n\r\nevent: x\r\rdata\n\ndata: d"
    parser = EventParser()
    events = [event for at in range(len(stream)) for event in parser.feed(stream[at : at + 1])]
    assert events + parser.finish() == [b"a", b"b\n c", b"", b"d"]


@each_dialect
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("say", [Say(TEXT), Say(TEXT, call=True), Say(TEXT, cut_short=True)])
def test_a_stream_reads_as_its_whole_reply_however_it_is_split(dialect, newline, say):
    chance = random.Random(1)
    expected = read(dialect, written(dialect, say, stream=False), stream=False)
    assert expected.answer == TEXT
    assert expected.ending == (
        "tool step" if say.call else "cut short" if say.cut_short else "answer"
    )
    stream = b"".join(written(dialect, say)).replace(b"\n", newline)
    for _ in range(20):
        assert read(dialect, split(stream, chance)) == expected


@each_dialect
def test_a_stream_that_stops_anywhere_never_passes_for_a_shorter_answer(dialect):
    stream = b"".join(written(dialect, Say(TEXT)))
    for end in range(0, len(stream), 3):
        reply = read(dialect, [stream[:end]])
        assert reply.ending != "answer" or reply.answer == TEXT


@each_dialect
def test_no_damage_to_bytes_or_shapes_makes_a_reader_raise(dialect):
    chance = random.Random(2)
    whole, events = WRITERS[dialect]({"thinking": True, "messages": []}, Say(TEXT, call=True), 1)
    stream = b"".join(written(dialect, Say(TEXT, call=True)))
    endings = set()
    for _ in range(400):
        damaged = bytearray(stream)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(damaged))
            damaged[at : at + chance.randrange(9)] = chance.randbytes(chance.randrange(9))
        misshapen = [b"data: %s\n\n" % json.dumps(garbled(e, chance)).encode() for e in events if e]
        for reply in (
            read(dialect, split(bytes(damaged), chance)),
            read(dialect, misshapen),
            read_whole(dialect, garbled(whole, chance)),
        ):
            assert isinstance(reply.answer, str)
            endings.add(reply.ending)
    assert {"tool step", "cut short"} <= endings


@each_dialect
def test_no_shape_of_request_makes_reading_or_rewriting_it_raise(dialect):
    chance = random.Random(3)
    parts = [
        {"type": "text", "text": "a"},
        {"type": "thinking", "signature": "s"},
        {"type": "tool_use", "id": "t"},
    ]
    entries = [
        {"role": role, "content": parts, "tool_calls": [{"id": "c"}]}
        for role in ("user", "assistant", "system")
    ]
    entries += [{"type": "function_call", "call_id": "c"}, {"role": "user", "content": "\ud83c"}]
    for _ in range(400):
        conversation = Conversation(dialect, {dialect.field: garbled(entries, chance)})
        blocks = dict.fromkeys(conversation.unanswered(), "<block>")
        sent = encode(conversation.rewritten(blocks, conversation.thoughts))
        assert sent.count(b"<block>") == len(blocks)
        assert Conversation(dialect, json.loads(sent)).thoughts == []


@each_dialect
@pytest.mark.parametrize(
    ("start", "piece"),
    [(b"data: ", b"x" * 64), (b"", b"data: x\n" * 8), (b"data: ", b"[" * 64), (b"", b"\r" * 8)],
)
def test_an_event_without_end_takes_linear_time(dialect, start, piece):
    # Were each chunk to cost the length so far, this would copy hundreds of gigabytes.
    assert read(dialect, [start, *[piece] * (60_000 if start else 10_000)]).ending != "answer"


def message(text, **more):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
        **more,
    }


@pytest.mark.parametrize(
    ("output", "ending"),
    [
        (
            [{"type": "web_search_call"}, message("Hm.", phase="commentary"), message("Yes.")],
            "answer",
        ),
        (
            [
                {"type": "shell_call", "call_id": "a"},
                {"type": "shell_call_output", "call_id": "a"},
                message("Yes."),
            ],
            "answer",
        ),
        ([message("Yes."), {"type": "shell_call", "call_id": "a"}], "tool step"),
        ([message("Yes."), {"type": "mcp_approval_request", "id": "a"}], "tool step"),
        ([message("Yes."), {"type": "message", "content": [{"type": "refusal"}]}], "cut short"),
    ],
)
def test_a_completed_response_is_not_always_an_answer(output, ending):
    reply = read_whole(RESPONSES, {"status": "completed", "output": output})
    assert (reply.answer, reply.ending) == ("Yes.", ending)


def test_a_background_response_is_no_answer():
    assert read_whole(RESPONSES, {"status": "queued", "output": []}).ending == "cut short"


@pytest.mark.parametrize(
    ("more", "ending"),
    [
        ({}, "answer"),
        ({"refusal": "No."}, "cut short"),
        ({"tool_calls": [{"id": "a"}]}, "tool step"),
        ({"function_call": {"name": "a"}}, "tool step"),
    ],
)
def test_a_chat_completion_that_stops_is_judged_by_its_first_choice(more, ending):
    choices = [
        {"index": 1, "message": {"content": "Other."}, "finish_reason": "length"},
        {"index": 0, "message": {"content": "Yes.", **more}, "finish_reason": "stop"},
    ]
    reply = read_whole(CHAT, {"choices": choices})
    assert (reply.answer, reply.ending) == ("Yes.", ending)


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("stop_sequence", "answer"),
        ("pause_turn", "tool step"),
        ("refusal", "cut short"),
        ("novel", "cut short"),
    ],
)
def test_a_message_with_server_tools_and_citations_reads_as_prose(reason, ending):
    first, second, third = (
        {"type": "text", "text": text} for text in ("Searching.", "It is ", "so.")
    )
    content = [first, {"type": "server_tool_use", "id": "a"}, second, third]
    reply = read_whole(MESSAGES, {"content": content, "stop_reason": reason})
    assert (reply.answer, reply.ending) == ("Searching.\n\nIt is so.", ending)
