"""Remarks on quotations that may be out of date: from another branch, or about a changed file."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from aforesaid.engine import inject
from aforesaid.store import memories, traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Recall
from aforesaid.values.trace import Step, Trace, file_key, paths_in

ROOM_TOKENS = 40
"""What a caller of `with_changes` should leave of its budget, so that a full block has room."""

_FILES = 3
_QUOTATION = re.compile(r"^\[(\w+)\] ", re.MULTILINE)
_UNSAFE = re.compile(r"[^\w ./;@+#-]")
_GREAT_CHANGE, _LEAST_BYTES = 1.5, 200
"""A file has changed much if it grew by half or lost a third, and by more than a few lines."""


def with_traces(
    tx: Transaction, scope: Scope, recall: Recall, branch: str | None, budget_tokens: int
) -> Recall:
    """Name the branch of work that was done on another, and note each hit's files."""
    if not recall.hits:
        return recall
    rows = memories.by_id(tx, scope, [hit.memory.id for hit in recall.hits])
    found = traces.of_messages(tx, [row.seq for row in rows])
    done = {row.memory.id: found[row.seq].trace for row in rows if row.seq in found}
    hits, remarks = [], {}
    for hit in recall.hits:
        trace = done.get(hit.memory.id, Trace())
        hits.append(replace(hit, files=_files(tx, scope, hit, trace)))
        if branch and trace.branch not in (None, branch):
            remarks[hit.memory.short_id] = f"on branch {trace.branch}"
    return _remarked(replace(recall, hits=hits), remarks, budget_tokens)


def with_changes(recall: Recall, root: str | os.PathLike[str], budget_tokens: int) -> Recall:
    """Say which quotations are about a file that is gone from a checkout, or has changed much."""
    remarks = {}
    for hit in recall.hits if os.path.isdir(root) else ():
        changes = (_change(root, path, size) for path, size in hit.files.items())
        remarks[hit.memory.short_id] = "; ".join(filter(None, changes))
    return _remarked(recall, remarks, budget_tokens)


def size_of(root: str | os.PathLike[str], path: str) -> int | None:
    """A file's size in bytes, or None if it is not there."""
    try:
        return os.path.getsize(os.path.join(root, path))
    except (OSError, ValueError):
        return None


def _change(root: str | os.PathLike[str], path: str, then: int | None) -> str:
    name, now = posixpath.basename(path), size_of(root, path)
    if now is None:
        return f"{name} has since been deleted or moved"
    less, more = sorted((now, now if then is None else then))
    is_great = more > max(less * _GREAT_CHANGE, less + _LEAST_BYTES)
    return f"{name} has changed much since" if is_great else ""


def _files(tx: Transaction, scope: Scope, hit: Hit, trace: Trace) -> dict[str, int | None]:
    """The files that a quotation names and some turn touched, or else its turn's one edit."""
    steps: list[Step] = []
    for name in paths_in(hit.excerpt)[:_FILES]:
        if not (touched := trace.touching(name)):
            latest = traces.with_keys(tx, scope, [file_key(name)], limit=1)
            # How large it was when this was said is not known.
            touched = [s._replace(size=None) for one in latest for s in one.trace.touching(name)]
        steps += touched
    if not steps and len(trace.edited) == 1:
        steps = trace.touching(trace.edited[0])
    return {s.target: s.size for s in steps if not s.target.startswith(("/", "~", ".."))}


def _remarked(recall: Recall, remarks: Mapping[str, str], budget_tokens: int) -> Recall:
    """Put each remark after its quotation's id, as far as the budget allows."""
    room = budget_tokens * inject.BYTES_PER_TOKEN - len(recall.text.encode())
    last = ""

    def remark_on(opening: re.Match[str]) -> str:
        nonlocal room, last
        previous, last = last, remarks.get(opening[1], "")
        added = "(likewise) " if last == previous else f"({_UNSAFE.sub('_', last)}) "
        if not last or len(added.encode()) > room:
            last = ""
            return opening[0]
        room -= len(added.encode())
        return opening[0] + added

    text = _QUOTATION.sub(remark_on, recall.text)
    return replace(recall, text=text, tokens=-(-len(text.encode()) // inject.BYTES_PER_TOKEN))
