"""Our plugin, as Claude Code and Codex record it once they have installed it."""

import json
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from aforesaid.agents.hosts import claude_code
from aforesaid.agents.hosts.base import OUR_NAME, Host
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.editing.draft import Draft
from aforesaid.agents.hosts.payload import list_at, object_at, text_at

PLUGIN = f"{OUR_NAME}@{OUR_NAME}"
"""Its name, and that of its marketplace."""

_CODEX_PATIENCE_S = 20  # It answers in about one, on a machine that is not busy.
_TRUST = "Start Codex and trust them under /hooks, or run `aforesaid connect codex`."
_FOLDERS = (
    f"plugins/cache/{OUR_NAME}",
    f"plugins/data/{OUR_NAME}-{OUR_NAME}",
    f"plugins/marketplaces/{OUR_NAME}",
    f".tmp/marketplaces/{OUR_NAME}",
)


def is_enabled(host: Host) -> bool:
    """Whether a host loads the plugin for the whole user."""
    if host.name == "claude-code":
        with Draft().json(host.folder() / "settings.json") as settings:
            return object_at(settings, "enabledPlugins").get(PLUGIN) is True
    if host.name == "codex":
        with Draft().toml(host.folder() / "config.toml") as config:
            return bool(object_at(config, "plugins", PLUGIN).get("enabled"))
    return False


def obstacle(host: Host) -> str | None:
    """Why a host that loads the plugin does not run its hooks, if there is a reason."""
    if host.name != "codex":
        return None
    with Draft().toml(host.folder() / "config.toml") as config:
        if not any(key.startswith(f"{PLUGIN}:") for key in object_at(config, "hooks", "state")):
            return f"Codex skips the plugin's hooks until you trust them. {_TRUST}"
    hooks = [hook for hook in codex_hooks() if text_at(hook, "pluginId") == PLUGIN]
    if any(text_at(hook, "trustStatus") in ("untrusted", "modified") for hook in hooks):
        return f"Codex skips the plugin's hooks until you trust this version of them. {_TRUST}"
    if any(object_at(hook).get("enabled") is False for hook in hooks):
        return "One of the plugin's hooks is switched off. Start Codex and see /hooks."
    return None


def codex_hooks() -> list[object]:
    """The hooks as Codex lists them, since it alone can hash a plugin. Empty if it does not say."""
    requests = (
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": OUR_NAME, "version": ""}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.home())]}},
    )
    if (program := shutil.which("codex")) is None:
        return []
    pipe, command = subprocess.PIPE, [program, "app-server"]
    with (
        suppress(OSError, ValueError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as codex,
    ):
        assert codex.stdin and codex.stdout
        limit = threading.Timer(_CODEX_PATIENCE_S, codex.terminate)
        limit.daemon = True
        limit.start()
        codex.stdin.write("".join(f"{json.dumps(one)}\n" for one in requests).encode())
        codex.stdin.flush()  # It stays open, since Codex leaves at its end without answering.
        for answer in map(json.loads, codex.stdout):
            if answer.get("id") == 2:
                places = list_at(answer, "result", "data")
                return [hook for place in places for hook in list_at(place, "hooks")]
    return []


def remove(draft: Draft, host: Host) -> None:
    """Take the plugin and its marketplace out of a host's settings."""
    if host.name == "claude-code":
        with draft.json(host.folder() / "settings.json") as settings:
            entries.discard(settings, ("enabledPlugins", PLUGIN))
            entries.discard(settings, ("extraKnownMarketplaces", OUR_NAME))
        with draft.json(host.folder() / "plugins/installed_plugins.json") as installed:
            object_at(installed, "plugins").pop(PLUGIN, None)  # The object must stay, even empty.
        with draft.json(host.folder() / "plugins/known_marketplaces.json") as known:
            known.pop(OUR_NAME, None)
        with draft.json(claude_code.HOST.state_file()) as state:
            for usage in ("pluginUsage", "skillUsage"):
                for name in list(object_at(state, usage)):
                    if name.startswith((PLUGIN, f"{OUR_NAME}:")):
                        entries.discard(state, (usage, name))
    elif host.name == "codex":
        with draft.toml(host.folder() / "config.toml") as config:
            entries.discard(config, ("plugins", PLUGIN))
            entries.discard(config, ("marketplaces", OUR_NAME))
            for key in list(object_at(config, "hooks", "state")):
                if key.startswith(f"{PLUGIN}:"):
                    entries.discard(config, ("hooks", "state", key))


def folders(host: Host) -> list[Path]:
    """Where a host keeps its copies of the plugin and of the marketplace."""
    return [path for name in _FOLDERS if (path := host.folder() / name).is_dir()]
