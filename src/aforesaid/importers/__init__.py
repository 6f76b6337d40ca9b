"""Importing the history that people already have.

`files` finds bytes, `reading` picks one of `formats` to turn them into `items`, and `writer`
stores those. Each step streams, so memory follows the largest conversation and not the file.
"""

from aforesaid.importers.options import Options
from aforesaid.importers.run import Import, find_history
from aforesaid.importers.summary import Problem, Summary

__all__ = ["Import", "Options", "Problem", "Summary", "find_history"]
