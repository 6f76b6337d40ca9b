import codecs
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from aforesaid.agents import activity, connections, hosts
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.cli import cli

THEIR_HOOKS = """{
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "format-everything"}]}],
        "AfterAgent": [{"hooks": [{"type": "command", "command": "format-everything"}]}]
    }
}
"""
THEIR_SERVERS = '{\n\t"unknown": "é",\n\t"mcpServers": {"theirs": {"command": "x"}}\n}\n'
THEIR_FILES = {
    "claude-code": {".claude/settings.json": THEIR_HOOKS, ".claude.json": THEIR_SERVERS},
    "codex": {
        ".codex/hooks.json": THEIR_HOOKS,
        ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.theirs] # too\ncommand = "x"\n',
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  // mine\n  "theme": "dark",\n}\n'},
    "openclaw": {".openclaw/openclaw.json": "// mine\n{\n  plugins: {allow: ['theirs']},\n}\n"},
    "deepseek": {".dsh/cordis.patch.yml": "# mine\n- id: theirs\n  config: !!js f()\n"},
    "gemini": {".gemini/settings.json": "// mine\n" + THEIR_HOOKS},
    "copilot": {".copilot/mcp-config.json": THEIR_SERVERS},
    "qwen": {".qwen/settings.json": "// mine\n" + THEIR_HOOKS},
    "pi": {".pi/agent/mcp.json": THEIR_SERVERS},
    "cursor": {
        ".cursor/hooks.json": '{"version": 1, "hooks": {"afterFileEdit": [{"command": "fmt"}]}}',
        ".cursor/mcp.json": THEIR_SERVERS,
    },
    "claude-desktop": {"Claude/claude_desktop_config.json": THEIR_SERVERS},
}
every_host = pytest.mark.parametrize("name", hosts.NAMES)


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def lay_out(profile, name, encode=str.encode):
    root = hosts.get(name).folder().parent if name == "claude-desktop" else profile.home
    files = {root / path: encode(text) for path, text in THEIR_FILES[name].items()}
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return files


def snapshot(folder, *, backups=False):
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".aforesaid" not in path.parts
    )
    return {path: path.read_bytes() for path in files if (path.suffix == ".bak") == backups}


def state_of(name):
    [connection] = [one for one in connections.survey() if one.host == name]
    return connection


def as_windows_saves(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@every_host
@pytest.mark.parametrize("encode", [str.encode, as_windows_saves])
def test_connecting_twice_merges_once_and_disconnecting_restores_every_byte(profile, name, encode):
    theirs = lay_out(profile, name, encode)
    assert not state_of(name).connected

    run("connect", name, "--yes")
    connected = snapshot(profile.home)
    assert sorted(snapshot(profile.home, backups=True).values()) == sorted(theirs.values())
    assert "needed no change" in run("connect", name)
    assert snapshot(profile.home) == connected
    state = state_of(name)
    assert (state.connected, state.mcp, state.problem) == (True, True, None)

    run("disconnect", name)
    assert snapshot(profile.home) == theirs
    assert not state_of(name).connected


@every_host
@pytest.mark.parametrize("damage", [b'{"hooks": {,', b"\xff\xfe{\x00}\x00", b'"text"'])
def test_a_file_that_cannot_be_parsed_is_left_alone_and_so_are_the_others(profile, name, damage):
    damaged = list(lay_out(profile, name))[-1]
    damaged.write_bytes(damage)
    before = snapshot(profile.home)
    for command in ("connect", "disconnect"):
        assert f"Cannot use {damaged}" in run(command, name, "--yes", status=1)
    assert snapshot(profile.home) == before
    assert str(damaged) in state_of(name).problem


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": [], "PreToolUse": []}}'),
        ("gemini", ".gemini/settings.json", '{\n  "hooks": {},\n  "mcpServers": {}\n}\n'),
        ("codex", ".codex/config.toml", 'mcp_servers.docs.command = "d"\nmodel = "m"\n'),
        ("codex", ".codex/config.toml", 'hooks.state.theirs.enabled = false\nmodel = "m"'),
    ],
)
def test_empty_entries_and_dotted_keys_outlast_a_connection(profile, name, path, text):
    (file := profile.home / path).parent.mkdir()
    file.write_text(text)
    run("connect", name, "--yes")
    assert (state_of(name).mcp, state_of(name).problem) == (True, None)
    if name == "codex":
        assert tomllib.loads(file.read_text())["model"] == "m"
    run("disconnect", name)
    assert file.read_text() == text


def test_what_the_user_changed_while_connected_is_not_undone(profile):
    [file] = lay_out(profile, "gemini")
    run("connect", "gemini")
    file.write_text(file.read_text().replace("// mine", "// changed"))
    run("disconnect", "gemini")
    assert file.read_text() == "// changed\n" + THEIR_HOOKS


def test_a_key_of_the_wrong_type_is_named(profile):
    (profile.home / ".claude").mkdir()
    (profile.home / ".claude/settings.json").write_text('{"hooks": {"Stop": "mine"}}')
    assert "`Stop` should be a list" in run("connect", "claude-code", status=1)


@every_host
def test_a_dry_run_shows_the_change_and_makes_none(profile, name):
    theirs = lay_out(profile, name)
    shown = run("connect", name, "--dry-run")
    assert any(line.startswith("+") and "aforesaid" in line for line in shown.splitlines())
    assert snapshot(profile.home) == theirs
    assert not profile.data.exists()


@pytest.mark.parametrize("name", ["codex", "openclaw"])
def test_a_permission_is_granted_only_after_agreement(profile, name):
    assert "pass --yes" in run("connect", name, status=1)
    assert snapshot(profile.home) == {}


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode", "gemini", "cursor"])
def test_connecting_one_project_leaves_the_users_hooks_alone(profile, name):
    run("connect", name, "--yes", "--project")
    outside = snapshot(profile.home).keys() - snapshot(profile.project).keys()
    assert {path.name for path in outside} <= {".claude.json", "config.toml"}
    assert state_of(name).project == profile.project

    run("disconnect", name, "--project")
    assert not any(b"aforesaid" in content for content in snapshot(profile.home).values())
    assert not snapshot(profile.project, backups=True)


@pytest.mark.parametrize("name", ["openclaw", "deepseek"])
def test_a_host_without_project_settings_is_heard_only_in_its_projects(profile, name):
    host, other = hosts.get(name), profile.home / "other"
    other.mkdir()
    run("connect", name, "--yes", "--project")
    assert activity.covers(host, str(profile.project / "src"))
    assert not activity.covers(host, str(other))

    run("connect", name, "--yes", "--project", str(other))
    run("disconnect", name, "--project")
    assert not activity.covers(host, str(profile.project))
    assert (state_of(name).project, state_of(name).problem) == (other, None)

    run("disconnect", name, "--project", str(other))
    assert not any(b"aforesaid" in content for content in snapshot(profile.home).values())


def test_a_linked_settings_file_stays_a_link_with_its_permissions(profile):
    real, link = profile.home / "dotfiles.json", profile.home / ".claude/settings.json"
    real.write_text("{}")
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    run("connect", "claude-code")
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert "UserPromptSubmit" in real.read_text()


def test_codex_keeps_trusting_the_hooks_behind_ours_and_never_starts_to(profile):
    hooks_file, config_file = lay_out(profile, "codex")
    run("connect", "codex", "--yes")
    trusted = tomllib.loads(config_file.read_text())["hooks"]["state"]
    assert f"{hooks_file}:stop:1:0" in trusted
    assert f"{hooks_file}:stop:0:0" not in trusted

    hooks = json.loads(hooks_file.read_text())
    hooks["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "later"}]})
    hooks_file.write_text(json.dumps(hooks))
    with config_file.open("a") as config:
        config.write(f'[hooks.state."{hooks_file}:stop:2:0"]\ntrusted_hash = "theirs"\n')
    run("disconnect", "codex")
    trusted = tomllib.loads(config_file.read_text())["hooks"]["state"]
    assert trusted == {f"{hooks_file}:stop:1:0": {"trusted_hash": "theirs"}}


@pytest.mark.parametrize(
    ("name", "path", "old", "new"),
    [
        ("codex", ".codex/config.toml", "sha256:", "sha256:0"),
        ("codex", ".codex/hooks.json", '"timeout": 10', '"timeout": 3'),
        ("openclaw", ".openclaw/openclaw.json", 'Access": true', 'Access": false'),
        ("claude-code", ".claude/settings.json", sys.executable, "/moved/python"),
        ("claude-code", ".claude/settings.json", "UserPromptSubmit", "Notification"),
        ("claude-code", ".claude/settings.json", "PostToolUseFailure", "Notification"),
        ("opencode", ".config/opencode/plugins/aforesaid.js", "chat.message", "older"),
    ],
)
def test_a_connection_that_cannot_fire_is_noticed_and_repaired(profile, name, path, old, new):
    run("connect", name, "--yes")
    file = profile.home / path
    file.write_text(file.read_text().replace(old, new))
    assert f"Run `aforesaid connect {name}`" in state_of(name).problem
    run("connect", name, "--yes")
    assert state_of(name).problem is None


def test_the_users_own_switch_is_reported_and_not_overridden(profile):
    (profile.home / ".claude").mkdir()
    (profile.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert "`disableAllHooks` is set" in run("connect", "claude-code")
    assert "`disableAllHooks` is set" in state_of("claude-code").problem


def test_a_host_that_is_used_without_running_the_hook_is_noticed(profile):
    run("connect", "claude-code")
    transcript = profile.home / ".claude/projects/-project/session.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.touch()
    activity.note_fired(hosts.get("claude-code"))
    assert state_of("claude-code").problem is None
    os.utime(transcript, (time.time() + 7200,) * 2)
    assert "without running our hook" in state_of("claude-code").problem


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])
def test_the_hook_command_succeeds_after_an_uninstall(profile, monkeypatch, name):
    monkeypatch.setattr(sys, "executable", str(profile.home / "gone/python"))
    done = subprocess.run(hosts.get(name).hook_command(), shell=True, capture_output=True)
    monkeypatch.undo()
    assert (done.returncode, done.stdout) == (0, b"")


def test_the_host_in_the_guide_works(profile):
    guide = (Path(__file__).parents[2] / "docs/adding-a-host.md").read_text()
    module = {}
    exec(guide.split("```python\n")[1].split("```")[0], module)
    host = module["HOST"]
    connections.plan_connect(host).apply()
    assert "aforesaid hook acme" in (profile.home / ".acme/settings.json").read_text()
    connections.plan_disconnect(host).apply()
    assert not (profile.home / ".acme/settings.json").exists()
    event = host.read(Fields({"event": "done", "text": "Why?", "answer": "Because."}))
    assert [said.text for said in event.turn.messages] == ["Why?", "Because."]
