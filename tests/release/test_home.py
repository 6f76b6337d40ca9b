"""Settings, spool files and the entries that `connect` wrote keep working."""

import json
import re
import sys

import pytest
from click.testing import CliRunner
from mcp import StdioServerParameters

import aforesaid
from aforesaid.cli import cli
from tests.release.fixtures import FOLDER, HOME, PYTHON, as_released, every_release, plain, unpack
from tests.support.mcp_client import connected
from tests.support.profile import Profile

FACT = "The demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use?"


def every_connection(pattern):
    found = sorted(FOLDER.glob(f"*/hosts/{pattern}"))
    return pytest.mark.parametrize("file", found, ids=lambda p: f"{p.parts[-3]}-{p.stem}")


def run(*arguments):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@every_release
def test_every_setting_is_read(release, tmp_path):
    expected = json.loads((release / "settings/expected.json").read_bytes())
    settings = aforesaid.Settings.load(home=unpack(release / "settings", tmp_path))
    assert as_released(plain(settings), expected) == expected


@every_release
def test_spooled_turns_reach_their_own_vault(release, tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_HOME", str(unpack(release / "spool/home", tmp_path)))
    with aforesaid.open() as vault:
        vault.preview_forget(everything=True)  # It first stores what waits for this vault.
        stored = vault.list(oldest_first=True)
    assert [(one.role, one.text) for one in stored] == [
        ("user", "Why is the café's build slow?"),
        ("assistant", "The compiler cache was off."),
    ]
    labels = {(one.source, one.project, one.session, one.turn) for one in stored}
    assert labels == {("claude-code", "shop", "s1", "t1")}
    assert not list(tmp_path.glob("failures*"))

    for name, value in json.loads((release / "spool/remote.json").read_bytes()).items():
        monkeypatch.setenv(name, value)
    [waiting] = json.loads(run("spool", "--json"))
    assert run("spool").split() == [waiting, "1", "event"]  # And not "for another address".


@every_connection("*.json")
def test_entries_are_known_as_ours_to_renew_and_to_remove(file, tmp_path, monkeypatch):
    host, scope = file.stem.split(".")
    profile = Profile(tmp_path)
    home = tmp_path / "home"  # With no character that some format would escape.
    profile.environment = {"HOME": str(home), "PATH": ""}
    profile.enter(monkeypatch)
    monkeypatch.setattr(sys, "executable", PYTHON)
    (home / "project").mkdir(parents=True)
    where = ["--project", str(home / "project")] if scope == "project" else []

    def lay_out():
        for name, text in json.loads(file.read_bytes()).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text.replace(HOME, str(home)))

    def our_commands():
        files = (one for one in home.rglob("*") if one.is_file() and one.suffix != ".bak")
        texts = (one.read_text() for one in files if ".aforesaid" not in one.parts)
        return sorted(line for text in texts for line in re.findall(r".*aforesaid.*", text))

    run("connect", host, "--yes", *where)
    fresh = our_commands()
    run("disconnect", host, *where)

    lay_out()
    assert our_commands()
    run("disconnect", host, *where)
    assert our_commands() == []

    lay_out()
    run("connect", host, "--yes", *where)
    assert our_commands() == fresh


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    with Profile(tmp_path_factory.mktemp("hosts")) as profile:
        with profile.open_vault() as vault:
            vault.remember(FACT, pinned=True)
        yield profile


def prompt_event(host, folder):
    """A prompt as the host, or the plugin that a release gave it, sends it."""
    text = [{"type": "text", "text": QUESTION}]
    command = {"session_id": host, "cwd": folder, "prompt": QUESTION}
    return {
        "claude-code": command | {"hook_event_name": "UserPromptSubmit", "prompt_id": "t1"},
        "codex": command | {"hook_event_name": "UserPromptSubmit", "turn_id": "t1"},
        "gemini": command | {"hook_event_name": "BeforeAgent"},
        "opencode": {
            "hook": "chat.message",
            "session": {"id": host, "directory": folder},
            "message": {"id": "t1"},
            "parts": text,
        },
        "openclaw": {
            "hook": "before_prompt_build",
            "prompt": QUESTION,
            "context": {
                "sessionId": host,
                "sessionKey": "agent:main:main",
                "trigger": "user",
                "workspaceDir": folder,
            },
            "config": {},
        },
        "deepseek": {
            "hook": "agent/pre-step",
            "header": {"id": host, "cwd": folder},
            "turn": 1,
            "messages": [{"source": {"kind": "user"}, "content": text}],
        },
    }.get(host)


@every_connection("*.user.json")
def test_the_commands_in_the_entries_still_run(file, profile):
    host = file.name.partition(".")[0]
    texts = " ".join(json.loads(file.read_bytes()).values())
    words = " ".join(re.findall(r"-*\w[\w-]*", texts))  # Whatever the format of the file.

    if event := prompt_event(host, str(profile.project)):
        assert f"-E -P -m aforesaid hook {host}" in words
        assert "40-second" in json.dumps(profile.hook(host, event))

    command = f"-E -P -m aforesaid mcp --host {host}"
    assert command in words
    server = StdioServerParameters(
        command=sys.executable, args=command.split(), env=profile.environment, cwd=profile.project
    )
    with connected(server) as session:
        assert FACT in session.texts(QUESTION)
