"""`setup`, `check` and `status`, as a user runs them."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from inline_snapshot import snapshot

import aforesaid
from aforesaid.agents import hosts, selftest
from aforesaid.agents.link import control
from aforesaid.cli import cli
from aforesaid.home import failures
from tests.support import histories
from tests.support.machine import wait_until


@pytest.fixture
def without_the_trial(monkeypatch):
    """For tests of what surrounds the two-session test, which takes seconds."""
    monkeypatch.setattr(selftest, "run", lambda settings: [])
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def outcomes(report):
    return {step["step"]: step["outcome"] for step in json.loads(report)["steps"]}


def test_setup_with_no_terminal_changes_nothing_of_theirs(profile, without_the_trial):
    histories.install(profile.home, "claude-code")
    before = sorted(profile.home.glob(".claude*/**/*"))
    said = run("setup")
    assert "aforesaid connect claude-code" in said
    assert "aforesaid import" in said
    assert sorted(profile.home.glob(".claude*/**/*")) == before
    assert not (profile.home / ".claude.json").exists()
    assert profile.texts() == []


def test_setup_with_yes_connects_and_imports_past_an_agent_that_cannot_be(
    profile, without_the_trial
):
    histories.install(profile.home, "codex")
    (profile.home / ".claude").mkdir()
    (profile.home / ".claude/settings.json").write_text("{")
    said = run("setup", "--yes")
    assert "Claude Code is not connected. Cannot use" in said
    assert "mark our hooks, and no others, as trusted" in said
    assert "Codex is connected" in said
    assert len(profile.texts()) == len(histories.said())


def test_setup_asks_about_each_agent_on_a_terminal_and_ends_with_check(profile):
    for folder in (".claude", ".codex"):
        (profile.home / folder).mkdir()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    command = [sys.executable, "-m", "aforesaid", "setup"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("Memory works.\n")
    assert not any((profile.home / ".claude").iterdir())
    assert (profile.home / ".codex/hooks.json").exists()
    assert profile.texts() == []
    assert not any(Path(profile.environment["TMPDIR"]).glob("aforesaid*"))


def test_check_passes_on_keywords_without_the_model_and_status_says_why(profile, monkeypatch):
    half = profile.home / "model"
    half.mkdir()
    (half / "model.onnx").write_bytes(b"\x08\x07")
    monkeypatch.setenv("AFORESAID_MODEL", str(half))
    passed = dict.fromkeys(("capture", "store", "recall", "inject", "vault"), "ok")
    assert outcomes(run("check", "--json")) == passed | {"model": "warning", "agents": "warning"}
    control.ensure()
    wait_until(lambda: "model: Recall uses keywords alone." in run("status"))


def test_check_names_the_step_that_failed(profile, monkeypatch):
    monkeypatch.setattr(type(hosts.get("claude-code")), "hook_arguments", lambda _: ["/no/python"])
    report = run("check", "--json", status=1)
    steps = outcomes(report)
    assert (steps["capture"], steps["store"], steps["inject"]) == ("failed", "skipped", "skipped")
    assert "/no/python" in report
    assert os.environ["AFORESAID_HOME"] == str(profile.data)


def test_check_fails_on_a_damaged_vault_and_on_a_dead_connection(profile, without_the_trial):
    run("connect", "codex", "--yes")
    (profile.home / ".codex/config.toml").write_text("")
    (profile.data / "vault.db").write_text("This is no vault. " * 100)
    said = run("check", status=1)
    assert "Run `aforesaid connect codex`" in said
    assert said.endswith("Failed: vault, codex.\n")


def test_check_finds_damage_that_no_recall_has_met(profile, without_the_trial):
    with profile.open_vault() as vault:
        vault.remember("Use the queue.")
        with vault._core.database.read() as tx:
            page = tx.value("SELECT rootpage FROM sqlite_schema WHERE name = 'memories_by_mark'")
    with (profile.data / "vault.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert "restore --replace" in run("check", status=1)


def test_status_shows_vault_model_server_agents_and_failures(profile):
    run("connect", "claude-code")
    run("connect", "cursor")
    (profile.home / ".gemini").mkdir()
    with profile.open_vault() as vault:
        vault.remember("Use the queue.")
    for _ in range(2):
        failures.record("proxy", KeyError("Words of a memory."))
    shown = run("status").replace(str(profile.data), "HOME")
    assert re.sub(r"[\d.]+ MB", "SIZE", shown) == snapshot("""\
Vault     HOME/vault.db
          1 memory, SIZE
Model     Xenova/all-MiniLM-L6-v2 (English only; keywords work in every language)
          0 of 1 passage embedded
Server    Not running. The next prompt starts it.
Agents    Claude Code: connected, not heard from yet
          Gemini CLI: not connected. Run `aforesaid connect gemini`.
          Cursor: connected, not heard from yet
Failures  just now, proxy (2 times): Unexpected KeyError. Please report this.
""")


def test_the_log_of_failures_stays_small_and_survives_a_torn_line(profile):
    for number in range(400):
        failures.record("hook", f"{number} {'x' * 1000}")
    with open(profile.data / "failures.jsonl", "a") as log:
        log.write('\n{"at": "20')
    failures.record("hook", aforesaid.StorageError("The disk is full."))
    assert [one.cause[:17] for one in failures.recent(2)] == [
        "The disk is full.",
        f"399 {'x' * 13}",
    ]
    assert sum(file.stat().st_size for file in profile.data.iterdir()) < 150_000
