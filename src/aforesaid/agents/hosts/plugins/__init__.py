"""The JavaScript for hosts that have plugins and no command hooks. It only passes events on."""

import json
from pathlib import Path

from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, Host
from aforesaid.agents.hosts.transcripts import tools


def source(host: Host) -> str:
    """A host's plugin as one module that needs nothing but Node.js."""
    shared, own = (Path(__file__).with_name(f"{name}.js") for name in ("shared", host.name))
    return (
        f"// Written by `aforesaid connect {host.name}`, which overwrites any change.\n"
        f"const HOOK_COMMAND = {json.dumps(host.hook_arguments())}\n"
        f"const TIMEOUT_MS = {HOST_TIMEOUT_S * 1000}\n"
        f"const TOOLS = {json.dumps(tools.TRACED)}\n\n"
        f"{shared.read_text('utf-8')}\n{own.read_text('utf-8')}"
    )
