"""The Hugging Face Hub on loopback, with the default model, over a line that can stall."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aforesaid.embed import catalogue

MODEL = catalogue.MODELS[catalogue.DEFAULT]


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._announce()

    def do_GET(self):
        content = self._announce()
        half = len(content) // 2
        with contextlib.suppress(OSError):
            self.wfile.write(content[:half])
            if content:
                self.server.halfway.set()
                self.server.flowing.wait()
            self.wfile.write(content[half:])

    def _announce(self):
        file = self.server.folder / self.path.partition(f"/resolve/{MODEL.revision}/")[2]
        content = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", MODEL.revision)
        self.end_headers()
        return content

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def running_hub(folder):
    """Serve a model's folder. A download sets `halfway`, and goes on once `flowing` is set."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.folder, hub.url = folder, f"http://127.0.0.1:{hub.server_port}"
        hub.halfway, hub.flowing = threading.Event(), threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()
