"""Score recall through the public API: python -m benchmarks.quality.score FILE... [--ablate]"""

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

from aforesaid.recall import weights
from benchmarks.quality import data

BUDGET_TOKENS = 1000
ENOUGH_TRIGRAMS = 40
COLUMNS = ("r@10", "injected", "stale", "quiet", "tokens")
ABLATIONS = {
    "late interaction": r"late.*",
    "passage vectors": r".*cosine.*|commonness",
    "keywords": r"words.*|identifier",
    "neighbours": r".*_(before|around|session|new)|answers|replies",
    "dates": r"said_.*|speaks_of_then",
    "speaker": r"speaker",
    "manner": r"says_.*|taste_.*|personal|recounts|prefers|asks|changes|novelty|opens|deep",
    "reply signals": r"reply.*|advice_for_self",
}
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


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


def _ask(vault, question, targets):
    now = data.moment(question["time"])
    recall = vault.recall(question["text"], budget_tokens=BUDGET_TOKENS, now=now)
    top = {hit.memory.text.strip() for hit in vault.search(question["text"], limit=10, now=now)}
    block, answer = _words(recall.text), _words(str(question["answer"]))
    shown = [any(_shows(block, _words(text), answer) for text in target) for target in targets]
    row = {
        "r@10": 100 * statistics.mean(any(t.strip() in top for t in target) for target in targets),
        "injected": 100 * statistics.mean(shown),
        "tokens": recall.tokens,
    }
    if question["category"].replace("_", "-") == "knowledge-update" and len(shown) > 1:
        row["stale"] = 100 * (any(shown) and not shown[-1])
    return row


def _words(text):
    return " ".join(_WORD.findall(text.lower()))


def _shows(block, message, answer):
    """Whether the block has most of a message or a long stretch, and the answer if that does."""

    def trigrams(text):
        words = text.split()
        return {tuple(words[start : start + 3]) for start in range(max(len(words) - 2, 1))}

    wanted = trigrams(message)
    enough = len(wanted & trigrams(block)) >= min(ENOUGH_TRIGRAMS, 0.8 * len(wanted))
    return enough and (answer in block or answer not in message)


def _without(pattern):
    """Set the matching ranking weights to zero, without fitting the others again."""
    kept = {
        mode: {name: weight for name, weight in table.items() if not re.fullmatch(pattern, name)}
        for mode, table in weights.RANKING.items()
    }
    return mock.patch.dict(weights.RANKING, kept)


def _print(label, cells):
    print(f"{label:<32}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="files of haystacks, or `coding`")
    parser.add_argument("--unrelated", help="a file of prompts that need no memory")
    parser.add_argument("--keep", help="a folder in which to keep the vaults between runs")
    parser.add_argument("--limit", type=int, help="use only the first haystacks of each set")
    parser.add_argument("--ablate", action="store_true", help="leave out each group of signals")
    args = parser.parse_args()
    unrelated = data.unrelated_prompts(args.unrelated)
    _print("", COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := args.keep or scratch).mkdir(parents=True, exist_ok=True)
        for source in args.sets:
            haystacks = data.haystacks(source)[: args.limit]
            runs = {Path(source).name: "", **(ABLATIONS if args.ablate else {})}
            for label, pattern in runs.items():
                with _without(pattern):
                    row = figures(haystacks, [] if pattern else unrelated, folder)
                cells = (f"{row[column]:.1f}" if column in row else "-" for column in COLUMNS)
                _print(f"  without {label}" if pattern else label, cells)


if __name__ == "__main__":
    main()
