"""Fit the weights of ranking and of the gate: python -m benchmarks.quality.fit FILE...

It prints one column of the tables in `recall/weights.py`. The held-out figures are for weights
that were fitted on the other two thirds of the haystacks.
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path
from typing import get_args

from aforesaid.engine.recall import weights
from benchmarks.quality import data, sizes
from benchmarks.quality.examples import BY_RULE, examples_of, in_mode
from benchmarks.quality.regression import fit_gate, fit_ranking, found_share

FOLDS = 3


def ranking_examples(sets, folder):
    examples = [
        example
        for source, haystacks in sets.items()
        for number, haystack in enumerate(haystacks)
        for example in examples_of(source, number % FOLDS, haystack, folder)
    ]
    # A set of one haystack can only be split by question.
    return [
        example if len(sets[example.source]) > 1 else example._replace(fold=number % FOLDS)
        for number, example in enumerate(examples)
    ]


def gate_vaults(sets):
    """Each haystack for the gate, with its group and how many unrelated prompts it gets."""
    for source, haystacks in sets.items():
        for haystack in haystacks:
            yield source, haystack, 300 // len(haystacks)
            yield from (("small", one, 8) for one in sizes.small(haystack))
    yield from (("repetitive", sizes.repetitive(one), 50) for one in data.haystacks("coding"))
    yield "merged", sizes.merged(one for haystacks in sets.values() for one in haystacks), 300


def gate_examples(sets, folder):
    prompts, chance = data.unrelated_prompts(), random.Random(0)
    for group, haystack, count in gate_vaults(sets):
        unrelated = [
            *chance.sample(prompts, min(count, len(prompts))),
            *haystack.get("unrelated", ()),
        ]
        for example in examples_of(group, 0, haystack, folder, unrelated):
            if example.evidence and (not example.wanted or found_share(example)):
                yield example._replace(signals=None)


def _adopt(title, table, fitted):
    print(title)
    for name, weight in zip(table, fitted, strict=True):
        if name not in BY_RULE:
            table[name] = round(weight, 2)
        print(f"    {name:<20}{table[name]:7.2f}", flush=True)


def fit(sets, mode, folder):
    asked = ranking_examples(sets, folder)
    others = [fit_ranking([e for e in asked if e.fold != fold] or asked) for fold in range(FOLDS)]
    for source in sets:
        shares = [found_share(e, others[e.fold]) for e in asked if e.source == source]
        print(f"# {Path(source).name}: r@10 {100 * statistics.mean(shares):.1f} held out")
    _adopt("RANKING", weights.RANKING[mode], fit_ranking(asked))

    seen = list(gate_examples(sets, folder))
    answerable, unrelated = [e for e in seen if e.wanted], [e for e in seen if not e.wanted]
    table = weights.GATE[mode]
    _adopt("GATE", table, fit_gate(answerable, unrelated, list(table)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="files of haystacks, or `coding`")
    parser.add_argument("--mode", choices=get_args(weights.Mode), default="tokens")
    parser.add_argument("--keep", help="a folder in which to keep the vaults between runs")
    args = parser.parse_args()
    sets = {source: data.haystacks(source) for source in args.sets}
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := args.keep or scratch).mkdir(parents=True, exist_ok=True)
        for _, haystack, _ in gate_vaults(sets):
            with data.vault_of(haystack, folder):  # Built with the model, whatever the mode.
                pass
        with in_mode(args.mode):
            fit(sets, args.mode, folder)


if __name__ == "__main__":
    main()
