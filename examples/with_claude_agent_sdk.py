"""A Claude agent that remembers. It needs the extra `claude-agent-sdk` and ANTHROPIC_API_KEY.

python examples/with_claude_agent_sdk.py ann "My desk is on floor 2."
python examples/with_claude_agent_sdk.py ann "Which floor is my desk on?"
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

import aforesaid
from aforesaid.adapters.claude_agent_sdk import with_memory


async def main(user: str, prompt: str) -> None:
    with aforesaid.open() as vault:
        options = ClaudeAgentOptions(setting_sources=[], tools=[])
        options = with_memory(options, vault, user=user, tools=True)
        async for message in query(prompt=prompt, options=options):
            if isinstance(message, ResultMessage):
                print(message.result)


asyncio.run(main(*sys.argv[1:]))
