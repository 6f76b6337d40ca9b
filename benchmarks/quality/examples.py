"""What recall sees for each prompt of a labelled set, to fit weights on."""

import os
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np

from aforesaid.embed import Embedding
from aforesaid.engine.recall import candidates, gate, intent, pipeline, tasks
from aforesaid.engine.recall.meaning import Meaning
from aforesaid.engine.recall.query import understand
from aforesaid.engine.recall.reading import Reader
from aforesaid.engine.recall.relations import in_order
from aforesaid.engine.recall.signals import rank
from aforesaid.values import moments
from benchmarks.quality import data, replay

RANKED = 200
OTHER, PADDING = -1, -2


class Example(NamedTuple):
    """One question. An unrelated prompt wants no target."""

    source: str
    fold: int
    prompt: str
    wanted: int
    signals: dict[str, np.ndarray]
    """The values of the best candidates."""
    targets: np.ndarray
    """Which target each of them is, or OTHER, or PADDING."""
    evidence: dict[str, float]
    """What the gate weighs; empty if it decides without weighing."""


class TurnExample(NamedTuple):
    """One earlier turn that was considered for a task."""

    repository: str
    signals: dict[str, float]
    related: bool
    needed: bool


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
            now = data.moment(time) or moments.now()
            query = understand(prompt, now=now, at_work="stretches" in haystack)
            if not intent.is_small_talk(intent.plain(prompt)):
                yield Example(
                    source, fold, prompt, len(targets), *_look(vault._core, query, targets)
                )


def _look(core, query, targets):
    with core.database.read() as tx:
        scope = core.scope(tx, None)
    reading = Reader(core, scope).start(query)
    with core.database.read() as tx:
        pool = candidates.for_question(tx, scope, query, reading)
        ranked = in_order(pool, rank(pool))[:RANKED]
        found = pipeline._memories(tx, scope, [r.passage.seq for r in ranked]) if targets else {}
    signals, which = {}, np.full(RANKED, PADDING)
    if found:
        rows = [entry.row for entry in ranked]
        signals = {name: np.float32(column)[rows] for name, column in ranked[0].columns.items()}
        number = {text.strip(): at for at, target in enumerate(targets) for text in target}
        which[: len(rows)] = [number.get(found[r.passage.seq].text.strip(), OTHER) for r in ranked]
    best = ranked[: gate.WEIGHED]
    is_weighed = best and not gate.decisive(pool, best)
    return signals, which, gate.evidence_of(pool, best) if is_weighed else {}


def turn_examples(history):
    """The turns that were considered for each task of a coding history."""
    examples, score = [], tasks.score

    def noting(*arguments):
        turns = score(*arguments)
        needed = {id for need in player.due for id in need["any"]}
        for turn in turns if player.is_prompting else ():
            ids = {player.labels.get(part.passage.memory_id) for part in turn.parts}
            labels = bool(ids & player.on_topic), bool(ids & needed)
            examples.append(TurnExample(data.repository(history), turn.signals, *labels))
        return turns

    with replay.scratch_vault() as vault, mock.patch.object(tasks, "score", noting):
        player = replay.Player(vault, history)
        player.play()
    return examples
