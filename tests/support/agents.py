"""The nine real coding agents, each in a scratch profile, talking to a mock model."""

import json
import os
import subprocess
from dataclasses import dataclass, field

import pytest

from tests.support.machine import TOOLS
from tests.support.terminal import Terminal

_TOOLS = TOOLS / "hosts" / "bin"
_SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "openclaw": ("exec", "command"),
    "qwen": ("run_shell_command", "command"),
}


@dataclass
class Recipe:
    """How to run one headless turn, with updates and telemetry off."""

    command: list[str]
    read_tool: tuple[str, dict]
    """A tool call that reads `notes.txt`."""
    variables: dict[str, str]
    files: dict[str, object] = field(default_factory=dict)


class Agent:
    """A real agent whose settings live in a `Profile`. Each `ask` is a fresh session."""

    def __init__(self, name, profile, model):
        self._name = name
        self._profile = profile
        self._model = model
        self._recipe = _RECIPES[name](model.url, profile)
        self._path = f"{_TOOLS}{os.pathsep}{os.environ['PATH']}"
        if not (_TOOLS / self._recipe.command[0]).exists():
            pytest.skip(f"{name} is not installed; run .ci/install/hosts.sh")
        for path, content in self._recipe.files.items():
            file = profile.home / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def read_notes_first(self):
        """Have the model open `notes.txt` before its next answer."""
        self._model.call_tool(*self._recipe.read_tool)

    def run_first(self, *commands):
        """Have the model run these shell commands before its next answer."""
        tool, key = _SHELLS.get(self._name, ("bash", "command"))
        for command in commands:
            about = (
                {"description": "Build"} if self._name not in ("codex", "openclaw", "pi") else {}
            )
            self._model.call_tool(tool, {key: command, **about})

    def ask(self, prompt):
        """Run a turn and its hooks to their end, and return all that the model was sent."""
        command = [part.replace("SESSION", os.urandom(4).hex()) for part in self._recipe.command]
        assert self._model.answer in self.run(*command, prompt)
        self._profile.wait_for_hooks()
        return self._model.take_text()

    def in_a_terminal(self, *command):
        """Start a program with this agent's environment, to be typed into."""
        variables = {**self._profile.environment, **self._recipe.variables, "PATH": self._path}
        return Terminal(command, self._profile.project, variables)

    def run(self, *command):
        """Run a program with this agent's environment, and return what it printed."""
        done = subprocess.run(
            command,
            cwd=self._profile.project,
            env={**self._profile.environment, **self._recipe.variables, "PATH": self._path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def _claude_code(url, profile):
    return Recipe(
        ["claude", "--allowedTools=Bash", "-p"],
        ("Read", {"file_path": str(profile.project / "notes.txt")}),
        {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        },
    )


def _codex(url, profile):
    config = f"""\
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
model_providers.mock = {{name = "mock", base_url = "{url}/v1", wire_api = "responses", env_key = "MOCK_KEY"}}
analytics.enabled = false
features = {{plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false}}
"""  # noqa: E501
    return Recipe(
        ["codex", "exec", "--skip-git-repo-check"],
        ("exec_command", {"cmd": "cat notes.txt"}),
        {"MOCK_KEY": "dummy"},
        {".codex/config.toml": config},
    )


def _opencode(url, profile):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m": {}},
    }
    config = {
        "model": "mock/m",
        "enabled_providers": ["mock"],
        "autoupdate": False,
        "share": "disabled",
        "provider": {"mock": provider},
    }
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return Recipe(
        ["opencode", "run"],
        ("read", {"filePath": str(profile.project / "notes.txt")}),
        {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{one}": "1" for one in switches},
        {".config/opencode/opencode.json": config},
    )


def _openclaw(url, profile):
    provider = {
        "baseUrl": f"{url}/v1",
        "apiKey": "dummy",
        "api": "openai-completions",
        "models": [{"id": "m", "name": "m", "contextWindow": 200_000}],
    }
    defaults = {
        "model": {"primary": "mock/m"},
        "workspace": str(profile.project),
        "skipBootstrap": True,
    }
    config = {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "logging": {"file": str(profile.home / "openclaw.log")},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "agents": {"defaults": defaults},
    }
    switches = ("NO_AUTO_UPDATE", "DISABLE_BONJOUR", "SKIP_CHANNELS", "SKIP_CRON")
    return Recipe(
        ["openclaw", "agent", "--local", "--session-id", "SESSION", "-m"],
        ("read", {"path": "notes.txt"}),
        {"npm_config_offline": "true", "DO_NOT_TRACK": "1"}
        | {f"OPENCLAW_{one}": "1" for one in switches},
        {".openclaw/openclaw.json": config},
    )


def _deepseek(url, profile):
    off = ("session-telemetry-otel", "session-log-deepseek", "plugin-package-inventory-deepseek")
    return Recipe(
        ["dsh", "headless"],
        ("read", {"file_path": str(profile.project / "notes.txt")}),
        {
            "DEEPSEEK_API_KEY": "dummy",
            "DEEPSEEK_BASE_URL": url,
            "DSH_HOME": str(profile.home / ".dsh"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_TELEMETRY_MODE": "DISABLED",
        },
        {".dsh/cordis.patch.yml": "".join(f"- id: {one}\n  disabled: true\n" for one in off)},
    )


def _gemini(url, profile):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    return Recipe(
        ["gemini", "--yolo", "-m", "gemini-2.5-flash", "-p"],
        ("read_file", {"file_path": "notes.txt"}),
        {
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": url,
        },
        {".gemini/settings.json": settings},
    )


def _copilot(url, profile):
    return Recipe(
        ["copilot", "--allow-all-tools", "-p"],
        ("view", {"path": str(profile.project / "notes.txt")}),
        {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "m",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        },
    )


def _qwen(url, profile):
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False},
        "tools": {"shell": {"enableInteractiveShell": False}},  # Its terminal drops output.
    }
    return Recipe(
        ["qwen", "--auth-type", "openai", "--yolo", "-p"],
        ("read_file", {"file_path": str(profile.project / "notes.txt")}),
        {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "m"},
        {".qwen/settings.json": settings},
    )


def _pi(url, profile):
    provider = {
        "baseUrl": f"{url}/v1",
        "api": "openai-completions",
        "apiKey": "dummy",
        "models": [{"id": "m"}],
    }
    return Recipe(
        ["pi", "--provider", "mock", "--model", "m", "-p"],
        ("read", {"path": "notes.txt"}),
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
        {".pi/agent/models.json": {"providers": {"mock": provider}}},
    )


_RECIPES = {
    "claude-code": _claude_code,
    "codex": _codex,
    "opencode": _opencode,
    "openclaw": _openclaw,
    "deepseek": _deepseek,
    "gemini": _gemini,
    "copilot": _copilot,
    "qwen": _qwen,
    "pi": _pi,
}
