"""A strict stand-in for OpenAI and Anthropic on loopback, to put behind the proxy.

Like Anthropic it signs its thinking over all that came before, and answers 400 when a signature no
longer holds.
"""

import hashlib
import itertools
import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    """A scripted reply."""

    text: str
    call: bool = False
    """Whether it calls a tool."""
    tool: str = "look"
    arguments: dict = field(default_factory=dict)
    cut_short: bool = False
    """Whether it runs out of tokens."""
    edit: Callable[[list[bytes]], list[bytes]] = list
    """Changes the chunks of the response. None in place of one cuts the connection."""
    hold: threading.Event | None = None
    """The last chunk waits for this."""


@dataclass
class Raw:
    """A scripted response, sent as it is."""

    status: int
    content: bytes
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    """A request as it arrived."""

    method: str
    target: str
    headers: dict
    content: bytes
    status: int = 200
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def entries(self):
        entries = self.body.get("messages") or self.body["input"]
        return [{"role": "user", "content": entries}] if isinstance(entries, str) else entries

    @property
    def blocks(self):
        """The memory block of each message that has one, by its place."""
        last = {at: normalised(entry)["content"][-1:] for at, entry in enumerate(self.entries)}
        return {
            at: part["text"]
            for at, parts in last.items()
            for part in parts
            if part.get("text", "").startswith("<memory_context>")
        }


def normalised(entry):
    """A message less what providers do not count as a change."""
    content = entry.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    ignored = ("cache_control", "citations", "caller")
    return entry | {"content": [{k: v for k, v in p.items() if k not in ignored} for p in parts]}


def assert_each_extends_the_last(requests):
    for earlier, later in itertools.pairwise(requests):
        before, after = ([normalised(e) for e in seen.entries] for seen in (earlier, later))
        assert len(after) > len(before)
        assert after[: len(before)] == before
        for name in ("system", "instructions", "tools"):
            assert later.body.get(name) == earlier.body.get(name)


class Provider:
    """Replies from `script`, and then with a text of its own each time. A context manager."""

    def __init__(self):
        self.script = deque()
        self.seen = []
        self.numbers = itertools.count(1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    @property
    def last(self):
        return self.seen[-1]


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        provider = self.server.provider
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, content)
        provider.seen.append(seen)
        number = next(provider.numbers)
        reply = provider.script.popleft() if provider.script else Say(f"Noted as number {number}.")
        dialect = _DIALECTS.get(self.path.partition("?")[0].rpartition("/")[2])
        if isinstance(reply, Say) and dialect is None:
            reply = Raw(200, b'{"object": "list", "data": []}')
        if isinstance(reply, Say) and not _signatures_hold(seen.body):
            provider.script.appendleft(reply)
            error = {
                "type": "invalid_request_error",
                "message": "Invalid `signature` in `thinking`",
            }
            reply = Raw(400, json.dumps({"type": "error", "error": error}).encode())
        if isinstance(reply, Raw):
            seen.status = reply.status
            return self._send(seen, reply.status, reply.headers, [reply.content])
        chunks = chunks_of(dialect, seen.body, reply, number)
        kind = {"content-type": "text/event-stream"} if seen.body.get("stream") else {}
        return self._send(seen, 200, kind, reply.edit(chunks), reply.hold)

    do_GET = do_POST = do_DELETE = respond

    def _send(self, seen, status, headers, chunks, hold=None):
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        try:
            for at, chunk in enumerate(chunks, 1):
                if chunk is None or (hold and at == len(chunks) and not self._wait(hold)):
                    raise ConnectionAbortedError
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
        except OSError:
            seen.hung_up.set()
            self.close_connection = True

    def _wait(self, hold):
        """False if the caller hangs up first."""
        self.connection.settimeout(0)
        try:
            while not hold.wait(0.05):
                try:
                    if not self.connection.recv(1):
                        return False
                except BlockingIOError:
                    continue
            return True
        finally:
            self.connection.settimeout(None)

    def log_message(self, *arguments):
        pass


def chunks_of(dialect, body, say, number):
    """The response to a request, one event to a chunk."""
    whole, events = dialect(body, say, number)
    if not body.get("stream"):
        return [json.dumps(whole).encode()]
    return [
        b"data: [DONE]\n\n"
        if event is None
        else (f"event: {event['type']}\n" if "type" in event else "").encode()
        + f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
        for event in events
    ]


def _digest(body, upto):
    before = [normalised(entry) for entry in body["messages"][:upto]]
    signed = json.dumps([body.get("system"), body.get("tools"), before], sort_keys=True)
    return hashlib.sha256(signed.encode()).hexdigest()[:24]


def _signatures_hold(body):
    return all(
        part["signature"].startswith(_digest(body, at))
        for at, entry in enumerate(body.get("messages") or [])
        if isinstance(entry, dict) and isinstance(entry.get("content"), list)
        for part in entry["content"]
        if part.get("type") == "thinking"
    )


def _pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def chat(body, say, number):
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": "mock"}
    call = {"id": f"call_{number}", "type": "function"}
    call["function"] = {"name": say.tool, "arguments": json.dumps(say.arguments)}
    reason = "length" if say.cut_short else "tool_calls" if say.call else "stop"
    message = {"role": "assistant", "content": say.text} | (
        {"tool_calls": [call]} if say.call else {}
    )
    choice = {"index": 0, "message": message, "finish_reason": reason}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(say.text))]
    deltas += [{"tool_calls": [{"index": 0, **call}]}] if say.call else []
    choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in deltas]
    choices += [[{"index": 0, "delta": {}, "finish_reason": reason}], []]
    events = [head | {"object": "chat.completion.chunk", "choices": each} for each in choices]
    return head | {"object": "chat.completion", "choices": [choice]}, [*events, None]


def responses(body, say, number):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
    output = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "opaque"},
        message | {"content": [part]},
    ]
    if say.call:
        call = {
            "call_id": f"call_{number}",
            "name": say.tool,
            "arguments": json.dumps(say.arguments),
        }
        output.append({"type": "function_call", "id": f"fc_{number}", **call})
    status = "incomplete" if say.cut_short else "completed"
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "mock"}
    whole = head | {"status": status, "output": output}
    place = {"item_id": message["id"], "output_index": 1, "content_index": 0}
    added = "response.output_item.added"
    return whole, [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": added, "output_index": 0, "item": output[0]},
        {"type": added, "output_index": 1, "item": message | {"content": []}},
        {"type": "response.content_part.added", **place, "part": part | {"text": ""}},
        *({"type": "response.output_text.delta", **place, "delta": p} for p in _pieces(say.text)),
        *(
            {"type": "response.output_item.done", "output_index": at, "item": item}
            for at, item in enumerate(output)
        ),
        {"type": f"response.{status}", "response": whole},
    ]


def messages(body, say, number):
    streamed = []
    if body.get("thinking"):
        signature = f"{_digest(body, None)}.{number}"
        block = {"type": "thinking", "thinking": "Let me think.", "signature": signature}
        deltas = [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": signature},
        ]
        streamed.append((block, {"thinking": "", "signature": ""}, deltas))
    deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(say.text)]
    streamed.append(({"type": "text", "text": say.text}, {"text": ""}, deltas))
    if say.call:
        use = {
            "type": "tool_use",
            "id": f"toolu_{number}",
            "name": say.tool,
            "input": say.arguments,
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(say.arguments)}
        streamed.append((use, {"input": {}}, [delta]))
    reason = "max_tokens" if say.cut_short else "tool_use" if say.call else "end_turn"
    usage = {"input_tokens": 10, "output_tokens": 9}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock"}
    head |= {"content": [], "stop_reason": None, "usage": usage}
    events = [{"type": "message_start", "message": head}, {"type": "ping"}]
    for at, (block, empty, deltas) in enumerate(streamed):
        events.append({"type": "content_block_start", "index": at, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": at, "delta": each} for each in deltas]
        events.append({"type": "content_block_stop", "index": at})
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage})
    whole = head | {"content": [block for block, _, _ in streamed], "stop_reason": reason}
    return whole, [*events, {"type": "message_stop"}]


_DIALECTS = {"completions": chat, "responses": responses, "messages": messages}
