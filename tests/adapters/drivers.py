"""Each framework behind one face: the real framework and its real client, on a mock provider."""

import asyncio

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from aforesaid.adapters import INSTRUCTIONS
from aforesaid.adapters.langchain import MemoryMiddleware
from aforesaid.adapters.openai_agents import MemoryRunner
from aforesaid.adapters.pydantic_ai import MemoryCapability

agents.set_tracing_disabled(True)
HOW = ["sync", "async", "streamed"]


class Driver:
    """One conversation. `ask` returns the final answer."""

    def __init__(self, url, vault, *, tools=False, **options):
        self.url, self.vault, self.tools, self.options = url, vault, tools, options
        self.history = []

    def ask(self, text, how="sync", context=None):
        if how == "sync":
            return self.sync(text, context)
        # A loop of its own, which leaves alone the one that `run_sync` keeps for this thread.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run((self.awaited if how == "async" else self.streamed)(text, context))


class OpenAIAgents(Driver):
    """The application carries the history along."""

    def call(self, method, text, context):
        runner = MemoryRunner(self.vault, **self.options)
        client = openai.AsyncOpenAI(base_url=f"{self.url}/v1", api_key="dummy", max_retries=0)
        agent = agents.Agent(
            name="Assistant",
            model=agents.OpenAIResponsesModel("mock", client),
            instructions=INSTRUCTIONS,
            tools=runner.tools(read_only=self.tools == "read") if self.tools else [],
        )
        return getattr(runner, method)(agent, **self.arguments(text), context=context)

    def arguments(self, text):
        return {"input": [*self.history, {"role": "user", "content": text}]}

    def sync(self, text, context):
        return self.ended(self.call("run_sync", text, context))

    async def awaited(self, text, context):
        return self.ended(await self.call("run", text, context))

    async def streamed(self, text, context):
        result = await self.call("run_streamed", text, context)
        assert [event async for event in result.stream_events()]
        return self.ended(result)

    def ended(self, result):
        self.history = result.to_input_list()
        return result.final_output


class OpenAIAgentsInSession(OpenAIAgents):
    session = None

    def arguments(self, text):
        self.session = self.session or agents.SQLiteSession(f"session-{id(self)}")
        return {"input": text, "session": self.session}


class LangChain(Driver):
    saver = None

    def call(self, method, text, context):
        self.saver = self.saver or InMemorySaver()
        model = ChatAnthropic(model="mock", base_url=self.url, api_key="dummy", max_retries=0)
        memory = MemoryMiddleware(self.vault, tools=self.tools, **self.options)
        agent = create_agent(
            model, system_prompt="Be brief.", middleware=[memory], checkpointer=self.saver
        )
        config = {"configurable": {"thread_id": id(self)}}
        mode = ["messages", "values"] if method == "stream" else "values"
        return getattr(agent, method)(
            {"messages": [("user", text)]}, config, context=context, stream_mode=mode
        )

    def sync(self, text, context):
        return self.call("invoke", text, context)["messages"][-1].text

    async def awaited(self, text, context):
        return (await self.call("ainvoke", text, context))["messages"][-1].text

    async def streamed(self, text, context):
        states = [state for mode, state in self.call("stream", text, context) if mode == "values"]
        return states[-1]["messages"][-1].text


class PydanticAI(Driver):
    def call(self, method, text, context):
        model = AnthropicModel(
            "mock", provider=AnthropicProvider(base_url=self.url, api_key="dummy")
        )
        memory = MemoryCapability(self.vault, tools=self.tools, **self.options)
        agent = pydantic_ai.Agent(model, capabilities=[memory])
        return getattr(agent, method)(text, message_history=self.history, deps=context)

    def sync(self, text, context):
        return self.ended(self.call("run_sync", text, context))

    async def awaited(self, text, context):
        return self.ended(await self.call("run", text, context))

    async def streamed(self, text, context):
        async with self.call("run_stream", text, context) as result:
            answer = await result.get_output()
        self.history = result.all_messages()
        return answer

    def ended(self, result):
        self.history = result.all_messages()
        return result.output


DRIVERS = [OpenAIAgents, OpenAIAgentsInSession, LangChain, PydanticAI]
