"""What a model may do to one user's memories, for MCP and for every agent framework.

A tool is the class of its arguments, and its docstring is what the model reads. No argument names
a vault, a user or a project: the application fixes those in a `Toolbox`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from aforesaid.tools.instructions import INSTRUCTIONS, READING_INSTRUCTIONS
from aforesaid.tools.reading import Fetch, GetProfile, ListMemories, Search
from aforesaid.tools.tool import Reach, Reply, Tool
from aforesaid.tools.work import Recap, Sessions, Why
from aforesaid.tools.writing import (
    AddMemory,
    DeleteMemory,
    RecordOutcome,
    ShareMemory,
    SupersedeMemory,
    UpdateMemory,
)
from aforesaid.values.errors import AccessDeniedError, InvalidInputError

__all__ = ["INSTRUCTIONS", "MCP_TOOLS", "READING_INSTRUCTIONS", "TOOLS", "Reply", "Tool", "Toolbox"]

TOOLS: Mapping[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        Search,
        Fetch,
        ListMemories,
        GetProfile,
        AddMemory,
        UpdateMemory,
        SupersedeMemory,
        RecordOutcome,
        DeleteMemory,
    )
}
MCP_TOOLS: Mapping[str, type[Tool]] = {
    **TOOLS,
    **{tool.name: tool for tool in (Why, Recap, Sessions, ShareMemory)},
}
"""With those for a person's own assistant, which an agent inside a product is not offered."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Toolbox(Reach):
    """The tools, bound to one user's memories. It costs nothing to make one for each call."""

    read_only: bool = False
    table: Mapping[str, type[Tool]] = field(default_factory=lambda: TOOLS)

    @property
    def tools(self) -> list[type[Tool]]:
        """The tools to offer."""
        return [tool for tool in self.table.values() if not (self.read_only and tool.writes)]

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Run a tool on a model's arguments. An `AforesaidError` is fit to show to the model.

        Args:
            name: The tool that the model called.
            arguments: What it passed, not yet checked.
        """
        if name not in self.table:
            offered = ", ".join(tool.name for tool in self.tools)
            raise InvalidInputError(f"There is no tool {name!r:.60}. Use one of: {offered}.")
        if self.read_only and self.table[name].writes:
            raise AccessDeniedError("This connection may only read memories. Nothing was changed.")
        return self.table[name].parse(arguments or {}).run(self)
