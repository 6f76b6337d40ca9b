"""MCP on standard input and output, for a host that starts us as its child."""

import threading
from collections.abc import Callable
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCNotification, JSONRPCRequest

from aforesaid.server.mcp.protocol import Context, create_server
from aforesaid.tools import Toolbox

_PARTING_S = 120  # As long as a call to a remote vault may take.


def serve(open_toolbox: Callable[[], Toolbox], *, read_only: bool) -> None:
    """Serve until the input ends.

    The vault is opened by the first call that needs it. So the host's start never waits for it,
    and a failure reaches the model as an error that a later call can recover from.
    """
    opened: list[Toolbox] = []
    lock = threading.Lock()

    def toolbox_of(context: Context) -> Toolbox:
        with lock:
            if not opened:
                opened.append(open_toolbox())
        return opened[0]

    try:
        anyio.run(_run, create_server(toolbox_of, read_only=read_only))
    finally:
        for toolbox in opened:
            toolbox.vault.close()


async def _run(server: Server[Any]) -> None:
    """The SDK drops unanswered requests when the input ends, so it hears of that end late."""
    to_server, server_input = anyio.create_memory_object_stream[SessionMessage | Exception]()
    server_output, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[object] = set()

    async def relay_input() -> None:
        async with to_server:
            async for item in incoming:
                match getattr(item, "message", None):
                    case JSONRPCRequest(id=id):
                        unanswered.add(id)
                    case JSONRPCNotification(
                        method="notifications/cancelled", params={"requestId": int(id) | str(id)}
                    ):
                        unanswered.discard(id)
                await to_server.send(item)
            with anyio.move_on_after(_PARTING_S):
                while unanswered:
                    await anyio.sleep(0.02)

    async def relay_output() -> None:
        async with outgoing, from_server:
            async for item in from_server:
                await outgoing.send(item)
                unanswered.discard(getattr(item.message, "id", None))

    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:
        tasks.start_soon(relay_input)
        tasks.start_soon(relay_output)
        await server.run(server_input, server_output, server.create_initialization_options())
