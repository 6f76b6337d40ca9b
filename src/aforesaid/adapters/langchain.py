"""LangChain: middleware for `create_agent`, and a retriever."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Unpack

from pydantic import ConfigDict, Field

from aforesaid.adapters.bridge import (
    AnyVault,
    Bridge,
    Options,
    ToolChoice,
    ToolResult,
    Turn,
    instructions_for,
    is_block,
    requests_in,
    synchronous,
)
from aforesaid.api.deadline import Attempt
from aforesaid.tools import Tool
from aforesaid.tools.entries import details
from aforesaid.values.extras import needs
from aforesaid.values.identity import random_id

with needs("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import StructuredTool, ToolException
    from langgraph.runtime import Runtime, get_runtime

__all__ = ["BLOCK_ID_PREFIX", "MemoryMiddleware", "MemoryRetriever"]

BLOCK_ID_PREFIX = "aforesaid-"
"""How the id of a message that holds a block starts, for an application that hides them."""
_SOURCE = "langchain"


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Recalls before an agent runs, and captures after. Functions get the run's `context`.

    A block is a human message after the request, and stays in the thread.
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
        self._bridge = Bridge(vault, _SOURCE, options)
        self._instructions = instructions_for(tools)
        self.tools = [self._tool(name, tool) for name, tool in self._bridge.tools(tools).items()]

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        recall = self._recall(state, runtime)
        return _update(recall.run()) if recall else None

    async def abefore_agent(
        self, state: AgentState[Any], runtime: Runtime[Any]
    ) -> dict[str, Any] | None:
        recall = self._recall(state, runtime)
        return _update(await recall.arun()) if recall else None

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        if capture := self._capture(state, runtime):
            capture.run()

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        if capture := self._capture(state, runtime):
            await capture.arun()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._instructed(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(self._instructed(request))

    def _recall(self, state: AgentState[Any], runtime: Runtime[Any]) -> Attempt[str] | None:
        messages = state["messages"]
        if messages and isinstance(messages[-1], HumanMessage) and not is_block(messages[-1].text):
            return self._bridge.recall(_turn(messages, runtime))
        return None

    def _capture(self, state: AgentState[Any], runtime: Runtime[Any]) -> Attempt[None] | None:
        if not (messages := state["messages"]):
            return None
        last = messages[-1]
        is_answer = isinstance(last, AIMessage) and not last.tool_calls
        answer = str(last.text) if is_answer else state.get("structured_response")
        return self._bridge.capture(_turn(messages, runtime), answer)

    def _instructed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """The instructions are the same on every call, so they spoil no cache."""
        if not self._instructions:
            return request
        system = request.system_message or SystemMessage("")
        if isinstance(system.content, str):
            content: str | list[Any] = f"{system.content}\n\n{self._instructions}".lstrip()
        else:
            content = [*system.content, {"type": "text", "text": self._instructions}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    def _tool(self, name: str, tool: type[Tool]) -> StructuredTool:
        def call(**arguments: Any) -> str:
            return _shown(self._bridge.call(tool, arguments, get_runtime().context).run())

        async def acall(**arguments: Any) -> str:
            return _shown(await self._bridge.call(tool, arguments, get_runtime().context).arun())

        return StructuredTool(
            name=name,
            description=tool.description(),
            args_schema=tool.input_schema(),
            func=call,
            coroutine=acall,
            handle_tool_error=True,
        )


class MemoryRetriever(BaseRetriever):
    """`vault.search` as a retriever. A failure is raised, so that it cannot pass for no match."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    vault: AnyVault
    user: str | None = None
    project: str | None = None
    k: int = 4
    filters: dict[str, Any] = Field(default_factory=dict)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        hits = synchronous(self.vault, _SOURCE).search(
            query, limit=self.k, user=self.user, project=self.project, **self.filters
        )
        return [
            Document(
                hit.excerpt, id=hit.memory.id, metadata={**details(hit.memory), "score": hit.score}
            )
            for hit in hits
        ]


def _turn(messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> Turn:
    """The last run of human messages. Without a checkpointer, the first message names a thread."""
    asked: list[HumanMessage] = []
    for message in reversed(messages):
        if isinstance(message, HumanMessage):
            asked.insert(0, message)
        elif asked:
            break
    thread = runtime.execution_info.thread_id if runtime.execution_info else None
    return Turn(
        requests=requests_in(str(message.text) for message in asked),
        context=runtime.context,
        session=str(thread) if thread else messages[0].id,
        id=asked[0].id if asked else None,
        visible=[str(m.text) for m in messages if isinstance(m, HumanMessage | AIMessage)],
    )


def _update(block: str) -> dict[str, Any] | None:
    return {"messages": [HumanMessage(block, id=BLOCK_ID_PREFIX + random_id())]} if block else None


def _shown(result: ToolResult) -> str:
    if result.is_error:
        raise ToolException(result.text)
    return result.text
