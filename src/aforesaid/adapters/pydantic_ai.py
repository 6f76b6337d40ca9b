"""Pydantic AI: memory as a capability."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from aforesaid.adapters.bridge import (
    AnyVault,
    Bridge,
    Options,
    ToolChoice,
    Turn,
    instructions_for,
    is_block,
    requests_in,
)
from aforesaid.tools import Tool
from aforesaid.values.extras import needs

with needs("pydantic-ai"):
    import pydantic_ai
    from pydantic_ai import AgentRunResult, DeferredToolRequests, FunctionToolset, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        TextContent,
        TextPart,
        UserPromptPart,
    )

__all__ = ["MemoryCapability"]


class MemoryCapability(AbstractCapability[Any]):
    """Recalls before a run, and captures after it. Functions get the run's `deps`.

    A block is one more part of the request, and stays in `all_messages()`.
    """

    def __init__(
        self, vault: AnyVault, *, tools: ToolChoice = False, **options: Unpack[Options]
    ) -> None:
        """Give an agent the memory of a vault.

        Args:
            vault: An open vault, from `aforesaid.open` or `open_async`.
            tools: Also give the agent memory tools: True for all, "read" for those that only read.
            **options: Whose memory it is, and its limits, as in `bridge.Options`.
        """
        self._bridge = Bridge(vault, "pydantic-ai", options)
        self._instructions = instructions_for(tools)
        self._tools = [self._tool(name, tool) for name, tool in self._bridge.tools(tools).items()]

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open vault cannot be written into an agent's spec."""

    def get_instructions(self) -> str | None:
        return self._instructions or None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return FunctionToolset(self._tools) if self._tools else None

    async def process_history(
        self, ctx: RunContext[Any], messages: list[ModelMessage]
    ) -> list[ModelMessage]:
        last = messages[-1]
        if not isinstance(last, ModelRequest) or last is not _last_asked(ctx, messages):
            return messages
        if any(map(is_block, _texts(last))):
            return messages
        block = await self._bridge.recall(_turn(ctx, messages)).arun()
        if not block:
            return messages
        return [*messages[:-1], replace(last, parts=[*last.parts, UserPromptPart(block)])]

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        if not isinstance(result.output, DeferredToolRequests):
            await self._bridge.capture(_turn(ctx, result.all_messages()), result.output).arun()
        return result

    def _tool(self, name: str, tool: type[Tool]) -> pydantic_ai.Tool[Any]:
        async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
            return (await self._bridge.call(tool, arguments, ctx.deps).arun()).text

        description, schema = tool.description(), tool.input_schema()
        return pydantic_ai.Tool.from_schema(call, name, description, schema, takes_ctx=True)


def _turn(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Turn:
    """The last request of a human's. A run that resumes after an approval has none of its own."""
    asked = _last_asked(ctx, messages)
    return Turn(
        requests=requests_in(_texts(asked)) if asked else [],
        context=ctx.deps,
        session=ctx.conversation_id,
        id=(asked.run_id if asked else None) or ctx.run_id,
        visible=[text for message in messages for text in _texts(message)],
    )


def _last_asked(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> ModelMessage | None:
    """A tool may add a user prompt too, but only after its own run has had a response."""
    asked, answered = None, set()
    for message in messages:
        if not isinstance(message, ModelRequest):
            answered.add(message.run_id)
        elif any(isinstance(part, UserPromptPart) for part in message.parts):
            asked = asked if (message.run_id or ctx.run_id) in answered else message
    return asked


def _texts(message: ModelMessage) -> list[str]:
    texts = []
    for part in message.parts:
        if isinstance(part, UserPromptPart | TextPart):
            items = [part.content] if isinstance(part.content, str) else part.content
            pieces = [item.content if isinstance(item, TextContent) else item for item in items]
            texts.append("\n\n".join(piece for piece in pieces if isinstance(piece, str)))
    return texts
