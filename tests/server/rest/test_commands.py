"""`aforesaid serve` and `aforesaid key`, as an operator runs them."""

import json
import os
import re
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
def serving(log, *options, launch=("-m", "aforesaid")):
    command = [sys.executable, *launch, "serve", "--port", "0", *options]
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


LIMITED = """
import resource
from aforesaid.cli import main
from aforesaid.server import process
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
process._KEEP_ALIVE_S = 2
main()
"""


def test_few_open_files_serve_many_vaults_and_silent_connections_are_closed(tmp_path):
    keys = [run("key", "create", "--vault", f"v{n}").stdout.strip() for n in range(24)]
    with serving(tmp_path / "log", launch=("-c", LIMITED)) as (_, url):
        for key in keys:
            answer = httpx.get(f"{url}/api/v1/count", headers={"X-Memory-Key": key}, timeout=120)
            assert answer.json() == {"count": 0}
        for sent in (b"", b"GET /health HTT"):
            with socket.create_connection(("127.0.0.1", httpx.URL(url).port), 60) as silent:
                silent.sendall(sent)
                assert silent.recv(100) == b""


def test_workers_share_rates_metrics_and_sign_ins_and_are_replaced(tmp_path):
    key, limited, watcher = (run("key", "create").stdout.strip() for _ in range(3))
    log = tmp_path / "log"

    def started(count):
        wait_until(lambda: log.read_text().count('"listening"') == count)
        return [entry["pid"] for entry in entries(log) if "pid" in entry]

    def only(worker, method, path, key, cookies=None, **options):
        """A request to one worker. The other is stopped only to connect, as it may hold a lock."""
        (other,) = set(workers) - {worker}
        headers = {"X-Memory-Key": key} if key else {}
        with httpx.Client(base_url=url, cookies=cookies, timeout=120) as http:
            os.kill(other, signal.SIGSTOP)
            try:
                http.get("/health").raise_for_status()
            finally:
                os.kill(other, signal.SIGCONT)
            return http.request(method, path, headers=headers, **options)

    with serving(log, "--workers", "2", "--rate-limit", "4") as (process, url):
        first, second = workers = started(2)
        assert only(first, "POST", "/api/v1/notes", key, json={"text": "Port 7101"}).is_success
        for worker in workers:
            only(worker, "POST", "/api/v1/recall", key, json={"prompt": "ok"}).raise_for_status()
        statuses = [only(one, "GET", "/api/v1/count", limited).status_code for one in workers * 3]
        assert 429 in statuses
        page = only(second, "GET", "/ui/sign-in", None)
        form = {"key": watcher, "csrf": re.search(r'name="csrf" value="(\w+)"', page.text)[1]}
        signed_in = only(first, "POST", "/ui/sign-in", None, data=form, cookies=dict(page.cookies))
        assert (
            "Port 7101"
            in only(second, "GET", "/ui/notes", None, cookies=dict(signed_in.cookies)).text
        )

        os.kill(first, signal.SIGKILL)
        workers = [second, started(3)[-1]]
        metrics = only(second, "GET", "/metrics", key).text
        assert 'aforesaid_recalls_total{outcome="none"} 2.0' in metrics
        assert "aforesaid_open_vaults 1.0\n" in metrics
        assert "aforesaid_embedding_backlog 1.0\n" in metrics
        process.terminate()
        assert process.wait(120) == 0
        assert not accepts(httpx.URL(url).port)


def test_the_audit_log_tells_who_created_and_revoked_a_key(tmp_path):
    run("key", "revoke", run("key", "create").stdout.strip())
    (key,) = json.loads(run("key", "list", "--json").stdout)
    with aforesaid.open() as vault:
        assert [entry.actor for entry in vault.admin.log()] == [
            f"the operator {change} key {key['id']}" for change in ("revoked", "created")
        ]
    with aforesaid.open(tmp_path / "old.db") as old:
        old.remember("A vault with keys is still new enough to copy into.")
    assert run("copy", str(tmp_path / "old.db"), str(tmp_path / "home/vault.db")).exit_code == 0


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
