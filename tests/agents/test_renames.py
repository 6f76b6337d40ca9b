"""A project's memories follow it, and where that is unclear a person is told."""

import json
import shutil
import subprocess

import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid.agents.hook import pack_call
from aforesaid.cli import cli
from aforesaid.server.local.calls import Calls

FACT = "The demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use?"


def git(folder, *arguments):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.test"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def say(profile):
    with aforesaid.open() as vault:
        calls = Calls(aforesaid.Settings.load(), vault)

        def say(folder, prompt, session):
            event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt_id": "t"}
            raw = json.dumps(event | {"cwd": str(folder), "prompt": prompt}).encode()
            return calls.answer(pack_call("claude-code", 600, raw)).decode()

        yield say


@pytest.fixture
def shop(say, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    say(folder, FACT, "first")
    return folder


def test_memories_follow_a_repository_through_moves_and_renames(say, shop, tmp_path):
    store = shop.rename(tmp_path / "store")
    assert "40-second" in say(store, QUESTION, "moved")
    git(store, "remote", "add", "origin", "https://example.test/north/shop")
    assert "40-second" in say(store, QUESTION, "published")
    git(store, "remote", "set-url", "origin", "https://example.test/south/store")
    assert "40-second" in say(store, QUESTION, "renamed")


def test_status_names_the_command_that_joins_a_copy(say, shop, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    copy = shutil.copytree(shop, tmp_path / "copy")
    assert "40-second" not in say(copy, QUESTION, "apart")
    assert f"`aforesaid project merge {shop} {copy}`" in run("status")

    run("project", "merge", str(shop), str(copy), "--yes")
    assert "40-second" in say(copy, QUESTION, "joined")
    assert "Unclear" not in run("status")


def test_outside_git_a_session_keeps_its_project_in_a_subfolder(say, tmp_path, monkeypatch):
    (below := tmp_path / "notes/drafts").mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(below.parent))
    say(below, FACT, "first")
    assert "40-second" in say(below.parent, QUESTION, "second")
