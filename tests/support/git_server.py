"""This repository as users get it: its files as they are now, committed, and served on loopback."""

import contextlib
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def publish(folder):
    """Make a repository of the checkout's files, committed or not, without tests and the like."""
    left_out = ("__pycache__", ".git", ".*_cache", ".tools", ".venv", "benchmarks", "docs", "tests")
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(*left_out))
    commit(folder)
    return folder


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.test"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)


@contextlib.contextmanager
def serving(folder):
    """The URL of a repository. Agents take no `file:` URL, and clone shallowly."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.removeprefix("/aforesaid.git").partition("?")
            variables = {
                "CONTENT_TYPE": self.headers.get("content-type", ""),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROJECT_ROOT": str(folder),
                "PATH": os.environ["PATH"],
                "PATH_INFO": f"/.git{path}",
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
            }
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = subprocess.check_output(["git", "http-backend"], env=variables, input=body)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/aforesaid.git"
        finally:
            server.shutdown()
