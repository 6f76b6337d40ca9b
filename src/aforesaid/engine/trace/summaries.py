"""The trace for people: why a file is as it is, what was worked on, and what a session was."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from aforesaid.engine.trace import turns, wording
from aforesaid.engine.trace.turns import Turn
from aforesaid.store import memories, traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import thread_of
from aforesaid.values.reports import Session, Work
from aforesaid.values.trace import file_key, normal_path

_TITLE_BYTES, _RESULT_BYTES = 100, 320
_NEARBY = 16
"""How many messages are read to find a request that names its subject, past "yes" and "go on"."""
_MOST_TURNS, _MOST_MESSAGES = 2000, 10_000
"""The most that is read of a file's turns, and for a recap: a year of daily work."""
_REASON = re.compile(r"(?i)\b(?:because|so that|otherwise|root cause|to avoid|on purpose)\b")
_RESUME = {
    "claude-code": "claude --resume",
    "codex": "codex resume",
    "copilot": "copilot --resume",
    "cursor": "cursor-agent --resume",
    "gemini": "gemini --resume",
    "opencode": "opencode --session",
    "pi": "pi --session",
    "qwen": "qwen --resume",
}


def why(tx: Transaction, scope: Scope, path: str, limit: int) -> list[Work]:
    """The turns that edited a path, or failing that any path that ends so, newest first."""
    name = posixpath.basename(path := normal_path(path))
    touched = traces.with_keys(tx, scope, [file_key(name)], limit=_MOST_TURNS)
    edits = [one for one in touched if path in one.trace.edited] or [
        one for one in touched if any(s.action == "edit" for s in one.trace.touching(path))
    ]
    found = []
    for one in edits[:limit]:
        near = turns.between(tx, scope, one.thread, one.place - _NEARBY, one.place + _NEARBY)
        *earlier, turn = [turn for turn in near if (turn.first.place or 0) <= one.place]
        asked = next((each for each in (turn, *earlier[::-1]) if each.has_subject), turn)
        work = _work(scope, asked, [turn])
        parts = wording.sentences(wording.masked(scope, turn.answer).text) if turn.answer else []
        reasons = [part for part in parts if _REASON.search(part) or name in part]
        found.append(
            replace(work, result=wording.cut(" ".join(reasons), _RESULT_BYTES) or work.result)
        )
    return found


def recap(tx: Transaction, scope: Scope) -> list[Work]:
    """The pieces of work in scope, oldest first. Chores and small talk are left out."""
    rows = memories.page(tx, scope.narrowed(kind=["message"]), limit=_MOST_MESSAGES)
    pieces: list[list[Turn]] = []
    for turn in turns.grouped(tx, sorted(rows, key=lambda row: (row.thread, row.place))):
        if turn.is_chore:
            continue
        if pieces and _continues(pieces[-1], turn):
            pieces[-1].append(turn)
        else:
            pieces.append([turn])
    done = [_work(scope, next((t for t in p if t.has_subject), p[0]), p) for p in pieces]
    return sorted(done, key=lambda work: work.said_at)


def described(
    tx: Transaction, scope: Scope, sessions: Sequence[Session]
) -> tuple[list[Session], list[str]]:
    """Sessions with their titles, branches and commands to resume them, and the ids quoted."""
    threads = [thread_of(scope.user, session.id) for session in sessions]
    branches, found, ids = traces.branches(tx, threads), [], []
    for thread, session in zip(threads, sessions, strict=True):
        opening = turns.between(tx, replace(scope, filters={}), thread, 0, _NEARBY)
        telling = (turn for turn in opening if turn.is_work or turn.is_specific)
        first = next((turn for turn in chain(telling, opening) if turn.has_subject), None)
        title = _title(scope, first) if first else wording.cut(session.opening, _TITLE_BYTES)
        ids += [turn.first.memory.id for turn in (*opening[:1], first) if turn]
        program = _RESUME.get(session.source or "")
        resume = program and f"{program} {shlex.quote(session.id)}"
        found.append(replace(session, title=title, branch=branches.get(thread), resume=resume))
    return found, list(dict.fromkeys(ids))


def _continues(piece: Sequence[Turn], turn: Turn) -> bool:
    """Whether a turn goes on with a piece of work, and does not ask for edits to other files."""
    before, now = piece[-1].first, turn.first
    files, more = set(turns.edited(piece)), turn.trace.edited
    is_new = files and more and files.isdisjoint(more) and turn.is_specific
    return not is_new and (before.thread, before.memory.project, before.memory.said_at.date()) == (
        now.thread,
        now.memory.project,
        now.memory.said_at.date(),
    )


def _work(scope: Scope, asked: Turn, piece: Sequence[Turn]) -> Work:
    last = max(piece[::-1], key=lambda turn: (turn.is_report, turn.is_work, bool(turn.answer)))
    memory = wording.masked(scope, last.answer or last.first.memory)
    return Work(
        id=memory.id,
        said_at=piece[0].first.memory.said_at,
        project=memory.project,
        session=memory.session,
        source=memory.source,
        branch=last.trace.branch,
        request=_title(scope, asked),
        result=wording.gist(memory.text, _RESULT_BYTES) if last.answer else "",
        files=turns.edited(piece),
    )


def _title(scope: Scope, turn: Turn) -> str:
    said = turn.request or turn.answer or turn.first.memory
    return wording.title(wording.masked(scope, said).text, _TITLE_BYTES)
