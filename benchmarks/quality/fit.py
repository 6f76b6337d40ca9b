"""Fit all of recall's weights: python -m benchmarks.quality.fit --histories FILE SET...

It rewrites `engine/recall/weights.json`. With `--held-out` it also plays each coding history with
weights that were fitted without its repository.
"""

import argparse
import json
import random
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import get_args
from unittest import mock

from aforesaid.engine.recall import weights
from benchmarks.quality import data, replay, sizes
from benchmarks.quality.examples import examples_of, in_mode, turn_examples
from benchmarks.quality.regression import fit_gate, fit_ranking, fit_turns, found_share

FOLDS = 3
BY_RULE = {"ranking": {"identifier": 2.0}, "gate": {"foreign": 3.5}}
"""Not fitted, as the sets have too few exact identifiers, and are all in English."""
TURN_SIGNALS = {
    "related": "age same_branch same_files session_cosine session_words rare_words",
    "needed": "age same_branch same_files session_cosine answer_cosine late answer_length"
    " turns_since first_prompt prompts_before",
}
"""Chosen one by one, for as long as the loss on a repository that was left out kept falling."""
WITHOUT_VECTORS = ["words", "rare_words", "session_words"]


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
        for haystack in (one for one in haystacks if "stretches" not in one):
            yield source, haystack, 300 // len(haystacks)
            yield from (("small", one, 8) for one in sizes.small(haystack))
    yield from (("repetitive", sizes.repetitive(one), 50) for one in data.haystacks("coding"))
    chats = [one for haystacks in sets.values() for one in haystacks if "stretches" not in one]
    yield from (("work", one, 40) for one in sets["histories"])
    yield "merged", sizes.merged(chats), 300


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


def ranking_weights(asked):
    names = sorted({name for e in asked for name in e.signals} - BY_RULE["ranking"].keys())
    return fit_ranking(asked, names) | BY_RULE["ranking"]


def gate_weights(seen, mode):
    names = sorted({name for e in seen for name in e.evidence} - BY_RULE["gate"].keys())
    fitted = fit_gate([e for e in seen if e.wanted], [e for e in seen if not e.wanted], names)
    return fitted | (BY_RULE["gate"] if mode != "keywords" else {"foreign": 0.0})


def turn_weights(turns, mode):
    present = {name for turn in turns for name in turn.signals}
    fitted = {}
    for label, listed in TURN_SIGNALS.items():
        names = {*listed.split(), *WITHOUT_VECTORS * (mode == "keywords")}
        fitted[label] = fit_turns(turns, sorted(names & present), label)
    return fitted


def adopt(mode, **models):
    for name, fitted in models.items():
        weights.MODELS[name][mode] = {key: round(float(w), 2) for key, w in fitted.items()}


def fit(sets, mode, folder, held_out):
    asked = ranking_examples(sets, folder)
    others = [ranking_weights([e for e in asked if e.fold != fold]) for fold in range(FOLDS)]
    for source in sets:
        shares = [found_share(e, others[e.fold]) for e in asked if e.source == source]
        print(f"{mode}, {Path(source).name}: r@10 {100 * statistics.mean(shares):.1f} held out")
    adopt(mode, ranking=ranking_weights(asked))
    adopt(mode, gate=gate_weights(list(gate_examples(sets, folder)), mode))
    turns = [turn for history in sets["histories"] for turn in turn_examples(history)]
    adopt(mode, **turn_weights(turns, mode))
    if held_out:
        play_held_out(sets["histories"], asked, turns, mode)


def play_held_out(histories, asked, turns, mode):
    tallies = []
    replay.show("")
    for history in histories:
        name = data.repository(history)
        own = {q["text"] for h in histories if data.repository(h) == name for q in h["questions"]}
        fitted = turn_weights([turn for turn in turns if turn.repository != name], mode)
        fitted["ranking"] = ranking_weights([e for e in asked if e.prompt not in own])
        with ExitStack() as stack:
            for model, table in fitted.items():
                stack.enter_context(mock.patch.dict(weights.MODELS[model], {mode: table}))
            vault = stack.enter_context(replay.scratch_vault())
            tallies.append(replay.Player(vault, history).play().tally)
        replay.show(history["id"], tallies[-1:])
    replay.show("all, held out", tallies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="files of haystacks, or `coding`")
    parser.add_argument("--histories", required=True, help="a file of coding histories")
    parser.add_argument("--mode", choices=get_args(weights.Mode), help="fit this one alone")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--keep", help="a folder in which to keep the vaults between runs")
    args = parser.parse_args()
    sets = {source: data.haystacks(source) for source in args.sets}
    sets["histories"] = list(map(data.as_haystack, data.haystacks(args.histories)))
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := args.keep or scratch).mkdir(parents=True, exist_ok=True)
        for _, haystack, _ in gate_vaults(sets):
            with data.vault_of(haystack, folder):  # Built with the model, whatever the mode.
                pass
        for mode in [args.mode] if args.mode else get_args(weights.Mode):
            with in_mode(mode):
                fit(sets, mode, folder, args.held_out)
            saved = json.loads(weights.PATH.read_bytes())
            for name, model in weights.MODELS.items():
                saved[name][mode] = model[mode]
            weights.PATH.write_text(json.dumps(saved, indent=2) + "\n")


if __name__ == "__main__":
    main()
