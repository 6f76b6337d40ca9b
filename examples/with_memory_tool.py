"""Claude's own memory tool, on a vault. It needs the extra `anthropic` and ANTHROPIC_API_KEY.

python examples/with_memory_tool.py ann "Remember that my desk is on floor 2."
python examples/with_memory_tool.py ann "Which floor is my desk on?"
"""

import sys

from anthropic import Anthropic

import aforesaid
from aforesaid.adapters.anthropic import MemoryTool

user, prompt = sys.argv[1:]

with aforesaid.open() as vault:
    runner = Anthropic().beta.messages.tool_runner(
        model="claude-sonnet-5-5",
        max_tokens=2000,
        tools=[MemoryTool(vault, user=user)],
        messages=[{"role": "user", "content": prompt}],
    )
    print(*(block.text for block in runner.until_done().content if block.type == "text"))
