"""The real hook and the real local server, in processes of their own, when things go wrong."""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import httpx
import pytest

from aforesaid.agents import hosts
from aforesaid.agents.link import address, client, control, wire
from aforesaid.agents.link.address import UNRESPONSIVE_MARK
from aforesaid.home import failures, spool
from tests.support.keys import github_token
from tests.support.machine import wait_until
from tests.support.profile import Profile
from tests.support.server import running_server
from tests.support.talk import files_holding

FACT = "The demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use?"


@pytest.fixture(autouse=True)
def _without_the_model(profile, monkeypatch):
    """The model has no part in these faults, and would be loaded by every server."""
    profile.environment["AFORESAID_EMBEDDING"] = "off"
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")


@contextlib.contextmanager
def no_server_can_start():
    with wait_until(lambda: control._try_lock(control.START_LOCK)):
        yield


@contextlib.contextmanager
def impostor(path, reply):
    """Listen where the server did, and collect what is sent. With no reply, stay mute."""
    heard, connections = [], []
    with socket.socket(socket.AF_UNIX) as listener:
        Path(path).unlink(missing_ok=True)
        listener.bind(path)
        listener.listen()

        def listen():
            with contextlib.suppress(OSError):
                while True:
                    connections.append(connection := listener.accept()[0])
                    heard.append(connection.recv(65536))
                    connection.sendall(reply)

        threading.Thread(target=listen, daemon=True).start()
        yield heard
        listener.shutdown(socket.SHUT_RDWR)
    for connection in connections:
        connection.close()


def kill(server):
    os.kill(server.pid, signal.SIGKILL)
    wait_until(lambda: control.running_pid() is None)


def republish(server, **changes):
    fields = {name: str(getattr(server, name)) for name in server.__slots__}
    address.publish(address.Address(**fields | changes))


def causes():
    return " ".join(failure.cause for failure in failures.recent(100))


def damage_the_vault(profile):
    profile.texts()
    sound = (profile.data / "vault.db").read_bytes()
    (profile.data / "vault.db").write_bytes(random.Random(1).randbytes(len(sound)))
    return lambda: (profile.data / "vault.db").write_bytes(sound)


def test_the_hook_imports_next_to_nothing_with_a_server_and_nothing_heavy_without(profile):
    def imports(*arguments, event=b""):
        command = [sys.executable, "-X", "importtime", *arguments]
        report = subprocess.run(command, input=event, capture_output=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.decode().splitlines()}

    event = json.dumps(profile.event("UserPromptSubmit", prompt=FACT)).encode()
    hook = ("-c", "from aforesaid.__main__ import main; main()", "hook", "claude-code")
    cold = imports(*hook, event=event)
    assert not cold & {"asyncio", "click", "fastapi", "httpx", "numpy", "onnxruntime", "tomlkit"}
    control.ensure()
    warm = imports(*hook, event=event) - imports("-c", "pass")
    assert {name for name in warm if not name.startswith("aforesaid")} <= {"_socket"}


def test_text_survives_a_shell_an_odd_home_and_a_legacy_encoding(profile):
    def run(session, prompt):
        event = json.dumps(
            profile.event("UserPromptSubmit", session, prompt=prompt), ensure_ascii=False
        )
        environment = profile.environment | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}
        del environment["AFORESAID_HOME"]  # The command carries it.
        environment["HOME"] = str(profile.project)
        command = hosts.get("claude-code").hook_command()
        done = subprocess.run(
            command, shell=True, env=environment, input=event.encode(), capture_output=True
        )
        assert done.stderr == b""
        return json.loads(done.stdout or "{}")

    (profile.project / "json.py").write_text("raise SystemExit('The project shadows our imports.')")
    text = "The offsite venues are Łódź, Đà Nẵng ✓"
    run("cold", text)
    control.ensure()
    assert (
        text
        in run("warm", "Which are the offsite venues?")["hookSpecificOutput"]["additionalContext"]
    )
    assert [file.name for file in profile.project.iterdir()] == ["json.py"]


def test_twenty_hooks_at_once_start_one_private_server_and_lose_nothing(profile):
    prompts = [f"Prompt number {number:02}" for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda prompt: profile.submit(prompt, session=prompt), prompts))
    server = control.ensure()
    wait_until(lambda: not spool.counts())
    assert profile.texts() == prompts
    assert (control.running_pid(), causes()) == (server.pid, "")
    assert all(path.stat().st_mode & 0o077 == 0 for path in (profile.data, Path(server.socket)))
    assert Path(address.run_path("address")).stat().st_mode & 0o077 == 0

    assert httpx.post(f"{server.url}/local/hooks", timeout=60).status_code in (401, 404)
    with httpx.Client(transport=httpx.HTTPTransport(uds=server.socket), timeout=60) as http:
        assert http.post("http://localhost/local/hooks").status_code == 401
    assert "Stopped" in profile.run("stop")
    assert (control.running_pid(), address.read()) == (None, None)
    assert "not running" in profile.run("stop")


def test_a_server_that_a_hook_is_starting_keeps_others_out_and_can_be_stopped(profile):
    profile.submit(FACT)
    assert control.is_held(control.START_LOCK) or control.find()
    assert control.stop()
    assert (control.is_held(control.START_LOCK), control.running_pid()) == (False, None)


def test_prompts_go_on_with_memory_when_the_server_is_killed(profile):
    first = control.ensure()
    profile.submit(FACT, session="earlier")
    kill(first)
    assert "40-second" in profile.submit(QUESTION)
    prompts = [f"Step {number:02}" for number in range(20)]
    for prompt in prompts:
        profile.submit(prompt, turn=prompt)
    assert control.ensure().pid != first.pid
    wait_until(lambda: not spool.counts())
    assert profile.texts() == [*prompts, FACT, QUESTION]
    assert "out of reach" in causes()


def test_a_prompt_that_meets_a_leaving_server_is_served_and_reports_no_failure(profile):
    leaving = control.ensure()
    profile.submit(FACT, session="earlier")
    with socket.socket(socket.AF_UNIX) as unfinished:  # The server lingers for this request.
        unfinished.connect(leaving.socket)
        head = f"Host: localhost\r\nAuthorization: Bearer {leaving.key}\r\nContent-Length: 9"
        unfinished.sendall(f"POST {wire.HOOK_PATH} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert wire.answers(leaving, timeout_s=60)
        os.kill(leaving.pid, signal.SIGTERM)
        wait_until(lambda: not wire.answers(leaving, timeout_s=60))
        assert "40-second" in profile.submit(QUESTION)
        assert control.ensure().pid != leaving.pid
    assert causes() == ""


def test_a_server_inherits_none_of_the_hosts_descriptors(profile):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        command = hosts.get("claude-code").hook_arguments()
        subprocess.run(command, input=b"{}", pass_fds=[theirs.fileno()], capture_output=True)
        theirs.close()
        assert wait_until(control.find)
        ours.settimeout(60)
        assert ours.recv(1) == b""


def test_a_mute_server_costs_one_deadline_and_a_stranger_is_told_nothing(profile):
    server = control.ensure()
    profile.submit(FACT, session="earlier")
    kill(server)
    with no_server_can_start():
        with impostor(server.socket, b"") as heard:
            assert profile.submit(QUESTION, AFORESAID_HOOK_DEADLINE_S="0.5") == ""
            assert "40-second" in profile.submit(QUESTION, session="s2")
            assert len(heard) == 1
            assert "did not answer in time" in causes()

        # A mark from a clock that has since jumped back must not keep hooks away for good.
        os.utime(address.run_path(UNRESPONSIVE_MARK), (time.time() + 86_400,) * 2)
        with impostor(server.socket, b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok") as heard:
            assert "40-second" in profile.submit(QUESTION, session="s3")
        assert len(heard) == 1
        assert b"exporter" not in heard[0]
        assert server.key.encode() not in heard[0]
    assert "Another program answers" in causes()
    assert profile.texts() == [FACT, QUESTION, QUESTION, QUESTION]


def test_a_frozen_server_is_shown_by_status_and_then_replaced(profile):
    frozen = control.ensure()
    os.kill(frozen.pid, signal.SIGSTOP)
    assert profile.status()["server"] == {"state": "unresponsive", "pid": frozen.pid}
    profile.submit(FACT, AFORESAID_HOOK_DEADLINE_S="0.5")
    wait_until(lambda: (found := address.read()) and found.pid != frozen.pid)
    wait_until(lambda: profile.texts() == [FACT])
    assert "was replaced" in causes()


def test_an_upgrade_replaces_the_server_and_an_older_client_never_does(profile):
    first = control.ensure()
    republish(first, release="99.0.0 1")
    profile.submit(FACT, session="earlier")
    control.start()
    wait_until(lambda: not control.is_held(control.START_LOCK))
    assert control.ensure().pid == first.pid

    republish(first, release="0.0.9 9999999999")
    assert profile.status()["server"]["state"] == "outdated"
    assert "40-second" in profile.submit(QUESTION)
    second = wait_until(lambda: (found := control.find()) and found.pid != first.pid and found)
    assert (second.release, second.key) == (address.release(), first.key)


def test_the_server_leaves_when_its_home_or_vault_goes_when_settings_change_and_when_idle(profile):
    for make_it_leave in (
        lambda: shutil.rmtree(profile.data, ignore_errors=True),  # It deletes some itself.
        lambda: (profile.data / "vault.db").unlink(),
        lambda: (profile.data / "config.toml").write_text("idle_exit_s = 3"),
        lambda: None,
    ):
        server = control.ensure()
        make_it_leave()
        wait_until(lambda pid=server.pid: not is_alive(pid))


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_homes_keep_apart_even_when_one_is_a_copy_with_a_very_long_path(profile, tmp_path):
    control.ensure()
    with Profile(tmp_path / ("long" * 30)) as other:
        shutil.copytree(profile.data / "run", other.data / "run", ignore=lambda *_: ["socket"])
        other.environment["AFORESAID_EMBEDDING"] = "off"
        other.submit(FACT)
        wait_until(lambda: other.status()["server"]["state"] == "running")
        assert "40-second" in other.submit(QUESTION, session="s2")
        assert other.status()["failures"] == []
    assert profile.texts() == []
    assert control.find()


def test_turns_wait_masked_for_a_damaged_vault_and_a_torn_one_costs_no_other(profile):
    repair, token = damage_the_vault(profile), github_token()
    with no_server_can_start():
        assert profile.submit(f"Use {token} <private>quillfern</private>") == ""
        profile.submit("Torn", turn="t2")
        profile.submit("Third", turn="t3")
    assert files_holding(profile.data, token) == files_holding(profile.data, "quillfern") == []
    status = profile.status()
    assert (status["spooled"], status["vault"]) == (3, None)
    assert "vault.db" in status["vault_problem"]
    assert "vault.db" in status["failures"][0]["cause"]

    torn = sorted(profile.data.glob("spool/*/*"))[1]
    torn.write_bytes(torn.read_bytes()[:40])
    repair()
    control.ensure()
    wait_until(lambda: not spool.counts())
    assert profile.texts() == ["Third", "Use [REDACTED]"]
    assert f"{torn.name} was damaged" in causes()


def test_forgetting_reaches_what_is_still_in_the_spool(profile):
    repair = damage_the_vault(profile)
    with no_server_can_start():
        profile.submit("The locker word is zephyrmarl42.")
    [entry] = profile.data.glob("spool/*/*")
    assert b"zephyrmarl42" in entry.read_bytes()
    shutil.copy(entry, entry.with_suffix(".part"))  # As a hook leaves it that is killed mid-write.
    repair()
    with profile.open_vault() as vault:
        vault.forget(session="s1")
    assert files_holding(profile.data, "zephyrmarl42") == []


def test_a_locked_vault_delays_no_prompt_and_loses_no_turn(profile):
    control.ensure()
    profile.submit(FACT, session="earlier")
    with contextlib.closing(apsw.Connection(str(profile.data / "vault.db"))) as database:
        database.set_busy_timeout(60_000)
        database.execute("BEGIN IMMEDIATE")
        # The server has a tenth of the deadline to spool the turn, which a busy disk must fit.
        assert "40-second" in profile.submit(QUESTION, AFORESAID_HOOK_DEADLINE_S="40")
        assert spool.counts()
        kill(control.ensure())
        with no_server_can_start():
            profile.finish("Forty seconds.", AFORESAID_HOOK_DEADLINE_S="1")
        assert "gave up at its deadline" in causes()
    control.ensure()
    wait_until(lambda: profile.texts() == ["Forty seconds.", FACT, QUESTION])


@pytest.mark.parametrize(
    ("arguments", "event", "cause"),
    [
        ([], b"{}", "no host ''"),
        (["emacs", "--what"], b"{}", "no host 'emacs'"),
        (["codex"], b"\xff", "not JSON"),
        (["codex"], b" " * (17 << 20), "over the limit of 16 MB"),
    ],
    ids=["no host", "unknown host", "bad event", "huge event"],
)
def test_a_misused_hook_exits_quietly_and_records_why(profile, arguments, event, cause):
    assert profile.run("hook", *arguments, input=event) == ""
    assert cause in causes()


def test_a_home_that_cannot_be_written_lets_the_prompt_through(profile):
    profile.data.write_text("A file is in the way.")
    assert profile.submit(FACT) == ""


def test_with_no_room_to_write_the_prompt_goes_through_and_the_vault_stays_sound(profile):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    command = hosts.get("claude-code").hook_arguments()
    event = profile.event("UserPromptSubmit", prompt=f"{QUESTION} {'Ünïcode. ' * 20_000}")
    with no_server_can_start():
        profile.submit(FACT, session="earlier")
        done = subprocess.run(
            command, input=json.dumps(event).encode(), preexec_fn=allow_only_small_files
        )
    assert done.returncode == 0
    assert "File too large" in causes()
    assert not any(profile.data.glob("spool/*/*"))
    with profile.open_vault() as vault:
        assert (vault.admin.verify(), profile.texts()) == ([], [FACT])


def test_a_client_of_the_server_outlives_it(profile):
    with client.open_vault(surface="test") as vault:
        note = vault.remember(FACT)
        control.stop()
        assert vault.get(note.id).text == FACT


def test_hooks_share_a_remote_vault_and_spool_while_it_is_away(profile, tmp_path):
    def texts(server, name="default"):
        return [one.text for one in server.vault(name).list(oldest_first=True)]

    with running_server(tmp_path / "team", embedding="off") as team:
        remote = {"AFORESAID_VAULT": team.url, "AFORESAID_KEY": team.key()}
        another = remote | {"AFORESAID_KEY": team.key("another")}
        profile.submit(FACT, session="earlier", **remote)
        control.ensure()
        assert "40-second" in profile.submit(QUESTION, **remote)

    profile.finish("Forty seconds.", **remote)
    control.stop()
    assert profile.submit("Said on the train", turn="t2", **remote) == ""
    assert spool.counts().total() == 2
    assert team.url in causes()
    assert files_holding(profile.data, remote["AFORESAID_KEY"]) == []

    with running_server(tmp_path / "team", embedding="off", port=team.port) as team:
        control.ensure()
        profile.submit("For the other vault", **another)
        profile.submit("Back online", turn="t3", **remote)
        said = [FACT, QUESTION, "Forty seconds.", "Said on the train", "Back online"]
        wait_until(lambda: texts(team) == said)
        assert texts(team, "another") == ["For the other vault"]
    assert profile.texts() == []


def test_hooks_go_on_recalling_with_a_read_only_key(profile, tmp_path):
    with running_server(tmp_path / "team", embedding="off") as team:
        team.vault().remember(FACT)
        remote = {"AFORESAID_VAULT": team.url, "AFORESAID_KEY": team.key(rights="read")}
        control.ensure()
        for session in ("first", "second"):
            assert "40-second" in profile.submit(QUESTION, session=session, **remote)
        assert "read-only" in causes()
        assert "Works" in profile.run("status", **remote | {"AFORESAID_KEY": team.key(user="ann")})


def test_turns_that_waited_under_a_replaced_key_can_be_stored_or_discarded(profile, tmp_path):
    with running_server(tmp_path / "team", embedding="off") as team, no_server_can_start():
        remote = {"AFORESAID_VAULT": team.url, "AFORESAID_KEY": team.key()}
        profile.submit(FACT, **remote | {"AFORESAID_KEY": "mk_revoked"})
        [revoked] = spool.counts()
        profile.submit("Unwanted", **remote | {"AFORESAID_KEY": "mk_mistyped"})
        [mistyped] = spool.counts().keys() - {revoked}
        assert revoked.startswith("127.0.0.1-")
        assert "aforesaid spool" in profile.run("status", **remote)
        assert profile.run("spool", **remote).count("for another address or key") == 2

        profile.run("spool", "--store", revoked, **remote)
        profile.run("spool", "--discard", mistyped, status=1)
        profile.run("spool", "--discard", "..", "--yes", status=1)
        assert profile.run("spool", "--discard", mistyped, "--yes") == "Nothing waits.\n"
        assert [one.text for one in team.vault().list()] == [FACT]
