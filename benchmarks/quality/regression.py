"""The regressions behind the weights, by Newton's method."""

from collections import Counter

import numpy as np

from benchmarks.quality.examples import OTHER, PADDING

_RANKING_RIDGE, _GATE_RIDGE, _TURN_RIDGE = 5e-5, 2e-5, 1e-4
_FULL_SET = 250
"""A set counts by its number of prompts, up to this many, so that none drowns the rest."""


def fit_ranking(examples, names):
    """Softmax regression: each target against the candidates that are no target."""
    signals = np.array([_matrix(example, names) for example in examples])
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

    return dict(zip(names, _newton(len(names), derivatives, _RANKING_RIDGE), strict=True))


def fit_gate(answerable, unrelated, names):
    """Logistic regression: prompts whose evidence was found, against unrelated ones."""
    rows = [example.evidence for example in answerable + unrelated]
    shares = np.concatenate([_shares(answerable), _shares(unrelated)])
    return _logistic(rows, names, np.arange(len(rows)) < len(answerable), shares, _GATE_RIDGE)


def fit_turns(examples, names, label):
    """Logistic regression on one label of the turns. Each signal is shrunk by its own spread."""
    rows, labels = [e.signals for e in examples], [getattr(e, label) for e in examples]
    spreads = np.array([0, *(np.var([row.get(name, 0.0) for row in rows]) for name in names)])
    return _logistic(rows, names, labels, 1 / len(rows), _TURN_RIDGE * spreads + 1e-9)


def _logistic(rows, names, labels, shares, ridge):
    values = np.array([[1.0, *(row.get(name, 0.0) for name in names)] for row in rows])

    def derivatives(w):
        p = 1 / (1 + np.exp(-values @ w))
        return shares * (p - labels) @ values, (values.T * shares * p * (1 - p)) @ values

    return dict(zip(["base", *names], _newton(len(names) + 1, derivatives, ridge), strict=True))


def found_share(example, weights=None, among=10):
    """The share of a prompt's targets among the best: under these weights, or as it was ranked."""
    order = np.arange(len(example.targets))
    if weights is not None:
        scores = _matrix(example, weights) @ list(weights.values())
        order = np.lexsort((-scores, example.targets == PADDING))
    return len(set(example.targets[order[:among]]) - {OTHER, PADDING}) / example.wanted


def _matrix(example, names):
    matrix = np.zeros((len(example.targets), len(names)), np.float32)
    for column, name in enumerate(names):
        values = example.signals.get(name, ())
        matrix[: len(values), column] = values
    return matrix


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
