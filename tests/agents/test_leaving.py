"""`disconnect --all`, `uninstall`, and what an upgrade or `setup` finds."""

import json
import os

import pytest

from aforesaid.agents import activity, connections, hosts, other_tools, upgrade
from aforesaid.embed import catalogue
from tests.agents.test_connect import THEIR_FILES, lay_out, run
from tests.support.machine import wait_until


def files(profile):
    found = (path for path in profile.home.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if not path.is_relative_to(profile.data)}


@pytest.mark.parametrize("has_settings", [True, False])
def test_disconnecting_all_leaves_every_file_as_it_was(profile, has_settings):
    for name in THEIR_FILES if has_settings else ():
        lay_out(profile, name)
    before = files(profile)
    for name in hosts.NAMES:
        run("connect", name, "--yes")
        if name != "claude-desktop":
            run("connect", name, "--yes", "--project")
    connected = files(profile)
    assert "aforesaid hook codex" in run("disconnect", "--all", "--dry-run")
    assert files(profile) == connected

    run("disconnect", "--all")
    assert files(profile) == before
    assert not list(profile.project.iterdir())
    assert not any(one.connected for one in connections.survey())


def test_disconnecting_all_keeps_what_was_changed_meanwhile_and_names_what_it_cannot_read(profile):
    for name in ("claude-code", "gemini"):
        run("connect", name)
    (profile.home / ".claude/settings.json").write_text("{,")
    gemini = profile.home / ".gemini/settings.json"
    gemini.write_text(gemini.read_text().replace("{", '{\n  "theme": "dark",', 1))
    assert "Still connected: Claude Code." in run("disconnect", "--all", status=1)
    assert json.loads(gemini.read_text()) == {"theme": "dark"}


@pytest.mark.parametrize("arguments", [(), ("codex", "--all"), ("--all", "--project")])
def test_disconnect_needs_a_host_or_all(profile, arguments):
    assert "Give either" in run("disconnect", *arguments, status=2)


def cache_a_model(profile, *names):
    model = catalogue.MODELS["default"]
    folder = profile.home / "hub" / f"models--{model.repository.replace('/', '--')}"
    for name in names:
        (folder / "snapshots" / model.revision).mkdir(parents=True, exist_ok=True)
        (folder / "snapshots" / model.revision / name).touch()
    profile.environment |= {"HF_HUB_CACHE": str(folder.parent), "AFORESAID_EMBEDDING": "off"}
    return folder


def test_uninstalling_says_what_goes_asks_and_keeps_the_vault(profile):
    model = cache_a_model(profile, "config.json")
    run("connect", "claude-code")
    profile.submit("The exporter flushes every 40 seconds.")
    shown = profile.run("uninstall", status=1)  # There is no terminal to ask on.
    assert f"Remove the model:\n  {model}\n" in shown
    assert f"Keep the vault:\n  {profile.data}" in shown
    assert model.exists()

    profile.run("uninstall", "--yes")
    assert files(profile) == {}
    assert [path.name for path in profile.data.iterdir()] == ["vault.db"]
    assert profile.texts() == ["The exporter flushes every 40 seconds."]


def test_erasing_the_vault_spares_what_is_not_ours(profile):
    model = cache_a_model(profile, "config.json", "model_fp16.onnx")
    profile.run("remember", "A note")
    (profile.data / "diary.txt").write_text("Mine")
    profile.run("uninstall", "--erase-vault", "--yes")
    assert [path.name for path in profile.data.iterdir()] == ["diary.txt"]
    assert model.exists()


def test_the_first_hook_after_an_upgrade_renews_its_connection_once(profile):
    run("connect", "claude-code", "--no-mcp")
    current, settings = files(profile), profile.home / ".claude/settings.json"
    older = json.loads(settings.read_text())
    del older["hooks"]["PostToolUse"]
    settings.write_text(json.dumps(older, indent=2) + "\n")
    assert not upgrade.claim("claude-code")

    os.utime(activity.scopes_file(hosts.get("claude-code")), (0, 0))
    profile.hook("claude-code", profile.event("SessionStart"), AFORESAID_EMBEDDING="off")
    wait_until(lambda: json.loads(settings.read_text()) == json.loads(current[settings]))
    assert not (profile.home / ".claude.json").exists()
    assert not upgrade.claim("claude-code")


@pytest.mark.parametrize(
    ("name", "path", "text", "found"),
    [
        (
            "claude-code",
            "settings.json",
            '{"enabledPlugins":{"claude-mem@x":true}}',
            ["claude-mem"],
        ),
        ("claude-code", "settings.json", '{"enabledPlugins":{"claude-mem@x":false}}', []),
        ("claude-code", "settings.json", '{"permissions":{"allow":["mcp__mem0"]}}', []),
        ("gemini", "settings.json", '{"hooks":{"A":[{"command":"/bin/deja hook"}]}}', ["deja"]),
        ("codex", "config.toml", '[plugins."mem0@mem0-plugins"]\nenabled = true', ["mem0"]),
        ("codex", "config.toml", '[hooks.state."mem0@x:stop"]\ntrusted_hash = ""', []),
        ("opencode", "opencode.jsonc", '{"plugin": ["opencode-supermemory"],}', ["supermemory"]),
    ],
)
def test_another_memory_tool_is_found_only_where_it_runs(profile, name, path, text, found):
    (host := hosts.get(name)).folder().mkdir(parents=True)
    (host.folder() / path).write_text(text)
    assert other_tools.find(host) == found


def test_setup_warns_of_another_tool_and_offers_the_agents_memory(profile, monkeypatch):
    monkeypatch.setattr("aforesaid.cli.setup.check", lambda as_json: None)
    monkeypatch.setattr("aforesaid.cli.setup._fetch_model", lambda settings: None)
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")
    (memory := profile.home / ".claude/projects/-gone/memory").mkdir(parents=True)
    (memory / "MEMORY.md").write_text("Deploys are on Tuesdays.")
    (profile.home / ".claude/settings.json").write_text('{"enabledPlugins":{"claude-mem@x":true}}')
    said = run("setup")
    assert "Claude Code also runs claude-mem." in said
    assert "Found Claude Code's memory: 1 file, written by a model.\n  Not imported." in said
    assert "Added 1 memory" in run("setup", "--yes")


def test_uninstalling_spares_a_vault_beside_the_program_and_folders_named_like_ours(profile):
    cache_a_model(profile, "config.json")
    home = profile.home / ".local/share/aforesaid"
    theirs = [home / "projects/thesis/draft.md", home / "hosts/inventory", home / "run/log"]
    for file in (*theirs, home / "venv/pyvenv.cfg"):
        file.parent.mkdir(parents=True)
        file.touch()
    profile.run("remember", "A note", AFORESAID_HOME=str(home))
    profile.run("uninstall", "--yes", AFORESAID_HOME=str(home))
    assert {path for path in home.rglob("*") if path.is_file()} == {*theirs, home / "vault.db"}


def test_a_plugin_that_cannot_be_taken_out_is_still_connected(profile):
    (profile.home / ".claude/plugins/cache/aforesaid").mkdir(parents=True)
    (profile.home / ".claude/settings.json").write_text("{,")
    assert "Still connected: Claude Code." in run("disconnect", "--all", status=1)
