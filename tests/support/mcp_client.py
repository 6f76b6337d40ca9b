"""The official MCP client, driven from synchronous tests."""

import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
import mcp
from anyio.from_thread import start_blocking_portal
from mcp.client.streamable_http import streamable_http_client

REVISIONS = {"2025-11-25": "legacy", "2026-07-28": "auto"}


class Session:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def attempt(self, name, **arguments):
        return self._portal.call(self.client.call_tool, name, arguments)

    def call(self, name, **arguments):
        """A tool's reply, which must come both structured and as one block of JSON."""
        result = self.attempt(name, **arguments)
        [block] = result.content
        assert not result.is_error, block.text
        assert json.loads(block.text) == result.structured_content
        return result.structured_content

    def texts(self, query):
        return sorted(one["text"] for one in self.call("search", query=query)["results"])


@contextmanager
def connected(target, revision="2026-07-28", *, key=None, auth=None):
    """A session with a URL or with `StdioServerParameters`."""

    @asynccontextmanager
    async def client():
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        async with httpx2.AsyncClient(
            headers=headers, auth=auth, timeout=120, trust_env=False
        ) as http:
            is_url = isinstance(target, str)
            transport = streamable_http_client(target, http_client=http) if is_url else target
            async with mcp.Client(transport, mode=REVISIONS[revision]) as opened:
                yield opened

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client()) as opened:
        assert opened.protocol_version == revision
        yield Session(portal, opened)


def use_every_tool(session, *, may_share=False):
    """Take a decision through its life, checking each step."""
    used = set()

    def call(name, **arguments):
        used.add(name)
        return session.call(name, **arguments)

    id = call("add_memory", text="Use the queu.", kind="decision", because="Locks contend.")["id"]
    call("update_memory", id=id, text="Use the queue.")
    call("record_outcome", id=id, text="Too slow.")
    [found] = call("search", query="why a queue?")["results"]
    opened = call("fetch", id=found["id"])
    assert (found["id"], found["title"], found["url"]) == (id, "Use the queue.", opened["url"])
    assert (opened["text"], opened["metadata"]["outcome"]) == ("Use the queue.", "Too slow.")
    new = call("supersede_memory", id=id, text="Write directly.")["id"]
    assert [one["id"] for one in call("list_memories", kind="decision")["results"]] == [new]
    if may_share:
        copy = call("share_memory", id=new)
        assert copy["shared"]
        assert call("fetch", id=copy["id"])["text"] == "Write directly."
        call("share_memory", id=new, undo=True)
        assert session.attempt("fetch", id=copy["id"]).is_error
    else:
        assert "may not" in session.attempt("share_memory", id=new).content[0].text
        used.add("share_memory")
    call("delete_memory", id=new)
    assert call("list_memories") == {"results": []}
    for found in (call("why", path="queue.py"), call("recap"), call("sessions")):
        assert found == {"results": []}
    assert call("get_profile") == {"results": []}
    assert used == {tool.name for tool in session.tools()}
