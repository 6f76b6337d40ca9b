"""A loopback language model that writes the notes it is told to, without streaming.

Its replies are built from the types of the providers' own SDKs.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def question(self):
        return self.body["messages"][-1]["content"]


def note(text, *sources, kind="fact", because="", replaces=""):
    """One entry of a reply."""
    sources = list(sources) or ["S1"]
    return {
        "kind": kind,
        "text": text,
        "because": because,
        "sources": sources,
        "replaces": replaces,
    }


class MockWriter:
    """Gives the queued `replies` in turn, then no notes. Use it as a context manager.

    A reply is a list of notes, raw text, an HTTP status, a whole body in bytes, or a function that
    returns one of these.
    """

    def __init__(self):
        self.replies = []
        self.requests = []
        self.cut_short = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.writer = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        writer = self.server.writer
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        writer.requests.append(Request(self.path, headers, body))
        reply = writer.replies.pop(0) if writer.replies else []
        reply = reply() if callable(reply) else reply
        status = 200
        if isinstance(reply, int):
            status, reply = reply, json.dumps({"error": {"message": str(body)}}).encode()
        elif not isinstance(reply, bytes):
            text = reply if isinstance(reply, str) else json.dumps({"notes": reply})
            reply = (
                _FORMATS[self.path.partition("?")[0]](text, writer.cut_short)
                .model_dump_json()
                .encode()
            )
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        if reply:
            self.wfile.write(reply)

    def log_message(self, *arguments):
        pass


def _chat_completion(text, cut_short):
    from openai.types.chat import ChatCompletion

    message = {"role": "assistant", "content": text}
    return ChatCompletion(
        id="chatcmpl-1",
        object="chat.completion",
        created=1,
        model="mock",
        choices=[
            {"index": 0, "message": message, "finish_reason": "length" if cut_short else "stop"}
        ],
        usage={"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    )


def _message(text, cut_short):
    from anthropic.types import Message

    return Message(
        id="msg_1",
        type="message",
        role="assistant",
        model="mock",
        content=[
            {"type": "thinking", "thinking": "Let me see.", "signature": "none"},
            {"type": "text", "text": text},
        ],
        stop_reason="max_tokens" if cut_short else "end_turn",
        usage={"input_tokens": 100, "output_tokens": 20},
    )


_FORMATS = {"/v1/chat/completions": _chat_completion, "/v1/messages": _message}
