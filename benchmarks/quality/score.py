"""Score recall through the public API: python -m benchmarks.quality.score FILE... [--ablate]"""

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

from aforesaid.engine.recall import weights
from benchmarks.quality import data, sizes

BUDGET_TOKENS = 1000
ENOUGH_TRIGRAMS = 40
COLUMNS = ("r@10", "injected", "stale", "opened", "quiet", "tokens")
ABLATIONS = {
    "late interaction": r"late.*",
    "passage vectors": r".*cosine.*|focus.*|commonness",
    "keywords": r"words.*|identifier",
    "neighbours": r".*_(before|around|session)|answers|replies|reports_on",
    "dates": r"said_.*|speaks_of_then",
    "speaker": r".*speaker",
    "manner": r"says_when|preference|personal|novelty|opens|deep",
    "reply signals": r"reply.*|report",
}


def figures(haystacks, unrelated, folder):
    """The mean of each column over the questions, and of `quiet` over the unrelated prompts."""
    values = defaultdict(list)
    for haystack in haystacks:
        with data.vault_of(haystack, folder) as vault:
            for question, targets in data.questions(haystack):
                for column, value in _ask(vault, question, targets).items():
                    values[column].append(value)
            now = data.moment(haystack["questions"][0]["time"])
            for prompt in [*unrelated, *haystack.get("unrelated", ())]:
                values["quiet"].append(100 * (not vault.recall(prompt, now=now).text))
    return {column: statistics.mean(found) for column, found in values.items()}


def found(vault, question, targets):
    """The percent of a question's targets among the top ten."""
    hits = vault.search(question["text"], limit=10, now=data.moment(question["time"]))
    top = {hit.memory.text.strip() for hit in hits}
    return 100 * statistics.mean(any(text.strip() in top for text in one) for one in targets)


def _ask(vault, question, targets):
    now = data.moment(question["time"])
    recall = vault.recall(question["text"], budget_tokens=BUDGET_TOKENS, now=now)
    block, answer = data.words(recall.text), data.words(str(question["answer"]))
    shown = [any(_shows(block, data.words(text), answer) for text in one) for one in targets]
    row = {
        "r@10": found(vault, question, targets),
        "opened": 100 * bool(recall.text),
        "injected": 100 * statistics.mean(shown),
        "tokens": recall.tokens,
    }
    if question["category"].replace("_", "-") == "knowledge-update" and len(shown) > 1:
        row["stale"] = 100 * (any(shown) and not shown[-1])
    return row


def _shows(block, message, answer):
    """Whether the block has most of a message or a long stretch, and the answer if that does."""
    wanted = data.trigrams(message)
    enough = len(wanted & data.trigrams(block)) >= min(ENOUGH_TRIGRAMS, 0.8 * len(wanted))
    return enough and (answer in block or answer not in message)


def _without(pattern):
    """Set the matching ranking weights to zero, without fitting the others again."""
    kept = {
        mode: {name: weight for name, weight in table.items() if not re.fullmatch(pattern, name)}
        for mode, table in weights.RANKING.items()
    }
    return mock.patch.dict(weights.RANKING, kept)


def _mean_found(haystacks, folder):
    shares = []
    for haystack in haystacks:
        with data.vault_of(haystack, folder) as vault:
            shares += [found(vault, *asked) for asked in data.questions(haystack)]
    return statistics.mean(shares)


def _print(label, cells):
    print(f"{label:<32}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="files of haystacks, or `coding`")
    parser.add_argument("--unrelated", help="a file of prompts that need no memory")
    parser.add_argument("--keep", help="a folder in which to keep the vaults between runs")
    parser.add_argument("--limit", type=int, help="use only the first haystacks of each set")
    parser.add_argument("--merge", action="store_true", help="put all histories in one vault")
    parser.add_argument("--ablate", action="store_true", help="leave out each group of signals")
    args = parser.parse_args()
    unrelated = data.unrelated_prompts(args.unrelated)
    sets = {Path(source).name: data.haystacks(source)[: args.limit] for source in args.sets}
    if args.merge:
        whole = sizes.merged(one for haystacks in sets.values() for one in haystacks)
        sets = {f"{sum(len(s['messages']) for s in whole['sessions']):,} messages": [whole]}
    _print("", COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := args.keep or scratch).mkdir(parents=True, exist_ok=True)
        for name, haystacks in sets.items():
            row = figures(haystacks, unrelated, folder)
            _print(name, (f"{row[column]:.1f}" if column in row else "-" for column in COLUMNS))
            for label, pattern in ABLATIONS.items() if args.ablate else ():
                with _without(pattern):
                    _print(f"  without {label}", [f"{_mean_found(haystacks, folder):.1f}"])


if __name__ == "__main__":
    main()
