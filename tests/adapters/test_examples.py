"""Each example, run as its docstring says: one process tells, and another asks."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.profile import Profile
from tests.support.provider import Provider, Say
from tests.support.server import running_server

EXAMPLES = Path(__file__).parents[2] / "examples"
FACT, QUESTION = "My desk is on floor 2.", "Which floor is my desk on?"
AUTOMATIC = ["with_openai_agents", "with_langchain", "with_pydantic_ai", "with_claude_agent_sdk"]

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def run(tmp_path, provider):
    with Profile(tmp_path) as profile:
        environment = profile.environment | {
            "AFORESAID_RECALL_TIMEOUT_S": "200",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": provider.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_STREAM_CLOSE_TIMEOUT": "300000",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": f"{provider.url}/v1",
        }

        def run(example, user, prompt, **variables):
            """What it printed, and then all that the model was sent."""
            provider.seen.clear()
            done = subprocess.run(
                [sys.executable, EXAMPLES / f"{example}.py", user, prompt],
                cwd=profile.project,
                env=environment | variables,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            assert "Memory went without" not in done.stderr
            return done.stdout + "".join(seen.content.decode() for seen in provider.seen)

        yield run


def test_every_example_is_run_here():
    names = {path.stem for path in EXAMPLES.glob("with_*.py")}
    assert names == {*AUTOMATIC, "with_langgraph", "with_memory_tool"}


@pytest.mark.parametrize("example", [*AUTOMATIC, "with_langgraph"])
def test_a_second_process_recalls_for_the_same_user_alone(run, example):
    assert run(example, "ann", FACT).startswith("Noted")
    assert FACT in run(example, "ann", QUESTION)
    assert "floor 2" not in run(example, "bob", QUESTION)


def test_the_memory_tools_files_last_on_a_server_for_the_same_user_alone(run, provider, tmp_path):
    def use(user, **command):
        command["path"] = "/memories/desk.md"
        provider.script.append(Say("One moment.", call=True, tool="memory", arguments=command))
        return run("with_memory_tool", user, "Go on.", **remote)

    with running_server(tmp_path / "server") as server:
        remote = {"AFORESAID_VAULT": server.url, "AFORESAID_KEY": server.key()}
        assert "File created successfully" in use("ann", command="create", file_text=FACT)
        assert FACT in use("ann", command="view")
        assert "does not exist" in use("bob", command="view")
        server.settle()
        assert FACT in server.vault().recall(QUESTION, user="ann").text
