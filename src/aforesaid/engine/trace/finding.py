"""Search by what a turn did: a path that it touched, or an error that it met."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from aforesaid.engine.index import analyser
from aforesaid.engine.trace import errors, turns, wording
from aforesaid.store import traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.store.traces import Traced
from aforesaid.values.memory import Hit, Hits
from aforesaid.values.trace import file_key, normal_path, paths_in

_QUERY_CHARS, _LOOKUPS = 4000, 3
_EXCERPT_BYTES = 480


def merged(tx: Transaction, scope: Scope, query: str, hits: Hits, limit: int) -> Hits:
    """Search results with those turns among them. They take every other place."""
    query = query[:_QUERY_CHARS]
    done: dict[str, Hit] = {}
    for found, signal, remark in (
        *_failing(tx, scope, query, limit),
        *_touching(tx, scope, query, limit),
    ):
        turn = turns.starting_at(tx, scope, found)[0]
        memory = wording.masked(scope, turn.answer or turn.first.memory)
        lines = [wording.gist(memory.text, _EXCERPT_BYTES), f"[{remark}]"]
        done.setdefault(memory.id, wording.hit(scope, memory, signal, lines))
    # Among the words of a question, a path is one clue of several, and the best match leads.
    is_question = len(query.split()) > 1 and all("file" in hit.signals for hit in done.values())
    for hit in hits[: limit // 2] if is_question else ():
        done.pop(hit.memory.id, None)
    rest = [hit for hit in hits if hit.memory.id not in done]
    for at, hit in enumerate(done.values()):
        place = 2 * at + is_question
        beside = rest[min(place, len(rest) - 1)].score if rest else 0.0
        rest.insert(place, replace(hit, score=beside))
    hits[:] = rest[:limit]
    return hits


def _touching(
    tx: Transaction, scope: Scope, query: str, limit: int
) -> Iterator[tuple[Traced, str, str]]:
    for path in [normal_path(query)] if len(query.split()) == 1 else paths_in(query)[:_LOOKUPS]:
        found = traces.with_keys(tx, scope, [file_key(posixpath.basename(path))], limit=10 * limit)
        steps = [(one, step) for one in found for step in one.trace.touching(path)]
        for one, step in sorted(steps, key=lambda pair: pair[1].action != "edit")[:limit]:
            yield one, "file", f"{'edited' if step.action == 'edit' else 'read'} {step.target}"


def _failing(
    tx: Transaction, scope: Scope, query: str, limit: int
) -> Iterator[tuple[Traced, str, str]]:
    """The turns with a failure that has, in one line, all the words of a line of the query."""
    lines = [cause.terms for cause in errors.causes(query)] or [errors.line_words(query)]
    for wanted in lines[:_LOOKUPS]:
        if not wanted or (len(wanted) == 1 and query.islower()):  # One plain word is no error.
            continue
        keys = set(map(analyser.code, wanted))
        for one in traces.with_keys(tx, scope, keys, least=len(keys), limit=limit):
            said = [line for s in one.trace.steps for line in errors.fault_lines(s.error or "")]
            for line in [
                x for x in said if wanted <= errors.line_words(x).union(analyser.terms(x))
            ][:1]:
                yield one, "error", f"a command failed with: {line}"
