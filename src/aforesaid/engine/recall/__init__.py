"""Find the memories that bear on a prompt."""

from aforesaid.engine.recall.pipeline import recall, search
from aforesaid.engine.recall.request import Request

__all__ = ["Request", "recall", "search"]
