"""A loopback stand-in for the model providers, in the streamed formats that coding agents use."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NARRATION = "Let me look at that file first."
_ids = itertools.count(1)


class MockModel:
    """Answers every request with `answer`, and keeps the requests. Use it as a context manager.

    It speaks Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini at `url`.
    """

    def __init__(self, answer="Understood."):
        self.answer = answer
        self.requests = []
        """The parsed body of each request, in order."""
        self._tool_calls = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def call_tool(self, name, arguments):
        """Queue a tool call, after `NARRATION`, as the reply to a request that offers tools."""
        self._tool_calls.append((name, arguments))

    def take_text(self):
        """All that was sent since the last call, as JSON text."""
        with self._lock:
            requests, self.requests = self.requests, []
        return json.dumps(requests, ensure_ascii=False)

    def _reply(self, request):
        with self._lock:
            self.requests.append(request)
            if self._tool_calls and request.get("tools"):
                return NARRATION, self._tool_calls.pop(0)
            return self.answer, None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        stream = next((stream for end, stream in _FORMATS.items() if path.endswith(end)), None)
        if stream is None:
            self.send_error(404)
            return
        request = json.loads(body)
        text, call = self.server.model._reply(request)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in stream(request, text, call, next(_ids)):
            name = (
                f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            )
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())

    def log_message(self, *arguments):
        pass


def _messages(request, text, call, number):
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": 10, "output_tokens": 1},
    }
    yield {"type": "message_start", "message": message}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if call:
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 9}}
    yield {"type": "message_stop"}


def _responses(request, text, call, number):
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}
    yield {"type": "response.output_item.done", "item": item}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        item = {"type": "function_call", "call_id": f"call_{number}", **function}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 9, "total_tokens": 19}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def _chat_completions(request, text, call, number):
    def chunk(delta, finish_reason=None, **more):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        head = {"id": f"c{number}", "object": "chat.completion.chunk", "created": 1}
        return {**head, "model": request["model"], "choices": choices, **more}

    yield chunk({"role": "assistant", "content": text})
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool_call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        yield chunk({"tool_calls": [tool_call]})
    usage = {"prompt_tokens": 10, "completion_tokens": 9, "total_tokens": 19}
    yield chunk({}, "tool_calls" if call else "stop", usage=usage)
    yield "[DONE]"


def _gemini(request, text, call, number):
    parts = [{"text": text}]
    if call:
        parts.append({"functionCall": {"name": call[0], "args": call[1]}})
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 9, "totalTokenCount": 19},
    }


_FORMATS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/completions": _chat_completions,
    ":streamGenerateContent": _gemini,
}
