import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid.cli import cli

HOST_VARIABLES = (
    "CLAUDE_CONFIG_DIR CODEX_HOME DSH_HOME GEMINI_CLI_HOME OPENCLAW_HOME OPENCLAW_STATE_DIR "
    "COPILOT_HOME PI_CODING_AGENT_DIR QWEN_HOME XDG_DATA_HOME AFORESAID_VAULT"
)


@dataclass
class Machine:
    """A home folder of its own, and the command line within it."""

    home: Path

    def run(self, *args, **options):
        return CliRunner().invoke(
            cli, ["import", *map(str, args)], catch_exceptions=False, **options
        )

    def summary(self, *args, status=0):
        result = self.run(*args, "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    def memories(self, **filters):
        with aforesaid.open() as vault:
            return sorted(vault.list(limit=10_000, **filters), key=lambda memory: memory.said_at)

    def said(self, **filters):
        return [
            (one.role, one.text, one.said_at) for one in self.memories(kind="message", **filters)
        ]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    home = tmp_path / "Test User (é) & Co #1?"
    home.mkdir()
    for name in HOST_VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AFORESAID_HOME", str(home / ".aforesaid"))
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")
    return Machine(home)
