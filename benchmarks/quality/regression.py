"""The two regressions behind the weights, by Newton's method."""

from collections import Counter

import numpy as np

from benchmarks.quality.examples import OTHER, PADDING

_RANKING_RIDGE, _GATE_RIDGE = 5e-5, 2e-5
_FULL_SET = 250
"""A set counts by its number of prompts, up to this many, so that none drowns the rest."""


def fit_ranking(examples):
    """Softmax regression: each target against the candidates that are no target."""
    signals = np.array([example.signals for example in examples])
    targets = np.array([example.targets for example in examples])
    asker, target = np.array(
        [(i, t) for i, row in enumerate(targets) for t in set(row) - {OTHER, PADDING}]
    ).T
    is_own = targets[asker] == target[:, None]
    shares = (_shares(examples) / [example.wanted for example in examples])[asker]

    def per_candidate(values):
        summed = np.zeros(targets.shape)
        np.add.at(summed, asker, shares[:, None] * values)
        return summed.astype(np.float32)

    def derivatives(w):
        scores = signals @ w
        odds = (np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-30)[asker]
        own, against = _normal(odds * is_own), _normal(odds * (is_own | (targets[asker] == OTHER)))
        rows = signals.reshape(-1, len(w))
        means = np.array([p @ signals[i] for p, i in zip(against, asker, strict=True)])
        hessian = (rows.T * per_candidate(against).ravel()) @ rows - (means.T * shares) @ means
        return per_candidate(against - own).ravel() @ rows, hessian

    return _newton(signals.shape[2], derivatives, _RANKING_RIDGE)


def fit_gate(answerable, unrelated, names):
    """Logistic regression: prompts whose evidence was found, against unrelated ones."""
    evidence = np.array([[e.evidence.get(n, 0.0) for n in names] for e in answerable + unrelated])
    opens = np.arange(len(evidence)) < len(answerable)
    shares = np.concatenate([_shares(answerable), _shares(unrelated)])

    def derivatives(w):
        p = 1 / (1 + np.exp(-evidence @ w))
        return shares * (p - opens) @ evidence, (evidence.T * shares * p * (1 - p)) @ evidence

    return _newton(len(names), derivatives, _GATE_RIDGE)


def found_share(example, w=None, among=10):
    """The share of a prompt's targets among the best: under these weights, or as it was ranked."""
    order = np.arange(len(example.targets))
    if w is not None:
        order = np.lexsort((-example.signals @ w, example.targets == PADDING))
    return len(set(example.targets[order[:among]]) - {OTHER, PADDING}) / example.wanted


def _shares(examples):
    sizes = Counter(example.source for example in examples)
    shares = np.array([min(1, _FULL_SET / sizes[example.source]) for example in examples])
    return shares / shares.sum()


def _normal(rows):
    return rows / rows.sum(axis=1, keepdims=True)


def _newton(size, derivatives, ridge):
    w = np.zeros(size)
    for _ in range(60):
        gradient, hessian = derivatives(w)
        step = np.linalg.solve(hessian + 2 * ridge * np.eye(size), gradient + 2 * ridge * w)
        w -= step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 0.005:
            break
    return w
