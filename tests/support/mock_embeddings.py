"""An OpenAI-compatible embeddings endpoint on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np

from aforesaid.embed import Embedders
from aforesaid.home.settings import Settings


class MockEmbeddings:
    """Serves the real model's vectors in 768 dimensions, turned differently for each model name.

    Like many real services, it gives all its vectors a large common part.
    """

    def __init__(self):
        self.requests = []
        self.reply = None
        """A status and a body to send instead of embeddings."""
        self.before = lambda texts: None
        """Sees each request first, and may answer it with a status and headers."""
        self.port = 0
        self._model = Embedders(Settings()).load()

    def name(self, model="mock"):
        return f"http://127.0.0.1:{self.port}/v1#{model}"

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]

    def __enter__(self):
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.requests.append(
                    body | {"path": self.path, "key": self.headers["Authorization"]}
                )
                refused, headers = mock.before(body["input"]) or (None, {})
                status, payload = mock.reply or (
                    (refused, b"{}") if refused else (200, mock._embeddings(body))
                )
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _embeddings(self, body):
        turn = sum(body["model"].encode())
        data = [
            {"index": i, "embedding": (np.roll(np.tile(e.vector, 2), turn) + 0.08).tolist()}
            for i, e in enumerate(self._model.embed(body["input"]))
        ]
        del data[0]["index"]  # As by servers that leave out a field at its default.
        return json.dumps({"object": "list", "data": data[::-1]}).encode()
