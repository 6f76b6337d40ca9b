"""The tools as an MCP server, whatever the transport."""

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from anyio import to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError

from aforesaid._version import __version__
from aforesaid.home import failures
from aforesaid.tools import INSTRUCTIONS, MCP_TOOLS, READING_INSTRUCTIONS, Tool, Toolbox
from aforesaid.values.errors import AforesaidError

Context: TypeAlias = ServerRequestContext[Any, Any]

log = logging.getLogger("aforesaid.server")


def create_server(
    toolbox_of: Callable[[Context], Toolbox],
    *,
    read_only: bool,
    explain: Callable[[AforesaidError], str] = str,
) -> Server[Any]:
    """A server whose calls each get their toolbox, and run, in a worker thread."""
    offered = [_described(tool) for tool in MCP_TOOLS.values() if not (read_only and tool.writes)]

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in MCP_TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name!r:.60}.")
        return await to_thread.run_sync(run, context, params)

    def run(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            toolbox = replace(toolbox_of(context), table=MCP_TOOLS)
            reply = toolbox.call(params.name, params.arguments)
        except AforesaidError as error:
            return _failure(explain(error))
        except Exception as error:  # noqa: BLE001 - its message may quote a memory
            log.error("The tool %s failed: %s", params.name, failures.describe(error))
            return _failure("The memory server failed. Its log says where.")
        text = types.TextContent(text=json.dumps(reply, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=reply)

    return Server(
        "aforesaid",
        title="Aforesaid",
        version=__version__,
        instructions=READING_INSTRUCTIONS if read_only else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_no_resources,
        on_list_resource_templates=_no_templates,
        on_list_prompts=_no_prompts,
    )


def _failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def _described(tool: type[Tool]) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description(),
        input_schema=tool.input_schema(),
        annotations=types.ToolAnnotations(
            title=tool.title,
            read_only_hint=not tool.writes,
            destructive_hint=tool.alters,
            idempotent_hint=True,
            open_world_hint=False,
        ),
    )


# Some hosts ask for these whatever a server declares, and show a refusal as a fault.


async def _no_resources(context: Context, params: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(resources=[])


async def _no_templates(context: Context, params: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _no_prompts(context: Context, params: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=[])
