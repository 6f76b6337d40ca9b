"""An OpenAI agent that remembers. It needs the extra `openai-agents` and OPENAI_API_KEY.

python examples/with_openai_agents.py ann "My desk is on floor 2."
python examples/with_openai_agents.py ann "Which floor is my desk on?"
"""

import sys

from agents import Agent

import aforesaid
from aforesaid.adapters import INSTRUCTIONS
from aforesaid.adapters.openai_agents import MemoryRunner

user, prompt = sys.argv[1:]

with aforesaid.open() as vault:
    runner = MemoryRunner(vault, user=user)
    agent = Agent(name="Assistant", instructions=INSTRUCTIONS, tools=[*runner.tools()])
    print(runner.run_sync(agent, prompt).final_output)
