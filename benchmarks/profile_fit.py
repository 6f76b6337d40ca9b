"""Fits the two classifiers behind the profile, and scores the one for rules.

    python benchmarks/profile_fit.py [HISTORIES.jsonl.xz]

The first is a ridge regression from the default model's embeddings to the classes of
`profile_examples.txt`, whose sentences are model-written. It is saved in the package.

The second, a logistic regression on a few cues and the first one's score, tells standing rules from
other orders. It needs coding histories, one a line: `{"id": "owner/repository#person", "standing":
[{"id"}], "sessions": [{"messages": [{"id", "role", "text"}]}]}`, where `standing` names the
messages that state a rule. Its weights are printed, for `engine/notes/statements.py`, with what
it finds in each repository when it is fitted on the others.
"""

import argparse
import json
import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aforesaid import Settings
from aforesaid.embed import Embedder, Embedders, catalogue
from aforesaid.engine.notes import probe, statements

RIDGE = 1.0
EXAMPLE_WEIGHT = 0.3  # Written examples are clearer than real prompts, so they count for less.
FOLDS = 10


class Sentence(NamedTuple):
    """Only whole messages are labelled, so each sentence has the label of its own."""

    repository: str
    message: str
    is_rule: bool
    text: str
    meaning: float


def examples() -> dict[str, str]:
    labels, label = {}, ""
    for line in Path(__file__).with_name("profile_examples.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        else:
            labels[line] = label
    return labels


def ridge(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.linalg.solve(inputs.T @ inputs + RIDGE * np.eye(inputs.shape[1]), inputs.T @ targets)


def fit_probe(embedder: Embedder) -> list[Sentence]:
    """Save the weights. Return the examples of orders, each scored by a fit that left it out."""
    labels = examples()
    inputs = np.array([[*one.vector, 1.0] for one in embedder.embed(list(labels))])
    targets = np.array([[label == name for name in probe.CLASSES] for label in labels.values()])
    np.save(probe.WEIGHTS_FILE, ridge(inputs, targets).astype(np.float16))
    scores, folds = np.zeros(targets.shape), np.arange(len(labels)) % FOLDS
    for fold in range(FOLDS):
        out = folds == fold
        scores[out] = inputs[out] @ ridge(inputs[~out], targets[~out])
    return [
        Sentence("", text, label != "task", text, score[:2].sum())
        for (text, label), score in zip(labels.items(), scores, strict=True)
        if label in ("rule", "manner", "task")
    ]


def read_histories(embedder: Embedder, path: Path) -> tuple[list[Sentence], int]:
    """The sentences of all prompts, and how many prompts state a rule."""
    found, stated = [], 0
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for history in map(json.loads, lines):
            rules, name = {rule["id"] for rule in history["standing"]}, history["id"]
            stated += len(rules)
            for message in (m for s in history["sessions"] for m in s["messages"]):
                texts = statements.parts(message["text"]) if message["role"] == "user" else ()
                labels = name.partition("#")[0], name + message["id"], message["id"] in rules
                for text, scores in statements.classify(embedder, list(texts)).items():
                    meaning = scores["rule"] + scores["manner"]
                    found.append(Sentence(*labels, text, meaning))
    return found, stated


def inputs_of(sentences: list[Sentence]) -> np.ndarray:
    return np.array([list(statements.features(s.text, s.meaning).values()) for s in sentences])


def fit_rules(sentences: list[Sentence]) -> np.ndarray:
    """Gradient descent on the chance that at least one of a message's sentences is a rule."""
    inputs = inputs_of(sentences)
    _, message = np.unique([s.message for s in sentences], return_inverse=True)
    is_rule = np.array([s.is_rule for s in sentences])
    counts = np.array([1.0 if s.repository else EXAMPLE_WEIGHT for s in sentences])
    weights, step = np.zeros(inputs.shape[1]), np.zeros(inputs.shape[1])
    for _ in range(2000):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        none = np.exp(np.bincount(message, np.log1p(1e-12 - chance)))[message]
        errors = np.where(is_rule, -chance * none / (1 - none + 1e-9), chance)
        step = 0.9 * step + inputs.T @ (counts * errors) + np.append(weights[:-1], 0)
        weights -= 0.001 * step
    return weights


def held_out(sentences: list[Sentence]) -> dict[Sentence, float]:
    """Each real sentence's score from a fit without its repository."""
    scores = {}
    for repository in sorted({s.repository for s in sentences} - {""}):
        weights = fit_rules([s for s in sentences if s.repository != repository])
        own = [s for s in sentences if s.repository == repository]
        scores |= dict(zip(own, inputs_of(own) @ weights, strict=True))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("histories", nargs="?", type=Path)
    histories = parser.parse_args().histories
    embedder = Embedders(Settings()).load(catalogue.DEFAULT)
    written = fit_probe(embedder)
    if histories is None:
        return
    real, stated = read_histories(embedder, histories)
    names = list(statements.features("", 0))
    print(dict(zip(names, fit_rules(written + real).round(1).tolist(), strict=True)))
    scores = held_out(written + real)
    plain = {s for s in real if (one := statements.outright(s.text)) and one.kind == "preference"}
    for least in (1.0, 0.5, 0.25, 0.0, -0.25, -0.5, -1.0, -1.5):
        notes = [s for s in real if s in plain or scores[s] >= least]
        found = len({s.message for s in notes if s.is_rule}) / stated
        right = sum(s.is_rule for s in notes) / len(notes)
        print(f"from {least:+.2f}: {len(notes)} notes, {right:.0%} right, {found:.0%} of the rules")


if __name__ == "__main__":
    main()
