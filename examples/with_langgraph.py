"""A LangGraph graph whose store is a vault. It needs the extra `langgraph`, and no model.

python examples/with_langgraph.py ann "My desk is on floor 2."
python examples/with_langgraph.py ann "Which floor is my desk on?"
"""

import sys
from typing import TypedDict
from uuid import uuid4

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

import aforesaid
from aforesaid.adapters.langgraph import VaultStore


class State(TypedDict):
    user: str
    text: str


def notebook(state: State, runtime: Runtime) -> dict[str, str]:
    """Look up a question, and write down anything else."""
    namespace = ("notes", state["user"])
    if not state["text"].endswith("?"):
        runtime.store.put(namespace, str(uuid4()), {"note": state["text"]})
        return {"text": "Noted."}
    found = runtime.store.search(namespace, query=state["text"], limit=1)
    return {"text": found[0].value["note"] if found else "I have no notes."}


user, prompt = sys.argv[1:]

with aforesaid.open() as vault:
    store = VaultStore(vault, user=lambda namespace: namespace[1])
    graph = StateGraph(State).add_node(notebook).add_edge(START, "notebook").compile(store=store)
    print(graph.invoke({"user": user, "text": prompt})["text"])
