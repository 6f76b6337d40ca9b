"""The real programs, installed by `connect`, against a mock model."""

import json

import pytest

from aforesaid.agents import connections, hosts
from aforesaid.home import spool
from tests.support.agents import Agent
from tests.support.machine import wait_until
from tests.support.mock_model import MockModel
from tests.support.profile import Profile
from tests.support.reading import steps_of
from tests.support.server import running_server
from tests.support.talk import files_holding

FACT = "Store this: the demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use, and why?"
TOOL_OUTPUT = "marmalade-7731"

BUILD = """\
[ -f "$1" ] && exit 0
echo "LedgerSchemaError: column settled_at is missing from table payouts" >&2
sleep 1  # On a busy machine, a host can lose the output of a command that ends at once.
exit 3
"""
FAILING, FIXED = "sh build.sh", "sh build.sh ./notes.txt"
FAILING_ANOTHER_WAY = "sh ./build.sh --all"

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture
def model():
    with MockModel() as model:
        yield model


def connected(name, profile, model, *options):
    agent = Agent(name, profile, model)
    profile.run("connect", name, "--yes", *options)
    return agent


def steps_in(profile):
    with profile.open_vault() as vault:
        return steps_of(vault)


def remembers(sent):
    return "40-second flush window" in sent and "because CI throttles bursts" in sent


@pytest.mark.parametrize("name", hosts.AGENTS)
def test_a_fresh_session_is_told_what_the_last_one_said(name, profile, model):
    agent = connected(name, profile, model)
    (profile.project / "notes.txt").write_text(TOOL_OUTPUT)
    (profile.project / "build.sh").write_text(BUILD)
    agent.read_notes_first()
    agent.run_first(FAILING, FIXED)
    assert TOOL_OUTPUT in agent.ask(FACT)
    wait_until(lambda: not spool.counts())
    hooked = steps_in(profile)
    assert [(one.get("read") or one["run"], "error" in one) for one in hooked] == [
        ("notes.txt", False),
        (FAILING, True),
        (FIXED, False),
    ]
    profile.run("stop")

    agent.run_first(FAILING_ANOTHER_WAY)
    sent = agent.ask(QUESTION)
    assert remembers(sent)
    assert FIXED in sent
    wait_until(lambda: not spool.counts())
    said = [FACT, model.answer, model.answer, QUESTION]
    assert profile.texts(source=name) == said
    imported = json.loads(profile.run("import", "--json"))
    assert (imported["skipped"]["duplicate"], profile.texts()) == (len(said), said)
    assert steps_in(profile)[:3] == hooked
    assert len(steps_in(profile)) == 4
    assert {file.name for file in profile.project.iterdir()} == {"notes.txt", "build.sh"}
    status = profile.status()
    assert status["failures"] == []
    assert [(one["problem"], bool(one["last_fired"])) for one in status["connections"]] == [
        (None, True)
    ]


def test_claude_code_gets_memory_only_when_connected_and_when_it_helps(profile, model, tmp_path):
    claude = connected("claude-code", profile, model)
    claude.ask(FACT)
    assert "40-second" not in claude.ask("Write a haiku about rain")

    profile.wait_for_the_model()
    paraphrase = "How often does our sample export tool write out its buffer, and for what reason?"
    assert remembers(claude.ask(paraphrase))

    with Profile(tmp_path / "unconnected") as stranger:
        stranger.environment["AFORESAID_HOME"] = str(profile.data)
        stranger.project = profile.project
        assert "40-second" not in Agent("claude-code", stranger, model).ask(QUESTION)
    profile.run("disconnect", "claude-code")
    assert "40-second" not in claude.ask(QUESTION)


def test_a_fact_travels_from_claude_code_to_codex_to_opencode(profile, model):
    claude, codex, opencode = (
        connected(name, profile, model, "--no-mcp") for name in ("claude-code", "codex", "opencode")
    )
    claude.ask(FACT)
    model.answer = "Agreed, and the demo exporter's flush window is set in quillfern.toml."
    assert remembers(codex.ask(QUESTION))
    model.answer = "Understood."
    sent = opencode.ask("What flush window does the demo exporter use, why, and where is it set?")
    assert remembers(sent)
    assert "quillfern.toml" in sent


@pytest.mark.parametrize("names", [("claude-code", "codex"), ("codex", "claude-code")])
def test_the_fix_for_an_error_travels_between_agents(names, profile, model):
    first, second = (connected(name, profile, model, "--no-mcp") for name in names)
    (profile.project / "notes.txt").touch()
    (profile.project / "build.sh").write_text(BUILD)
    first.run_first(FAILING, FIXED)
    first.ask("Get the build going.")
    second.run_first(FAILING_ANOTHER_WAY)
    assert FIXED in second.ask("Write a haiku about rain")


def test_the_reason_for_a_refusal_reaches_the_next_session(profile, model):
    reason = "No, the auditors still read the old scans in the uploads folder."
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(profile.project): {"hasTrustDialogAccepted": True}},
    }
    (profile.home / ".claude.json").write_text(json.dumps(settings))
    claude = connected("claude-code", profile, model, "--no-mcp")
    claude.run_first("rm -r uploads")
    with claude.in_a_terminal("claude", "--permission-mode=default", "Free some disk.") as screen:
        screen.wait_for("Do you want to proceed")
        screen.type("\x1b[A", "\t", reason, "\r")  # Up to "No", and Tab to give a reason.
        wait_until(lambda: screen.read() and model.answer in profile.texts())
    assert profile.texts(origin="person") == ["Free some disk.", reason]
    model.take_text()
    assert reason in claude.ask("Can we delete the old scans in the uploads folder?")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("claude-code", ["claude", "--no-session-persistence", "-p"]),
        ("codex", ["codex", "exec", "--skip-git-repo-check", "--ephemeral"]),
        ("pi", ["pi", "--provider", "mock", "--model", "m", "--no-session", "-p"]),
    ],
)
def test_a_session_that_its_host_does_not_keep_recalls_and_stores_nothing(
    name, command, profile, model
):
    agent = connected(name, profile, model, "--no-mcp")
    with profile.open_vault() as vault:
        vault.remember(FACT)
    agent.run(*command, QUESTION)
    profile.wait_for_hooks()
    assert remembers(model.take_text())
    assert (profile.texts(), spool.counts()) == ([], {})


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_connecting_one_project_is_enough(name, profile, model):
    agent = connected(name, profile, model, "--project", "--no-mcp")
    if name == "codex":
        with (profile.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{profile.project}"]\ntrust_level = "trusted"\n')
    agent.ask(FACT)
    wait_until(lambda: profile.texts() == [FACT, model.answer])


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode", "deepseek"])
def test_a_turn_goes_through_after_an_uninstall(name, profile, model, monkeypatch):
    agent = Agent(name, profile, model)
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", str(profile.home / "uninstalled/python"))
        connections.plan_connect(hosts.get(name)).apply()
    assert QUESTION in agent.ask(QUESTION)


def test_codex_trusts_our_hooks_when_its_folder_is_named_through_a_link(profile, model):
    (profile.home / "link").symlink_to(".codex")
    profile.environment["CODEX_HOME"] = str(profile.home / "link")
    connected("codex", profile, model, "--no-mcp").ask(FACT)
    wait_until(lambda: profile.texts() == [FACT, model.answer])


def test_openclaws_plugin_lets_only_the_owner_use_the_memory_tools(profile, model):
    agent = connected("openclaw", profile, model)
    script = """
        const { pathToFileURL } = await import("node:url")
        const plugin = await import(pathToFileURL(process.argv[1])), on = {}
        const config = { commands: { ownerAllowFrom: ["telegram:1"] } }
        plugin.default.register({ config, on: (name, handler) => (on[name] = handler) })
        for (const senderId of ["1", "2"]) {
          const ids = { runId: senderId, sessionId: "s", workspaceDir: process.cwd() }
          const context = { ...ids, trigger: "user", channel: "telegram", senderId }
          await on.before_prompt_build({ prompt: "Hello" }, context)
        }
        for (const runId of ["1", "2", "unknown"])
          for (const toolName of ["aforesaid__search", "read"])
            if (on.before_tool_call({ toolName }, { runId })?.block) console.log(runId, toolName)
    """
    plugin = profile.home / ".openclaw/aforesaid-plugin/index.js"
    blocked = agent.run("node", "--input-type=module", "--eval", script, plugin)
    assert blocked.splitlines() == ["2 aforesaid__search", "unknown aforesaid__search"]


def test_an_agent_can_start_the_mcp_server_that_connect_registers(profile, model):
    agent = connected("gemini", profile, model)
    assert "(stdio) - Connected" in agent.run("sh", "-c", "gemini mcp list 2>&1")


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("claude-code", "/aforesaid-search flush window"),
        ("codex", "$aforesaid-search flush window"),
        ("pi", "/skill:aforesaid-search flush window"),
    ],
)
def test_a_command_of_ours_reaches_the_model_and_is_not_kept(name, prompt, profile, model):
    profile.environment["AFORESAID_EMBEDDING"] = "off"
    agent = connected(name, profile, model, "--no-mcp")
    agent.run_first("echo search flush window")
    sent = agent.ask(prompt)
    assert "aforesaid search --project ." in sent
    wait_until(lambda: not spool.counts())
    assert profile.texts() == []


def test_a_teams_member_is_given_what_another_shared_and_none_of_their_prompts(
    model, postgres, tmp_path
):
    url = postgres.url(postgres.new_database())
    with (
        running_server(tmp_path / "server", location=url) as server,
        Profile(tmp_path / "ann") as ann,
        Profile(tmp_path / "bo") as bo,
    ):
        for name, member in (("ann", ann), ("bo", bo)):
            key = server.key(user=name, may_share=True)
            member.environment |= {"AFORESAID_VAULT": server.url, "AFORESAID_KEY": key}
        connected("claude-code", ann, model).ask("The demo exporter's owner is quillfern.")
        wait_until(lambda: server.vault().count(user="ann") == 2)
        ann.run("remember", "--shared", "--kind", "decision", FACT)
        sent = connected("claude-code", bo, model).ask(QUESTION)
        assert remembers(sent)
        assert "decision (shared by ann)" in sent
        assert files_holding(tmp_path / "bo", "quillfern") == []
