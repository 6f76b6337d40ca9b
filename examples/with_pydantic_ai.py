"""A Pydantic AI agent that remembers each of its users.

It needs the extra `pydantic-ai`, `anthropic` and ANTHROPIC_API_KEY.

python examples/with_pydantic_ai.py ann "My desk is on floor 2."
python examples/with_pydantic_ai.py ann "Which floor is my desk on?"
"""

import sys

from pydantic_ai import Agent

import aforesaid
from aforesaid.adapters.pydantic_ai import MemoryCapability

user, prompt = sys.argv[1:]

with aforesaid.open() as vault:
    memory = MemoryCapability(vault, user=lambda deps: deps, tools=True)
    agent = Agent("anthropic:claude-sonnet-5-5", deps_type=str, capabilities=[memory])
    print(agent.run_sync(prompt, deps=user).output)
