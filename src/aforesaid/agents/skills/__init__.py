"""The commands that a person can give inside an agent, as skills that run our command line.

The plugin offers these folders as they are. `connect` copies them under names that start with ours.
"""

import shlex
from pathlib import Path

from aforesaid.agents.hosts.base import OUR_NAME, Host, our_command
from aforesaid.agents.hosts.editing.draft import Draft

FILE = "SKILL.md"

_USUAL_COMMAND = "~/.local/bin/aforesaid"


def add(draft: Draft, host: Host) -> None:
    """Give a host our skills, and take away any that an earlier release had."""
    remove(draft, host)
    for source in sorted(Path(__file__).parent.glob(f"*/{FILE}")) if host.has_skills else ():
        name = source.parent.name
        text = source.read_text("utf-8").replace(f"name: {name}", f"name: {OUR_NAME}-{name}", 1)
        text = text.replace(_USUAL_COMMAND, shlex.join(our_command()))
        draft.own(host.folder() / f"skills/{OUR_NAME}-{name}/{FILE}", text)


def remove(draft: Draft, host: Host) -> None:
    """Undo `add`. A skill of the user's own stays, even if its name starts with ours."""
    for path in sorted(host.folder().glob(f"skills/{OUR_NAME}-*/{FILE}")):
        if b"-m aforesaid`" in path.read_bytes():
            draft.own(path, None)
