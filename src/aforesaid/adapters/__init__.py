"""Memory for agent frameworks. Each module needs the extra that is named after it."""

from aforesaid.adapters.bridge import Options
from aforesaid.tools import INSTRUCTIONS, READING_INSTRUCTIONS

__all__ = ["INSTRUCTIONS", "READING_INSTRUCTIONS", "Options"]
