"""What ranking and the gate see for each prompt of a haystack, as arrays to fit weights on."""

import os
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np

from aforesaid.embed import Embedding
from aforesaid.engine.recall import gate, pipeline, weights
from aforesaid.engine.recall.candidates import gather
from aforesaid.engine.recall.meaning import Meaning
from aforesaid.engine.recall.query import understand
from aforesaid.engine.recall.rank import rank
from aforesaid.engine.recall.reading import read_aside
from aforesaid.engine.recall.relations import in_order
from aforesaid.values import moments
from benchmarks.quality import data

RANKED = 200
OTHER, PADDING = -1, -2
BY_RULE = {"identifier", "said_then", "foreign"}
"""Not fitted, as the sets have too few exact identifiers and days, and are all in English."""


class Example(NamedTuple):
    """One prompt. An unrelated one wants no target."""

    source: str
    fold: int
    prompt: str
    wanted: int
    signals: np.ndarray
    """A row for each of the best candidates."""
    targets: np.ndarray
    """Which target each of them is, or OTHER, or PADDING."""
    evidence: dict[str, float]
    """What the gate weighs; empty if it decides without weighing."""


@contextmanager
def in_mode(mode):
    """Recall from vaults that were embedded by the default model, with less of its evidence."""

    def without_tokens(embedding, *rest):
        return Meaning(Embedding(embedding.vector), *rest)

    with ExitStack() as stack:
        if mode == "vectors":
            stack.enter_context(
                mock.patch("aforesaid.engine.recall.meaning.Meaning", without_tokens)
            )
        if mode == "keywords":
            stack.enter_context(mock.patch.dict(os.environ, AFORESAID_EMBEDDING="off"))
        yield


def examples_of(source, fold, haystack, folder, unrelated=()):
    """The haystack's questions, and then the unrelated prompts."""
    asked = [(q["text"], q["time"], targets) for q, targets in data.questions(haystack)]
    asked += [(prompt, haystack["questions"][0]["time"], []) for prompt in unrelated]
    with data.vault_of(haystack, folder) as vault:
        for prompt, time, targets in asked:
            query = understand(prompt, now=data.moment(time) or moments.now())
            if not query.is_chatter:
                yield Example(
                    source, fold, prompt, len(targets), *_look(vault._core, query, targets)
                )


def _look(core, query, targets):
    with core.database.read() as tx:
        scope = core.scope(tx, None)
    reading, _ = read_aside(core, scope, query)
    with core.database.read() as tx:
        pool = gather(tx, scope, query, reading)
        ranked = in_order(pool, rank(pool))[:RANKED]
        found = pipeline._memories(tx, scope, ranked) if targets else {}
    names = list(weights.RANKING["tokens"])
    signals = np.zeros((RANKED, len(names)), np.float32)
    which = np.full(RANKED, PADDING)
    if found:
        rows, number = [entry.row for entry in ranked], {}
        for name, column in ranked[0].columns.items():
            if name not in BY_RULE:
                signals[: len(rows), names.index(name)] = np.array(column)[rows]
        for position, target in enumerate(targets):
            number |= {text.strip(): position for text in target}
        which[: len(rows)] = [number.get(found[r.passage.seq].text.strip(), OTHER) for r in ranked]
    best = ranked[: gate.WEIGHED]
    evidence = gate.evidence_of(pool, best) if best and not gate.decisive(pool, best) else {}
    return signals, which, {name: evidence[name] for name in evidence.keys() - BY_RULE}
