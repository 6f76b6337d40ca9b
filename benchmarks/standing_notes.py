"""Measures the precision of the notes that are made from users' messages with no model.

    python benchmarks/standing_notes.py SET.jsonl.xz... --part test --labels labels.json

Each line of a set is `{"sessions": [{"messages": [{"role", "text"}]}]}`. Messages fall into a
"tune" and a "test" part by a hash of their text. The labels file maps a note's id to true when
its sentence is the writer's own and states something that they would want to hold in a later
conversation. The labels beside this script are model-labelled. Notes with no label yet are
printed, so that they can be given one.
"""

import argparse
import hashlib
import json
import lzma
from collections.abc import Iterator
from pathlib import Path

from aforesaid.engine.notes.preferences import standing_notes


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def user_messages(path: Path) -> Iterator[str]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            for session in json.loads(line)["sessions"]:
                yield from (m["text"] for m in session["messages"] if m["role"] == "user")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--part", choices=["tune", "test"], default="test")
    parser.add_argument("--labels", type=Path, default=Path(__file__).with_suffix(".json"))
    options = parser.parse_args()

    labels = json.loads(options.labels.read_text()) if options.labels.exists() else {}
    everything = dict.fromkeys(text for path in options.sets for text in user_messages(path))
    texts = [t for t in everything if int(digest(t), 16) % 2 == (options.part == "test")]
    notes = {digest(note.text): note for text in texts for note in standing_notes(text)}

    for name, note in notes.items():
        if name not in labels:
            print(name, note.kind, "personal" if note.personal else "project", note.text, sep="\t")
    verdicts = [labels[name] for name in notes if name in labels]
    print(f"{len(texts):,} messages, {len(notes)} distinct notes, {len(verdicts)} labelled")
    if verdicts:
        print(f"precision: {sum(verdicts)}/{len(verdicts)} = {sum(verdicts) / len(verdicts):.0%}")


if __name__ == "__main__":
    main()
