"""Write the plugin's manifests and hooks from the hosts' own: `python scripts/plugin_files.py`."""

import json
import tempfile
from pathlib import Path

from aforesaid import __version__
from aforesaid.agents import hosts
from aforesaid.agents.hosts.editing.draft import Draft

ROOT = Path(__file__).resolve().parents[1]
DESCRIPTION = "Persistent memory: each finished turn is kept on your machine, and comes back later."
RUN = "${CLAUDE_PLUGIN_ROOT}/plugin/run.sh"

# Codex tells an MCP server neither where its plugin is, nor any variable that is not named here.
CODEX_SERVER = {
    "command": "sh",
    "args": [
        "-c",
        'for run in "${CODEX_HOME:-$HOME/.codex}"/plugins/cache/*/aforesaid/*/plugin/run.sh; '
        'do :; done; exec sh "$run" mcp codex',
    ],
    "env_vars": [
        *("AFORESAID_HOME", "AFORESAID_KEY", "AFORESAID_PROJECT", "AFORESAID_VAULT"),
        *("CODEX_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
        *("HTTPS_PROXY", "NO_PROXY", "https_proxy", "no_proxy"),
        *("PIP_CERT", "PIP_INDEX_URL", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "UV_DEFAULT_INDEX"),
        *("HF_ENDPOINT", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_DISABLE_XET", "HF_HUB_OFFLINE"),
    ],
}


def render() -> dict[Path, str]:
    """Each file's content."""
    listing = {"name": "aforesaid", "source": "./", "description": DESCRIPTION}
    claude_server = {"command": "sh", "args": [RUN, "mcp", "claude-code"]}
    files = {
        ".claude-plugin/marketplace.json": {
            "name": "aforesaid",
            "description": DESCRIPTION,
            "owner": {"name": "Aforesaid"},
            "plugins": [listing],
        },
        ".claude-plugin/plugin.json": _manifest("claude-code", claude_server),
        ".codex-plugin/plugin.json": _manifest("codex", CODEX_SERVER),
        "plugin/claude-code.json": _hooks("claude-code"),
        "plugin/codex.json": _hooks("codex"),
    }
    return {ROOT / name: json.dumps(content, indent=2) + "\n" for name, content in files.items()}


def _manifest(host: str, server: dict) -> dict:
    return {
        "name": "aforesaid",
        "version": __version__,
        "description": DESCRIPTION,
        "author": {"name": "Aforesaid"},
        "license": "MIT",
        "hooks": f"./plugin/{host}.json",
        "skills": "./src/aforesaid/agents/skills",
        "mcpServers": {"aforesaid": server},
    }


def _hooks(name: str) -> dict:
    """The hooks that `connect` would write, with the plugin's command."""
    draft = Draft()
    with tempfile.TemporaryDirectory() as project:
        hosts.get(name).add_hooks(draft, Path(project))
    [written] = [change for change in draft.changes if change.path.suffix == ".json"]
    events = json.loads(written.after)["hooks"]
    for hook in (hook for groups in events.values() for one in groups for hook in one["hooks"]):
        hook["command"] = f'sh "{RUN}" hook {name} || true'
    return {"hooks": events}


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, "utf-8")
