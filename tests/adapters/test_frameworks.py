"""What is particular to one framework."""

import asyncio
import os

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from pydantic import BaseModel
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from aforesaid.adapters.claude_agent_sdk import with_memory
from aforesaid.adapters.langchain import BLOCK_ID_PREFIX, MemoryMiddleware, MemoryRetriever
from aforesaid.adapters.openai_agents import MemoryRunner
from aforesaid.adapters.pydantic_ai import MemoryCapability
from tests.support.provider import Provider, Say

FACT, QUESTION = "My desk is on floor 2.", "Which floor is my desk on?"

agents.set_tracing_disabled(True)


class Desk(BaseModel):
    floor: int


@pytest.fixture(autouse=True)
def note(vault, user):
    return vault.remember(FACT, user=user)


def test_an_answer_that_a_guardrail_blocks_is_not_captured(vault, user, said):
    @agents.output_guardrail
    def never(context, agent, output):
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    async def stream():
        model = ScriptedModel([[assistant_message("Unfit.")]])
        agent = agents.Agent(name="A", model=model, output_guardrails=[never])
        result = await MemoryRunner(vault, user=user).run_streamed(agent, QUESTION)
        return [event async for event in result.stream_events()]

    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        asyncio.run(stream())
    assert said() == []


def test_an_openai_run_that_waits_for_approval_is_captured_when_it_ends(vault, user, said):
    @agents.function_tool(needs_approval=True)
    def look() -> str:
        return "Tool noise."

    steps = [[function_call("look", {}, call_id="c1")], [assistant_message('{"floor": 2}')]]
    agent = agents.Agent(name="A", model=ScriptedModel(steps), tools=[look], output_type=Desk)
    runner = MemoryRunner(vault, user=lambda context: context["user"])
    paused = asyncio.run(runner.run(agent, QUESTION, context={"user": user}))
    assert said() == []
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    asyncio.run(runner.run(agent, state))
    assert said() == [QUESTION, '{"floor":2}']
    assert str(agent.model.calls[-1].input).count(FACT) == 1


def test_what_an_applications_own_session_callback_trims_is_recalled_again(vault, user):
    model = ScriptedModel([[assistant_message("Floor 2.")], [assistant_message("Floor 2.")]])
    config = {"session_input_callback": lambda history, new: new}
    session, runner = agents.SQLiteSession("s1"), MemoryRunner(vault, user=user)
    for _ in range(2):
        agent = agents.Agent(name="A", model=model)
        asyncio.run(runner.run(agent, QUESTION, session=session, run_config=config))
    block, request = model.calls[-1].input
    assert (FACT in block["content"], request["content"]) == (True, QUESTION)
    assert vault.count(user=user, session="s1") == 4


def test_a_langchain_thread_without_a_checkpointer_is_one_session(vault, user, said):
    model = GenericFakeChatModel(messages=iter(["Floor 2.", "You are welcome."]))
    agent = create_agent(model, middleware=[MemoryMiddleware(vault, user=user)])
    messages = agent.invoke({"messages": [("user", QUESTION)]})["messages"]
    messages = agent.invoke({"messages": [*messages, ("user", "thanks")]})["messages"]
    assert [m.text for m in messages if not m.id.startswith(BLOCK_ID_PREFIX)] == said()
    assert (len(messages), len(vault.sessions(user=user, kind="message"))) == (5, 1)


def test_the_retriever_finds_one_users_memories(vault, user, note):
    vault.remember("Invoices are rounded half-even.", user=user)
    retriever = MemoryRetriever(vault=vault, user=user, k=1)
    (found,) = retriever.invoke(QUESTION)
    assert (found.page_content, found.id, found.metadata["kind"]) == (FACT, note.id, "fact")
    assert asyncio.run(retriever.ainvoke(QUESTION))[0].id == note.id
    assert MemoryRetriever(vault=vault, user=f"{user}-other").invoke(QUESTION) == []
    assert MemoryRetriever(vault=vault, user=user, filters={"kind": "lesson"}).invoke("desk") == []
    with pytest.raises(ValueError, match="user_id"):
        MemoryRetriever(vault=vault, user_id=user)


def pydantic_agent(vault, user, *parts, **options):
    script = iter(parts)
    model = FunctionModel(lambda messages, info: ModelResponse([next(script)]))
    return pydantic_ai.Agent(model, capabilities=[MemoryCapability(vault, user=user)], **options)


def test_structured_output_is_captured_and_a_tools_own_prompt_is_not(vault, user, said):
    def look():
        return pydantic_ai.ToolReturn("Seen.", content="A picture of my desk's floor.")

    answer = ToolCallPart("final_result", {"floor": 2})
    parts = ToolCallPart("look"), answer, answer
    agent = pydantic_agent(vault, user, *parts, tools=[look], output_type=Desk)
    first = asyncio.run(agent.run(QUESTION))
    asyncio.run(agent.run(["And now?"], message_history=first.all_messages()))
    assert said() == [QUESTION, '{"floor":2}', "And now?", '{"floor":2}']


def test_a_pydantic_run_that_waits_for_approval_is_captured_when_it_ends(vault, user, said):
    look = pydantic_ai.Tool(lambda: "Tool noise.", name="look", requires_approval=True)
    parts = ToolCallPart("look", tool_call_id="c1"), TextPart("Floor 2.")
    output = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_agent(vault, user, *parts, tools=[look], output_type=output)
    history = asyncio.run(agent.run(QUESTION)).all_messages()
    assert said() == []
    approved = pydantic_ai.DeferredToolResults(approvals={"c1": True})
    asyncio.run(agent.run(message_history=history, deferred_tool_results=approved))
    assert said() == [QUESTION, "Floor 2."]


def test_a_claude_agent_gets_a_block_once_uses_the_tools_and_keeps_its_own_hooks(
    vault, user, said, tmp_path, monkeypatch
):
    prompts, own_prompts = [QUESTION, "Is my desk really on that floor?"], []

    async def own_hook(event, tool_use_id, context):
        own_prompts.append(event["prompt"])
        return {}

    async def converse(options):
        async with ClaudeSDKClient(options) as client:
            for prompt in prompts:
                await client.query(prompt)
                assert [message async for message in client.receive_response()]

    for name in list(os.environ):  # The SDK hands our environment on to Claude Code.
        if not name.startswith(("AFORESAID_", "HF_", "PYTEST_")) and name != "PATH":
            monkeypatch.delenv(name)
    with Provider() as provider:
        save = {"tool": "mcp__aforesaid__add_memory", "arguments": {"text": "Ann likes tea."}}
        provider.script += [Say("Saving.", call=True, **save), Say("Floor 2."), Say("Yes.")]
        options = ClaudeAgentOptions(
            setting_sources=[],
            tools=[],
            cwd=tmp_path,
            hooks={"UserPromptSubmit": [HookMatcher(hooks=[own_hook])]},
            env={
                "HOME": str(tmp_path),
                "ANTHROPIC_BASE_URL": provider.url,
                "ANTHROPIC_API_KEY": "dummy",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
        )
        asyncio.run(converse(with_memory(options, vault, user=user, tools=True)))
    assert provider.last.content.count(FACT.encode()) == 1
    assert b"persistent memory" in provider.last.content
    assert said() == [prompts[0], "Floor 2.", prompts[1], "Yes."]
    assert vault.list(user=user, kind="fact")[0].text == "Ann likes tea."
    assert (own_prompts, len(options.hooks)) == (prompts, 1)


def test_a_claude_agent_is_told_how_an_error_was_fixed_before(vault, user, tmp_path):
    hooks = with_memory(ClaudeAgentOptions(), vault, user=user).hooks
    error = "Exit code 1\nLedgerSchemaError: column settled_at is missing from table payouts"

    def fire(name, session, command="", **fields):
        event = {"hook_event_name": name, "session_id": session, "prompt_id": "p", "cwd": "/shop"}
        event |= {"tool_name": "Bash", "tool_input": {"command": command}, **fields}
        return asyncio.run(hooks[name][0].hooks[0](event, None, {}))

    fire("UserPromptSubmit", "s1", prompt="Get the payouts report going.")
    assert fire("PostToolUseFailure", "s1", "make report", error=error) == {}
    assert fire("PostToolUse", "s1", "make migrate-ledger") == {}
    fire("PostToolUse", "s1", "make report")
    fire("Stop", "s1", last_assistant_message="The report runs.")
    output = fire("PostToolUseFailure", "s2", "make audit", error=error)["hookSpecificOutput"]
    assert output.keys() == {"hookEventName", "additionalContext"}
    assert "make migrate-ledger" in output["additionalContext"]


def test_a_claude_agent_is_given_a_block_again_after_compaction(vault, user):
    hooks = with_memory(ClaudeAgentOptions(), vault, user=user).hooks

    def fire(name, number):
        event = {"session_id": "s1", "prompt_id": f"p{number}", "prompt": QUESTION}
        return str(asyncio.run(hooks[name][0].hooks[0](event, None, {})))

    events = ["UserPromptSubmit", "UserPromptSubmit", "PreCompact", "UserPromptSubmit"]
    assert [FACT in fire(name, n) for n, name in enumerate(events)] == [True, False, False, True]
