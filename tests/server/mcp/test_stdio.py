import json
import signal
import subprocess
import sys

import pytest
from mcp import StdioServerParameters

from tests.support.agents import Agent
from tests.support.mcp_client import REVISIONS, connected, use_every_tool
from tests.support.mock_model import MockModel
from tests.support.profile import Profile
from tests.support.server import running_server


@pytest.fixture
def profile(tmp_path):
    with Profile(tmp_path) as scratch:
        scratch.environment["AFORESAID_EMBEDDING"] = "off"
        yield scratch


@pytest.fixture
def direct(profile):
    """A user who names their vault, so that no local server starts."""
    profile.environment["AFORESAID_VAULT"] = str(profile.data / "vault.db")
    return profile


def started(profile, *options, revision="2026-07-28", **variables):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "aforesaid", "mcp", *options],
        env=profile.environment | variables,
        cwd=profile.project,
    )
    return connected(command, revision)


def test_both_revisions_share_the_local_server_and_outlive_it(profile):
    old, new = REVISIONS
    with started(profile, revision=old) as first, started(profile, revision=new) as second:
        use_every_tool(first, may_share=True)
        assert (profile.data / "run").is_dir()
        profile.run("stop")
        use_every_tool(second, may_share=True)
        second.call("add_memory", text="Tea is at four.")
        assert first.texts("tea") == ["Tea is at four."]
    with profile.open_vault() as vault:
        assert {entry.surface for entry in vault.log(action="created")} == {"mcp"}


def test_a_configured_server_is_used_and_a_wrong_key_is_explained(profile, tmp_path):
    with running_server(tmp_path / "server", embedding="off") as server:
        with started(profile, AFORESAID_VAULT=server.url, AFORESAID_KEY=server.key()) as session:
            use_every_tool(session)
        assert server.vault().count(state="retired") == 2
        with started(profile, AFORESAID_VAULT=server.url, AFORESAID_KEY="mk_wrong") as session:
            assert "does not know that key" in session.attempt("search", query="a").content[0].text


@pytest.mark.parametrize(
    ("in_repository", "options", "seen"),
    [
        (True, [], ["general", "here"]),
        (False, [], ["general", "here", "other"]),
        (False, ["--host", "codex"], ["general", "here"]),
        (True, ["--host", "claude-desktop"], ["general", "here", "other"]),
        (True, ["--host", "cursor", "--folder", "../other"], ["general", "other"]),
        (True, ["--host", "cursor", "--folder", "${workspaceFolder}"], ["general", "here"]),
        (True, ["--all-projects"], ["general", "here", "other"]),
    ],
)
def test_work_sees_its_own_project_and_a_chat_sees_all(direct, in_repository, options, seen):
    (direct.home / "other").mkdir()
    if in_repository:
        (direct.project / ".git").mkdir()
    with direct.open_vault() as vault:
        vault.remember("desk general")
        vault.remember("desk here", project=str(direct.project.resolve()))
        vault.remember("desk other", project=str(direct.home.resolve() / "other"))
    with started(direct, *options) as session:
        assert session.texts("desk") == [f"desk {one}" for one in seen]


def test_in_an_excluded_folder_the_tools_only_read(direct):
    with started(direct, AFORESAID_EXCLUDED_FOLDERS=str(direct.project)) as session:
        assert all(tool.annotations.read_only_hint for tool in session.tools())


def test_a_vault_that_cannot_be_opened_is_reported_and_tried_again(direct):
    direct.data.mkdir()
    (direct.data / "vault.db").write_text("These are my notes, and no database. " * 9)
    with started(direct) as session:
        assert "not an Aforesaid vault" in session.attempt("search", query="a").content[0].text
        (direct.data / "vault.db").unlink()
        assert session.texts("a") == []


def test_streams_are_utf8_whatever_is_configured_and_every_request_is_answered(direct):
    text = "Łódź, Đà Nẵng ✓"
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}

    def line(id, method, **params):
        message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        return json.dumps(message, ensure_ascii=False).encode() + b"\r\n"

    def call(id, name, **arguments):
        return line(id, "tools/call", name=name, arguments=arguments)

    lines = [
        line(1, "initialize", **hello),
        b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n',
        b"\n",
        call(2, "add_memory", text=text),
        call(3, "search", query="HALF").replace(b"HALF", rb"deploy ok \ud83c"),
        call(4, "search", query="BYTE").replace(b"BYTE", b"\xff"),
        call(5, "search", query=5),
    ]
    output = direct.run("mcp", input=b"".join(lines), PYTHONIOENCODING="cp1252")
    answers = {one["id"]: one for one in map(json.loads, output.splitlines())}
    assert answers.keys() - {None} == {1, 2, 3, 4, 5}
    assert text in answers[2]["result"]["content"][0]["text"]
    with direct.open_vault() as vault:
        assert [memory.text for memory in vault.list()] == [text]


def test_neither_help_nor_the_local_server_loads_the_sdk():
    modules = "aforesaid.cli.mcp, aforesaid.server.local.app, aforesaid.server.grants"
    check = f"import sys, {modules}; assert 'mcp' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.timeout(900)
def test_a_connected_agent_saves_into_the_project_that_its_hooks_use(profile):
    with MockModel() as model:
        agent = Agent("opencode", profile, model)
        profile.run("connect", "opencode", "--yes")
        model.call_tool("aforesaid_add_memory", {"text": "The staging host is quillfern."})
        agent.ask("Keep the name of the staging host.")
    with profile.open_vault() as vault:
        [note], [request] = vault.list(kind="fact"), vault.list(role="user")
    assert (note.project, note.source) == (request.project, "opencode")


def test_one_interrupt_ends_it_while_the_input_is_open(direct):
    as_in_a_terminal = (  # A background job inherits an ignored SIGINT.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from aforesaid.cli import main; main(['mcp'])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", as_in_a_terminal],
        env=direct.environment,
        cwd=direct.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == -signal.SIGINT
