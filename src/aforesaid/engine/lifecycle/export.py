"""Writing a vault out, as JSON Lines to read back or as Markdown to read."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any, get_args

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle.records import Exported
from aforesaid.store import memories, partitions, properties, threads, traces, versions
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.store.threads import Tombstone
from aforesaid.values import checks
from aforesaid.values.memory import SHARED, Memory
from aforesaid.values.moments import from_micros, to_micros
from aforesaid.values.reports import ExportFormat
from aforesaid.values.trace import Trace

FORMAT_NAME, FORMAT_VERSION = "aforesaid", 1
_BATCH = 500
_MARKUP = re.compile(r"[\\`*_\[\]<>#|&]")


def of_user(core: Core, format: str, user: str | None, project: str | None) -> Iterator[str]:
    """One user's memories, or those of one of their projects."""
    with core.database.read() as tx:
        scope = core.scope(tx, user, project, exact=True, filters={"state": "any"})
    return _lines(core, format, [scope], whole=False)


def of_vault(core: Core, format: str) -> Iterator[str]:
    """Everybody's memories."""
    with core.database.read() as tx:
        now = to_micros(core.clock())
        scopes = [replace(core.whole_partition(tx, u), now=now) for u in partitions.users(tx)]
    return _lines(core, format, sorted(scopes, key=lambda scope: scope.user or ""), whole=True)


def _lines(core: Core, format: str, scopes: list[Scope], *, whole: bool) -> Iterator[str]:
    if checks.choice(format, "format", get_args(ExportFormat)) == "markdown":
        return _markdown(core, scopes)
    records = _records(core, scopes, whole=whole)
    return (_json(record) + "\n" for record in records)


def _json(record: dict[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False, default=datetime.isoformat)
    # JSON allows these raw, but many readers take them for the end of a line.
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)


def _records(core: Core, scopes: list[Scope], *, whole: bool) -> Iterator[dict[str, Any]]:
    yield {"type": "header", "format": FORMAT_NAME, "version": FORMAT_VERSION}
    with core.database.read() as tx:
        policy = properties.get(tx, "policy") if whole else None
        aliases = [(scope, partitions.aliases(tx, scope.partition)) for scope in scopes]
        tag = None if whole else core.user_tag(scopes[0].user)
        tombstones = threads.tombstones(tx, user_tag=tag)
    if policy:
        yield {"type": "policy", "policy": json.loads(policy)}
    for scope, names in aliases:
        for alias, project in names.items():
            if scope.projects is None or project in scope.projects:
                yield {
                    "type": "alias",
                    **holder_fields(scope.user),
                    "alias": alias,
                    "project": project,
                }
    count = 0
    for scope in scopes:
        for record in _walk(core, scope, memory_record):
            count += 1
            yield record
    users = {core.user_tag(scope.user): scope.user for scope in scopes}
    for stone in tombstones:
        yield tombstone_record(stone, users.get(stone.user_tag))
    yield {"type": "end", "memories": count}


def holder_fields(user: str | None) -> dict[str, Any]:
    """How a line says whose it is."""
    return {"user": None, "shared": True} if user == SHARED else {"user": user}


def tombstone_record(stone: Tombstone, user: str | None) -> dict[str, Any]:
    """A line of type "tombstone"."""
    return {
        "type": "tombstone",
        **holder_fields(user),
        "id": stone.id,
        "thread": f"{stone.thread:x}",
        "place": stone.place,
        "hint": stone.hint,
        "said_at": from_micros(stone.said_at),
    }


def exported(tx: Transaction, row: Stored) -> Exported:
    """A memory with all that belongs to it."""
    history = versions.history(tx, row.seq, row.memory) if row.memory.version > 1 else []
    traced = traces.by_seq(tx, [row.seq])
    return Exported(row, history, traced[0].trace if traced else Trace())


def memory_record(tx: Transaction, row: Stored) -> dict[str, Any]:
    """A line of type "memory"."""
    whole = exported(tx, row)
    done = {"branch": whole.trace.branch, "steps": [step.to_json() for step in whole.trace.steps]}
    return {
        "type": "memory",
        **{name: v for name, v in asdict(row.memory).items() if v or name != "shared"},
        "place": row.place,
        "ordinal": row.ordinal,
        "versions": [asdict(version) for version in whole.versions],
        **({"changed_at": row.changed_at} if row.changed_at else {}),
        **(done if whole.trace else {}),
    }


def _walk(core: Core, scope: Scope, shape: Callable[[Transaction, Stored], Any]) -> Iterator[Any]:
    """No transaction is held while the caller reads, so a slow one delays no erasure."""
    last = 0
    while True:
        with core.database.read() as tx:
            rows = memories.after(tx, scope, last, _BATCH)
            shaped = [shape(tx, row) for row in rows]
        if not rows:
            return
        core.record_read(core.entry("exported", scope.user, [row.memory.id for row in rows]))
        yield from shaped
        last = rows[-1].seq


def _markdown(core: Core, scopes: list[Scope]) -> Iterator[str]:
    yield "# Memories\n"
    heading = None
    for scope in scopes:
        for memory in _walk(core, scope, lambda _, row: row.memory):
            if heading != (heading := _heading(memory)):
                yield from ("\n", f"## {heading}\n")
            yield from (f"{line}\n" for line in _quotation(memory))


def _heading(memory: Memory) -> str:
    session = f"Session {memory.session}" if memory.session else "Outside any session"
    return _plain(
        " · ".join(
            filter(None, ("Shared" if memory.shared else memory.user, memory.project, session))
        )
    )


def _quotation(memory: Memory) -> Iterator[str]:
    who = memory.speaker or memory.role or f"{memory.kind} {memory.key or ''}".strip()
    state = f"superseded by {memory.superseded_by}" if memory.superseded_by else "retired"
    remarks = [f"{memory.said_at:%Y-%m-%d %H:%M %z}", f"`{memory.id}`"]
    remarks += ["pinned"] * memory.pinned + [state] * bool(memory.retired_at)
    yield from ("", f"**{_plain(who)}** · {' · '.join(remarks)}", "")
    reasons = (("Because", memory.because), ("Outcome", memory.outcome))
    text = "\n\n".join([memory.text, *(f"{name}: {words}" for name, words in reasons if words)])
    if re.search(r"[<\[]", text):  # HTML, links and images would come alive, outside a code block.
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        text = f"{fence}text\n{text}\n{fence}"
    yield from (f"> {line}".rstrip() for line in text.splitlines())


def _plain(label: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(label.split()))
