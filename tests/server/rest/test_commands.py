"""`aforesaid serve` and `aforesaid key`, as an operator runs them."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx
import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid.cli import cli
from tests.support.machine import wait_until


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")


def run(*arguments, **environment):
    return CliRunner().invoke(cli, arguments, env=environment)


@contextmanager
def serving(log):
    command = [sys.executable, "-m", "aforesaid", "serve", "--port", "0"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            wait_until(lambda: "listening" in log.read_text() or process.poll() is not None)
            yield process, next(entry["url"] for entry in entries(log) if "url" in entry)
        finally:
            process.kill()


def entries(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_an_acknowledged_ingest_survives_a_kill_and_the_log_holds_no_secret(tmp_path):
    key = run("key", "create", "--vault", "app").stdout.strip()
    body = {"messages": [{"role": "user", "content": "The locker word is quillfern."}]}
    with serving(tmp_path / "first.log") as (process, url):
        assert url.startswith("http://127.0.0.1:")
        headers = {"Authorization": f"Bearer {key}"}
        with httpx.Client(base_url=url, headers=headers, timeout=120) as http:
            assert http.get("/ready").is_success
            http.get(f"/quillfern/{key}", params={"key": key})
            assert http.post("/v1/memory/ingest", json=body).status_code == 202
            process.kill()
    with serving(tmp_path / "second.log") as (process, url):
        elsewhere = {"AFORESAID_HOME": str(tmp_path / "laptop"), "AFORESAID_VAULT": url}
        assert "quillfern" in run("search", "locker", AFORESAID_KEY=key, **elsewhere).stdout
        assert run("key", "revoke", key).exit_code == 0
        with pytest.raises(aforesaid.AccessDeniedError, match="revoked"):
            aforesaid.open(url, key=key).count()
    logged = entries(tmp_path / "first.log") + entries(tmp_path / "second.log")
    assert any(entry.get("route") == "/api/v1/search" and entry["key_id"] for entry in logged)
    assert "quillfern" not in str(logged)
    assert key not in str(logged)


def test_a_signal_lets_the_request_in_hand_finish(tmp_path):
    key, body = run("key", "create").stdout.strip(), b'{"text": "Just in time."}'
    with serving(tmp_path / "log") as (process, url):
        port = httpx.URL(url).port
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            headers = {"Authorization": f"Bearer {key}", "Content-Length": str(len(body))}
            connection.request(
                "POST", "/api/v1/notes", headers=headers | {"Expect": "100-continue"}
            )
            assert b"100 Continue" in connection.sock.recv(100, socket.MSG_PEEK)
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: not accepts(port))
            connection.send(body)
            assert connection.getresponse().status == 200
        assert process.wait(120) == 0
    assert entries(tmp_path / "log")[-1]["event"] == "stopped"


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", str(taken.getsockname()[1]))
    assert result.exit_code == 1
    assert "Choose another --host or --port" in result.stderr


def test_a_key_is_printed_once_and_listed_without_its_secret():
    options = ("--vault", "team", "--name", "[red]CI", "--read-only", "--expires", "90d")
    (secret,) = run("key", "create", *options).stdout.splitlines()
    (key,) = json.loads(run("key", "list", "--json").stdout)
    assert secret.startswith("mk_")
    assert (key["vault"], key["rights"], bool(key["expires_at"])) == ("team", "read", True)
    run("key", "revoke", key["id"])
    table = run("key", "list").stdout
    assert all(word in table for word in (key["id"], "[red]CI", "revoked"))
    assert secret not in table
    assert os.stat(f"{os.environ['AFORESAID_HOME']}/server.db").st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("key", "create", "--read-only", "--admin"), "at most one"),
        (("key", "create", "--admin", "--user", "ann"), "cannot be bound"),
        (("key", "create", "--expires", "2001-01-01"), "expired already"),
        (("key", "create", "--expires", "soon"), "takes a span"),
        (("key", "create", "--vault", ""), "not empty"),
        (("key", "create", "--database", "https://memory.example.test"), "another server"),
        (("key", "revoke", "nothing"), "no such key"),
        (("serve", "--port", "0", "--openai-upstream", "localhost:1"), "whole URL"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    result = run(*arguments)
    assert result.exit_code != 0
    assert words in result.stderr
