"""A LangChain agent that remembers each of its users.

It needs the extra `langchain`, `langchain-anthropic` and ANTHROPIC_API_KEY.

python examples/with_langchain.py ann "My desk is on floor 2."
python examples/with_langchain.py ann "Which floor is my desk on?"
"""

import sys

from langchain.agents import create_agent

import aforesaid
from aforesaid.adapters.langchain import MemoryMiddleware

user, prompt = sys.argv[1:]

with aforesaid.open() as vault:
    memory = MemoryMiddleware(vault, user=lambda context: context["user"], tools=True)
    agent = create_agent("anthropic:claude-sonnet-5-5", middleware=[memory])
    result = agent.invoke({"messages": [("user", prompt)]}, context={"user": user})
    print(result["messages"][-1].text)
