"""The OpenAI Agents SDK: a runner that remembers, and function tools."""

import inspect
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, TypeAlias, Unpack

from aforesaid.adapters.bridge import AnyVault, Bridge, Options, Turn, requests_in
from aforesaid.api.deadline import Attempt
from aforesaid.tools import Tool
from aforesaid.values.extras import needs
from aforesaid.values.identity import derived_id, random_id

with needs("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        ItemHelpers,
        RunConfig,
        Runner,
        RunResult,
        RunResultStreaming,
        RunState,
        StreamEvent,
        TResponseInputItem,
    )
    from agents.tool_context import ToolContext

__all__ = ["MemoryRunner"]

_Items: TypeAlias = list[TResponseInputItem]
_Input: TypeAlias = str | _Items | RunState[Any]


class MemoryRunner:
    """Takes the place of `agents.Runner`, with the same arguments.

    A block goes in as a user message ahead of the request. So it stays in the session, in
    `to_input_list()` and in a history that the provider holds. Functions get the run's `context`.
    """

    def __init__(self, vault: AnyVault, **options: Unpack[Options]) -> None:
        """Give agents the memory of a vault.

        Args:
            vault: An open vault, from `aforesaid.open` or `open_async`.
            **options: Whose memory it is, and its limits, as in `bridge.Options`.
        """
        self._bridge = Bridge(vault, "openai-agents", options)

    async def run(self, starting_agent: Agent[Any], input: _Input, **arguments: Any) -> RunResult:
        """As `Runner.run`."""
        run = _Run(self._bridge, input, arguments)
        input = run.with_block(await run.recall().arun())
        result = await Runner.run(starting_agent, input, **run.arguments)
        if capture := run.capture(result):
            await capture.arun()
        return result

    def run_sync(self, starting_agent: Agent[Any], input: _Input, **arguments: Any) -> RunResult:
        """As `Runner.run_sync`."""
        run = _Run(self._bridge, input, arguments)
        result = Runner.run_sync(
            starting_agent, run.with_block(run.recall().run()), **run.arguments
        )
        if capture := run.capture(result):
            capture.run()
        return result

    async def run_streamed(
        self, starting_agent: Agent[Any], input: _Input, **arguments: Any
    ) -> RunResultStreaming:
        """As `Runner.run_streamed`, but awaited. The turn is captured when its events run out."""
        run = _Run(self._bridge, input, arguments)
        input = run.with_block(await run.recall().arun())
        result = Runner.run_streamed(starting_agent, input, **run.arguments)
        events = result.stream_events

        async def events_then_capture() -> AsyncIterator[StreamEvent]:
            async for event in events():
                yield event
            if capture := run.capture(result):
                await capture.arun()

        # The SDK's own end hook fires before output guardrails, and would store what they block.
        result.stream_events = events_then_capture  # type: ignore[method-assign]
        return result

    def tools(self, *, read_only: bool = False) -> list[FunctionTool]:
        """Tools for an agent to search and save with. `adapters.INSTRUCTIONS` tells it when.

        Args:
            read_only: Leave out the tools that write.
        """
        offered = self._bridge.tools("read" if read_only else True)
        return [self._function_tool(name, tool) for name, tool in offered.items()]

    def _function_tool(self, name: str, tool: type[Tool]) -> FunctionTool:
        async def invoke(call: ToolContext[Any], arguments: str) -> str:
            return (await self._bridge.call(tool, arguments, call.context).arun()).text

        schema = tool.input_schema()
        return FunctionTool(name, tool.description(), schema, invoke, strict_json_schema=False)


class _Run:
    """One run. With a session, recall waits for the SDK to load that session's history."""

    def __init__(self, bridge: Bridge, input: _Input, arguments: dict[str, Any]) -> None:
        self._bridge, self._input, self.arguments = bridge, input, dict(arguments)
        self._id = random_id()
        self._items = (
            [] if isinstance(input, RunState) else ItemHelpers.input_to_new_input_list(input)
        )
        config = arguments.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        self._merge = config.session_input_callback
        self._store = arguments.get("session")
        self._session = arguments.get("conversation_id") or config.group_id
        if self._store is not None:
            self._session = self._store.session_id
            self.arguments["run_config"] = replace(
                config, session_input_callback=self._with_history
            )

    def recall(self) -> Attempt[str]:
        items = self._items if self._store is None else []
        is_held = self.arguments.get("conversation_id") is not None
        return self._bridge.recall(self._turn(items, None if is_held else items))

    def with_block(self, block: str) -> _Input:
        return _inserted(self._items, block) if block else self._input

    def capture(self, result: RunResult | RunResultStreaming) -> Attempt[None] | None:
        if result.final_output is None or result.interruptions:
            return None
        items = self._items or ItemHelpers.input_to_new_input_list(result.input)
        turn = replace(self._turn(items, None), context=result.context_wrapper.context)
        if turn.session is None:
            # A history that the application carries along has no id, but its opening stays put.
            opening = requests_in(map(_text, result.to_input_list()))[:2]
            turn = replace(turn, session=derived_id(opening))
        return self._bridge.capture(turn, result.final_output)

    async def _with_history(self, history: _Items, new: _Items) -> _Items:
        merged = self._merge(history, new) if self._merge else history + new
        items = await merged if inspect.isawaitable(merged) else merged
        block = await self._bridge.recall(self._turn(self._items, items)).arun()
        return _inserted(items, block) if block else items

    def _turn(self, items: _Items, visible: _Items | None) -> Turn:
        trailing = [*takewhile(_is_prompt, reversed(items))][::-1]
        return Turn(
            requests=requests_in(_text(item) for item in trailing if item.get("role") == "user"),
            context=self.arguments.get("context"),
            session=self._session,
            id=self._id,
            visible=None if visible is None else [_text(item) for item in visible],
        )


def _inserted(items: _Items, block: str) -> _Items:
    """The request stays last, where guardrails look for it."""
    places = [at for at, item in enumerate(items) if item.get("role") == "user"]
    at = places[-1] if places else len(items)
    return [*items[:at], {"role": "user", "content": block}, *items[at:]]


def _is_prompt(item: TResponseInputItem) -> bool:
    return item.get("role") in ("user", "system", "developer")


def _text(item: Any) -> str:
    content = item.get("content") if item.get("role") in ("user", "assistant") else None
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content or () if part.get("text"))
