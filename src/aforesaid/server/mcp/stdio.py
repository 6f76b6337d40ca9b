"""MCP on standard input and output, for a host that starts us as its child."""

import threading
from collections.abc import Callable

import anyio
from mcp.server.stdio import stdio_server

from aforesaid.server.mcp.protocol import Context, create_server
from aforesaid.tools import Toolbox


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

    async def run() -> None:
        server = create_server(toolbox_of, read_only=read_only)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        for toolbox in opened:
            toolbox.vault.close()
