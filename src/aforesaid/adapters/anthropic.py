"""Anthropic's memory tool (`memory_20250818`), with its files in a vault."""

import asyncio
from typing import Any

from aforesaid.adapters.bridge import AnyVault, synchronous
from aforesaid.adapters.documents import ScopedDocuments
from aforesaid.adapters.memory_files import MemoryFiles
from aforesaid.home import failures
from aforesaid.values import checks
from aforesaid.values.errors import AforesaidError, StorageError, UnavailableError
from aforesaid.values.extras import needs

with needs("anthropic"):
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam

__all__ = ["AsyncMemoryTool", "MemoryTool"]

_SOURCE = "memory-tool"


class MemoryTool(BetaAbstractMemoryTool):
    """Pass it to `tool_runner`, or give a `tool_use` block's input to `call`.

    Overwriting keeps the earlier version, and the model's `delete` only retires a file.
    """

    def __init__(
        self,
        vault: AnyVault,
        *,
        user: str | None = None,
        project: str | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        """Keep the tool's files in a vault.

        Args:
            vault: An open vault, from `aforesaid.open` or `open_async`.
            user: The end user whose files these are. None is the vault's owner.
            project: The project that holds them.
            cache_control: Passed to the API with the tool's definition.
        """
        super().__init__(cache_control=cache_control)
        user, project = checks.label(user, "user"), checks.label(project, "project")
        self._files = MemoryFiles(
            ScopedDocuments(synchronous(vault, _SOURCE), _SOURCE, user, project)
        )

    def call(self, input: object) -> str:
        """Run a command. Whatever goes wrong is a `ToolError`, which the model gets to read.

        Args:
            input: The input of a `tool_use` block.
        """
        try:
            return self._files.run(input if isinstance(input, dict) else {})
        except (StorageError, UnavailableError) as error:
            failures.record(_SOURCE, error)
            raise ToolError("Memory is out of reach for now. Go on without it.") from error
        except AforesaidError as error:
            raise ToolError(str(error)) from error

    def execute(self, command: Any) -> str:
        """As `call`, for a command that the SDK has parsed."""
        return self.call(dict(command))

    view = create = str_replace = insert = delete = rename = execute

    def clear_all_memory(self) -> str:
        """Erase all the files for good. This is the application's call; no command reaches it."""
        self._files.erase_all()
        return "All memory cleared"


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemoryTool` for `AsyncAnthropic`, with the same arguments."""

    def __init__(
        self,
        vault: AnyVault,
        *,
        user: str | None = None,
        project: str | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = MemoryTool(vault, user=user, project=project)

    async def call(self, input: object) -> str:
        return await asyncio.to_thread(self._tool.call, input)

    async def execute(self, command: Any) -> str:
        return await self.call(dict(command))

    view = create = str_replace = insert = delete = rename = execute

    async def clear_all_memory(self) -> str:
        return await asyncio.to_thread(self._tool.clear_all_memory)
