"""Other memory tools that a host runs, which would add their own text beside ours."""

import re
from collections.abc import Iterator

from aforesaid.agents.hosts.base import OUR_NAME, Host
from aforesaid.agents.hosts.editing.draft import Draft

_NAMES = re.compile(
    r"\b(basic-memory|claude-mem|cognee|deja(?:-vu)?|engram|episodic-memory|hindsight|honcho|letta"
    r"|mem0|memoryrouter|mempalace|memsearch|supermemory)(?![a-z])"
)
_SETTINGS = ("settings.json", "hooks.json", "config.toml", "opencode.json*", "openclaw.json")
_LOADED_FILES = ("extensions/*", "hooks/*.json", "plugins/*.[jt]s")
# MCP servers are left out, since they speak only when the model calls them.
_KEYS = ("hooks", "enabledPlugins", "plugins", "plugin", "packages")


def find(host: Host) -> list[str]:
    """The names of those that we know of, among a host's hooks and plugins."""
    folder = host.folder()
    texts = [path.name for pattern in _LOADED_FILES for path in folder.glob(pattern)]
    for path in (path for pattern in _SETTINGS for path in folder.glob(pattern)):
        is_toml = path.suffix == ".toml"
        with Draft().toml(path) if is_toml else Draft().json(path, lenient=True) as settings:
            texts += [text for key in _KEYS for text in _enabled_texts(settings.get(key))]
    theirs = "\n".join(text.lower() for text in texts if OUR_NAME not in text)
    return sorted(set(_NAMES.findall(theirs)))


def _enabled_texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _enabled_texts(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            is_off = item is False or (isinstance(item, dict) and item.get("enabled") is False)
            if not is_off and key not in ("state", "deny"):  # Those name what is off, too.
                yield from _enabled_texts([key, item])
