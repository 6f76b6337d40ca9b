"""The Claude Agent SDK: hooks, and tools that run in the application's process."""

from dataclasses import replace
from typing import Any, Unpack

from aforesaid.adapters.bridge import AnyVault, Bridge, Options, ToolChoice, Turn, instructions_for
from aforesaid.agents.hosts import claude_code
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import branch_of
from aforesaid.tools import Tool
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.extras import needs

with needs("claude-agent-sdk"):
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SdkMcpTool, create_sdk_mcp_server
    from claude_agent_sdk.types import HookCallback, HookEvent, HookJSONOutput

__all__ = ["with_memory"]

_SERVER = "aforesaid"
_MAX_BUDGET_TOKENS = 2400  # Claude Code moves a hook's text into a file at 10,000 bytes.


def with_memory(
    agent_options: ClaudeAgentOptions,
    vault: AnyVault,
    *,
    tools: ToolChoice = False,
    **options: Unpack[Options],
) -> ClaudeAgentOptions:
    """A copy of an agent's options, with our hooks and tools beside its own.

    The SDK has no context for a run, so `user`, `project` and `session` are plain text here.

    Args:
        agent_options: The agent's own options, which are left as they are.
        vault: An open vault, from `aforesaid.open` or `open_async`.
        tools: Also give the agent memory tools: True for all, "read" for those that only read.
        **options: Whose memory it is, and its limits, as in `bridge.Options`.
    """
    if any(callable(value) for value in options.values()):
        raise InvalidInputError("Pass the user as text, and make options for each user.")
    bridge = Bridge(vault, "claude-agent-sdk", options)
    budget = bridge.settings.budget_tokens if bridge.budget_tokens is None else bridge.budget_tokens
    if budget > _MAX_BUDGET_TOKENS:
        bridge.budget_tokens = _MAX_BUDGET_TOKENS
    hooks = dict(agent_options.hooks or {})
    for event, callback in _Hooks(bridge).by_event().items():
        matcher = HookMatcher(hooks=[callback], timeout=bridge.timeout_s + 5)
        hooks[event] = [*hooks.get(event, ()), matcher]
    agent_options = replace(agent_options, hooks=hooks)
    offered = [_tool(bridge, name, tool) for name, tool in bridge.tools(tools).items()]
    return (
        _with_tools(agent_options, offered, instructions_for(tools)) if offered else agent_options
    )


class _Hooks:
    """The request is stored as it is submitted, since an interrupted turn never stops."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge

    def by_event(self) -> dict[HookEvent, HookCallback]:
        return {
            "UserPromptSubmit": self._submit,
            "PostToolUse": self._after_tool,
            "PostToolUseFailure": self._after_tool,
            "Stop": self._stop,
            "PreCompact": self._compact,
        }

    async def _submit(self, event: Any, *_: object) -> HookJSONOutput:
        turn = _turn(event, [event["prompt"]])
        block = await self._bridge.recall(turn).arun()
        await self._bridge.capture(turn, None).arun()
        return _adding("UserPromptSubmit", block)

    async def _after_tool(self, event: Any, *_: object) -> HookJSONOutput:
        if not (heard := claude_code.HOST.read(Fields(event))) or not heard.turn.steps:
            return {}
        branch = branch_of(heard.turn.folder) or None
        block = await self._bridge.step(_turn(event, []), heard.turn.steps[0], branch).arun()
        return _adding(heard.name, block)

    async def _stop(self, event: Any, *_: object) -> HookJSONOutput:
        await self._bridge.capture(_turn(event, []), event.get("last_assistant_message")).arun()
        return {}

    async def _compact(self, event: Any, *_: object) -> HookJSONOutput:
        await self._bridge.mark_compacted(None, event["session_id"]).arun()
        return {}


def _adding(event_name: str, block: str) -> HookJSONOutput:
    output: Any = {"hookEventName": event_name, "additionalContext": block}
    return {"hookSpecificOutput": output} if block else {}


def _turn(event: dict[str, Any], requests: list[str]) -> Turn:
    return Turn(requests=requests, session=event.get("session_id"), id=event.get("prompt_id"))


def _tool(bridge: Bridge, name: str, tool: type[Tool]) -> SdkMcpTool[Any]:
    async def call(arguments: dict[str, Any]) -> dict[str, Any]:
        result = await bridge.call(tool, arguments, None).arun()
        return {"content": [{"type": "text", "text": result.text}], "is_error": result.is_error}

    return SdkMcpTool(name, tool.description(), tool.input_schema(), call)


def _with_tools(
    options: ClaudeAgentOptions, tools: list[SdkMcpTool[Any]], instructions: str
) -> ClaudeAgentOptions:
    if not isinstance(options.mcp_servers, dict):
        raise InvalidInputError("To add memory tools, give mcp_servers as a dict and not a file.")
    prompt: Any = options.system_prompt
    if prompt is None or isinstance(prompt, str):
        prompt = f"{prompt or ''}\n\n{instructions}".lstrip()
    elif isinstance(prompt, dict) and prompt.get("type") == "preset":
        prompt = prompt | {"append": f"{prompt.get('append', '')}\n\n{instructions}".lstrip()}
    return replace(
        options,
        system_prompt=prompt,
        mcp_servers=options.mcp_servers | {_SERVER: create_sdk_mcp_server(_SERVER, tools=tools)},
        allowed_tools=[*options.allowed_tools, *(f"mcp__{_SERVER}__{tool.name}" for tool in tools)],
    )
