"""Why a record of a history or an export was left out."""

from enum import StrEnum


class Skip(StrEnum):
    """Why something was left out on purpose. The vault adds reasons of its own."""

    TOOL = "tool call or result"
    UNFINISHED = "narration or unfinished answer"
    MACHINE = "machine-written prompt"
    SUBAGENT = "subagent session"
    BOOKKEEPING = "not a message"
    EMPTY = "empty"
    EMPTY_CONVERSATION = "empty conversation"
    BRANCH = "abandoned branch"
    COPY = "a fork's copy of its parent"
    OPTED_OUT = "conversation marked do not remember"
    SENSITIVE = "marked sensitive"
    UNKNOWN_SENDER = "from an unknown sender"
    EXCLUDED_FOLDER = "excluded folder"
    HALF_WRITTEN = "half-written last line"
    UNKNOWN_FILE = "file of no known format"
    ATTACHMENT = "text file beside an export or history"
    BROKEN = "broken"
