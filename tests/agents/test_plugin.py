"""The plugin, which the real Claude Code and Codex install from a git URL."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import pytest

from aforesaid.agents import plugin
from tests.support import git_server
from tests.support.agents import Agent
from tests.support.git_server import REPOSITORY
from tests.support.machine import wait_until
from tests.support.mock_model import MockModel
from tests.support.profile import Profile

FACT = "Store this: the demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use, and why?"
OTHER_FACT = "Store this: the invoice printer is named quillfern, after its first owner."
OTHER_QUESTION = "What is the invoice printer named?"

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def user(tmp_path, monkeypatch):
    """One who has Python and uv, and nothing of ours."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    (tools / "uv").symlink_to(shutil.which("uv", path=os.path.dirname(sys.executable)))
    monkeypatch.setenv("PATH", f"{tools}:{os.defpath}")
    with Profile(tmp_path) as profile:
        del profile.environment["AFORESAID_HOME"]
        profile.environment["PATH"] = os.environ["PATH"]
        profile.runtime = profile.home / ".local/share/aforesaid"
        yield profile


def installed(name, user, model, url):
    agent = Agent(name, user, model)
    if name == "codex":
        config = user.home / ".codex/config.toml"
        config.write_text(config.read_text().replace("plugins = false", "remote_plugin = false"))
        # With plugins on, Codex fetches its makers' catalogue. The mock refuses to pass that on.
        user.environment |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    program, verb = ("codex", "add") if name == "codex" else ("claude", "install")
    agent.run(program, "plugin", "marketplace", "add", url)
    agent.run(program, "plugin", verb, "aforesaid@aforesaid")
    return agent


def wait_for_the_runtime(user):
    ends = ("venv/serves-*", "failed")
    [end] = wait_until(lambda: [one for end in ends for one in user.runtime.glob(end)], 900)
    assert end.name != "failed", (user.runtime / "install.log").read_text()


def trust_the_hooks(codex, user):
    """As a person does under /hooks."""
    script = "import json, aforesaid.agents.plugin as p; print(json.dumps(p.codex_hooks()))"
    with (user.home / ".codex/config.toml").open("a") as config:
        for hook in json.loads(codex.run(sys.executable, "-c", script)):
            own, content = hook["currentHash"].split("/")
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{own}"\n')
            config.write(f'trusted_content_hash = "{content}"\n')


def problem_of(codex):
    status = json.loads(codex.run(sys.executable, "-m", "aforesaid", "status", "--json"))
    [connection] = [one for one in status["connections"] if one["host"] == "codex"]
    assert connection["plugin"]
    return connection["problem"]


def lines_shown(claude, prompt):
    events = claude.run("claude", "-p", "--output-format", "stream-json", "--verbose", prompt)
    shown = (json.loads(line).get("content", "") for line in events.splitlines())
    return [line.partition(" says: ")[2] for line in shown if "Aforesaid" in line]


def test_from_installing_the_plugin_to_uninstalling(user, tmp_path):
    with MockModel() as model, git_server.serving(git_server.publish(tmp_path / "git")) as url:
        claude = installed("claude-code", user, model, url)
        claude.ask(FACT)  # It ends long before the runtime is there.
        wait_for_the_runtime(user)
        wait_until(lambda: user.texts() == [FACT, model.answer])
        [line] = lines_shown(claude, QUESTION)
        assert line.startswith("Aforesaid: ")
        assert line.endswith(" from today (demo exporter uses)")
        assert "because CI throttles bursts" in model.take_text()
        # On a busy machine, a headless session does not wait for an MCP server to start.
        wait_until(lambda: "aforesaid__search" in claude.ask("Hello"), 300)

        codex = installed("codex", user, model, url)
        assert "until you trust them" in problem_of(codex)
        codex.ask("Hello")  # Its first session fetches the plugin again, which changes the hash.
        trust_the_hooks(codex, user)
        assert problem_of(codex) is None
        codex.ask(OTHER_FACT)
        sent = codex.ask(OTHER_QUESTION)
        assert "quillfern" in sent
        assert "run.sh" in codex.run("codex", "mcp", "get", "aforesaid")
        [copy] = (user.home / ".codex/plugins/cache").glob("*/*/*/README.md")
        copy.write_text("A later version")
        assert "until you trust this version" in problem_of(codex)

        before = user.texts()
        assert "forget --dry-run" in claude.ask("/aforesaid:forget the flush window")
        assert user.texts() == before

        program = user.home / ".local/bin/aforesaid"
        claude.run(program, "connect", "claude-code")
        assert len(lines_shown(claude, f"{OTHER_QUESTION} Be brief.")) == 1
        assert model.take_text().count("after its first owner") == 1
        assert user.texts().count(f"{OTHER_QUESTION} Be brief.") == 1

        claude.run(program, "uninstall", "--yes")
        assert "40-second" not in claude.ask(QUESTION)
        assert "40-second" not in codex.ask(QUESTION)
    named = [path.name for path in user.home.rglob("*aforesaid*")]
    assert [name for name in named if "mcp-logs" not in name] == [".aforesaid"]  # The host's own.
    assert [path.name for path in user.data.iterdir()] == ["vault.db"]
    for settings in (".claude/settings.json", ".claude.json", ".codex/config.toml"):
        assert "aforesaid" not in (user.home / settings).read_text()
    assert FACT in user.texts()


def run_hook(user, name, **fields):
    done = subprocess.run(
        ["sh", REPOSITORY / "plugin/run.sh", "hook", "claude-code"],
        input=json.dumps(user.event(name, **fields)),
        env=user.environment,
        cwd=user.project,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("systemMessage")


def test_a_failed_installation_is_said_once_and_loses_no_turn(user):
    user.environment["UV_OFFLINE"] = "1"
    assert "installing in the background" in run_hook(user, "SessionStart")
    wait_until((user.runtime / "failed").exists)
    prompt = f"{FACT} <private>hunter2</private>"
    assert "is not installed yet" in run_hook(user, "UserPromptSubmit", prompt=prompt)
    assert run_hook(user, "UserPromptSubmit", turn="t2", prompt=QUESTION) is None
    spooled = "".join(path.read_text() for path in user.data.glob("spool/*/*.json"))
    assert (FACT in spooled, QUESTION in spooled, "hunter2" in spooled) == (True, True, False)


def test_the_manifests_are_current():
    for path, text in runpy.run_path(str(REPOSITORY / "scripts/plugin_files.py"))[
        "render"
    ]().items():
        assert path.read_text() == text, "Run scripts/plugin_files.py."
    listing = json.loads((REPOSITORY / ".claude-plugin/marketplace.json").read_text())
    assert f"{listing['plugins'][0]['name']}@{listing['name']}" == plugin.PLUGIN
