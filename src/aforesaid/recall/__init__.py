"""Find the memories that bear on a prompt."""

from aforesaid.recall.pipeline import recall, search
from aforesaid.recall.request import Request

__all__ = ["Request", "recall", "search"]
