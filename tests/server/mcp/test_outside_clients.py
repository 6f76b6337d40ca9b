"""The conformance suite and a real coding agent, against a running server."""

import json
import subprocess

import pytest

from tests.support.agents import Agent
from tests.support.machine import TOOLS
from tests.support.mock_model import MockModel
from tests.support.profile import Profile
from tests.support.server import running_server

# The other scenarios call tools and resources that only the suite's own sample server has.
COMMON = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", *COMMON],
    "2026-07-28": ["caching", "http-header-validation", *COMMON],
}


def with_key(app, key):
    """The suite cannot send a key, so this adds one to each request."""

    async def shim(scope, receive, send):
        if scope["type"] == "http":
            scope["headers"] = [*scope["headers"], (b"authorization", f"Bearer {key}".encode())]
        await app(scope, receive, send)

    return shim


@pytest.fixture(scope="module")
def open_server(tmp_path_factory):
    def add_shim(server):
        server.app.add_middleware(with_key, server.gate.catalogue.create_key()[0])

    home = tmp_path_factory.mktemp("conformance")
    with running_server(home, embedding="off", parts=[add_shim]) as running:
        yield running


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [(revision, one) for revision, all in SCENARIOS.items() for one in all],
)
def test_the_conformance_suite_passes(open_server, tmp_path, revision, scenario):
    suite = TOOLS / f"mcp-conformance/node_modules/conformance-{revision}/dist/index.js"
    if not suite.exists():
        pytest.skip("The conformance suite is not installed; run .ci/install/mcp-conformance.sh")
    options = ["--url", f"{open_server.url}/mcp", "--scenario", scenario]
    if revision != "2025-11-25":
        options += ["--spec-version", revision]
    done = subprocess.run(
        [TOOLS / "hosts/bin/node", suite, "server", *options],
        cwd=tmp_path,
        env={"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert ", 0 failed" in done.stdout and "Passed: 0/" not in done.stdout


@pytest.mark.timeout(900)
def test_opencode_adds_searches_reads_updates_and_deletes_over_remote_mcp(tmp_path):
    with (
        running_server(tmp_path / "server", embedding="off") as server,
        Profile(tmp_path) as profile,
        MockModel() as model,
    ):
        agent, vault = Agent("opencode", profile, model), server.vault()
        file = profile.home / ".config/opencode/opencode.json"
        headers = {"Authorization": f"Bearer {server.key()}"}
        remote = {"type": "remote", "url": f"{server.url}/mcp", "headers": headers}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"mcp": {"aforesaid": remote}}))

        model.call_tool("aforesaid_add_memory", {"text": "The staging host is quillfern."})
        agent.ask("Keep the name of the staging host.")
        [note] = vault.list()

        model.call_tool("aforesaid_search", {"query": "staging host"})
        model.call_tool("aforesaid_fetch", {"id": note.id})
        model.call_tool("aforesaid_update_memory", {"id": note.id, "text": "It is zephyrmarl."})
        model.call_tool("aforesaid_delete_memory", {"id": note.id})
        last = max(json.loads(agent.ask("Tidy that up.")), key=lambda sent: len(sent["messages"]))

        told = [json.loads(one["content"]) for one in last["messages"] if one["role"] == "tool"]
        found, read, updated, deleted = told
        assert found["results"][0]["text"] == read["text"] == "The staging host is quillfern."
        assert (updated["text"], deleted["status"]) == ("It is zephyrmarl.", "retired")
        assert [one.change for one in vault.history(note.id)] == ["created", "edited", "retired"]
