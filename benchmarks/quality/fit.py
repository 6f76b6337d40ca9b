"""Fit the weights of ranking and of the gate: python -m benchmarks.quality.fit FILE...

All sets count at once, each equally. It prints one column of the tables in `recall/weights.py`,
for the mode that the settings give: AFORESAID_EMBEDDING=off fits keywords, and an endpoint in
AFORESAID_MODEL fits vectors. The held-out figure is for weights fitted on the other haystacks.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aforesaid import moments
from aforesaid.recall import gate, pipeline, weights
from aforesaid.recall.query import understand
from aforesaid.recall.rank import rank
from benchmarks.quality import data

RANKED = 200
BY_RULE = {"identifier"}
"""An exact identifier must win, whatever these sets, which have few, would say."""
FALSE_OPENING_COST = 1.5


class Example(NamedTuple):
    """A prompt's candidates. `targets` says which target each one is, or -1."""

    source: str
    fold: int
    signals: np.ndarray
    targets: np.ndarray
    wanted: int
    evidence: np.ndarray


def examples_of(source, unrelated, folder):
    names, gate_names = list(weights.RANKING["tokens"]), list(weights.GATE["tokens"])
    for number, haystack in enumerate(data.haystacks(source)):
        asked = [(q["text"], q["time"], targets) for q, targets in data.questions(haystack)]
        time = haystack["questions"][0]["time"]
        asked += [(prompt, time, []) for prompt in [*unrelated, *haystack.get("unrelated", ())]]
        with data.vault_of(haystack, folder) as vault:
            for prompt, time, targets in asked:
                pool, ranked, found = _candidates(vault._core, prompt, data.moment(time))
                if not ranked or pool.query.is_chatter:
                    continue
                which = {text.strip(): i for i, target in enumerate(targets) for text in target}
                evidence = gate.evidence_of(pool, ranked[:10])
                yield Example(
                    source,
                    number % 2,
                    np.array([[entry.signal(name) for name in names] for entry in ranked]),
                    np.array([which.get(found[r.passage.seq].text.strip(), -1) for r in ranked]),
                    len(targets),
                    np.array([evidence.get(name, 0.0) for name in gate_names]),
                )


def _candidates(core, prompt, now):
    with core.database.read() as tx:
        scope = core.scope(tx, None)
    prepared = pipeline._prepare(core, scope, understand(prompt, now=now or moments.now()))
    with core.database.read() as tx:
        pool = prepared.pool(tx, scope)
        ranked = rank(pool)[:RANKED]
        return pool, ranked, pipeline._memories(tx, scope, ranked)


def _shares(examples):
    """Weights under which every set counts the same."""
    sources = [example.source for example in examples]
    return [1 / sources.count(source) / len(set(sources)) for source in sources]


def _newton(size, terms, ridge):
    """Minimise a convex loss; `terms(w)` yields the gradient and Hessian of each of its parts."""
    w = np.zeros(size)
    for _ in range(40):
        gradient, hessian = 2 * ridge * w, 2 * ridge * np.eye(size)
        for part, curvature in terms(w):
            gradient, hessian = gradient + part, hessian + curvature
        step = np.linalg.solve(hessian, gradient)
        w -= step / max(1, np.abs(step).max())
    return w


def fit_ranking(examples):
    """Softmax regression: each target against the candidates that are no target."""
    shares = _shares(examples)

    def terms(w):
        for example, share in zip(examples, shares, strict=True):
            scores = example.signals @ w
            odds = np.exp(scores - scores.max()) + 1e-30
            for target in set(example.targets) - {-1}:
                own = odds * (example.targets == target)
                against = own + odds * (example.targets == -1)
                own, against = own / own.sum(), against / against.sum()
                centred = example.signals - against @ example.signals
                weight = share / example.wanted
                yield -weight * own @ centred, weight * (centred.T * against) @ centred

    return _newton(examples[0].signals.shape[1], terms, 2e-4)


def fit_gate(answerable, unrelated):
    """Logistic regression: prompts whose evidence was found, against unrelated ones."""
    evidence = np.array([example.evidence for example in [*answerable, *unrelated]])
    opens = np.arange(len(evidence)) < len(answerable)
    shares = np.array(_shares(answerable) + [FALSE_OPENING_COST * s for s in _shares(unrelated)])

    def terms(w):
        p = 1 / (1 + np.exp(-evidence @ w))
        yield shares * (p - opens) @ evidence, (evidence.T * shares * p * (1 - p)) @ evidence

    return _newton(evidence.shape[1], terms, 5e-5)


def _found(example, w):
    return len(set(example.targets[np.argsort(-example.signals @ w)[:10]]) - {-1}) / example.wanted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="files of haystacks, or `coding`")
    parser.add_argument("--keep", help="a folder in which to keep the vaults between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := args.keep or scratch).mkdir(parents=True, exist_ok=True)
        prompts = data.unrelated_prompts()
        examples = [e for source in args.sets for e in examples_of(source, prompts, folder)]
    asked = [example for example in examples if example.wanted]
    others = [fit_ranking([e for e in asked if e.fold != fold] or asked) for fold in (0, 1)]
    for source in args.sets:
        held_out = np.mean([_found(e, others[e.fold]) for e in asked if e.source == source])
        print(f"# {Path(source).name}: r@10 {100 * held_out:.1f} held out")
    ranking = fit_ranking(asked)
    opening = fit_gate(
        [e for e in asked if _found(e, ranking)], [e for e in examples if not e.wanted]
    )
    for title, table, fitted in (
        ("RANKING", weights.RANKING, ranking),
        ("GATE", weights.GATE, opening),
    ):
        print(title)
        for (name, current), weight in zip(table["tokens"].items(), fitted, strict=True):
            print(f"    {name:<20}{current if name in BY_RULE else weight:7.2f}")


if __name__ == "__main__":
    main()
