"""Play coding histories as a hook would: python -m benchmarks.quality.replay FILE [--log FILE]

docs/recall-quality.md explains the columns. The file has a history on each line:

    id         "owner/repository", with "#person" if several people's are there
    sessions   [{id, time, messages: [{id, role, text, time, branch, steps, compacted}]}]
    stretches  [{span, related: [span], needs: [{at: id, any: [id]}]}], a span being "s5:1-6"
    standing   [{id}], the messages that state a rule
    handoffs   {session: [id]}, the messages that say how a session ended
    questions  [{text, any: [id]}], to be asked two weeks after the last session

A message's id is "session:number". No id reaches the vault.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta
from itertools import cycle, zip_longest
from pathlib import Path

import aforesaid
from benchmarks.quality import data

PROJECT = "example.test/project"
PERCENTS = ("needed", "on_topic", "junk", "asked", "resumed", "rules", "true_rules")
COLUMNS = (*PERCENTS[:3], "tokens", *PERCENTS[3:])
WAYS_TO_RESUME = ("Where were we?", "continue", "let's carry on from last time")
_TICK = timedelta(seconds=1)
_ENOUGH_TRIGRAMS = 20


class Player:
    """Plays one history into a vault. Each column of `tally` is a list of (value, weight)."""

    def __init__(self, vault, history):
        self.vault, self.history = vault, history
        self.tally, self.log = defaultdict(list), []
        self.labels = {}
        """The history's id for each memory."""
        self.on_topic, self.due, self.is_prompting = set(), [], False
        """What bears on the session in play, what its prompt needs, and whether one is in play."""
        self._texts = {m["id"]: m["text"] for s in history["sessions"] for m in s["messages"]}
        self._rules = {rule["id"] for rule in history["standing"]}
        self._now = data.moment(history["sessions"][0]["time"])

    def play(self):
        for session, resume in zip(self.history["sessions"], cycle(WAYS_TO_RESUME)):
            self._session(session)
            if ending := self.history["handoffs"].get(session["id"]):
                self._ask("resumed", resume, ending)
        self._now += timedelta(days=14)
        for question in self.history["questions"]:
            self._ask("asked", question["text"], question["any"])
        notes = self.vault.list(kind="preference", project=PROJECT, as_recalled=True, limit=10_000)
        cited = [self._origins(note) for note in notes]
        self.tally["rules"] += [(any(id in one for one in cited), 1) for id in self._rules]
        self.tally["true_rules"] += [(bool(one & self._rules), 1) for one in cited]
        return self

    def recall(self, prompt, **where):
        return self.vault.recall(prompt, project=PROJECT, now=self._now, opening=True, **where)

    def _session(self, session):
        name, messages = f"played-{len(self.tally['tokens'])}", session["messages"]
        own = [s for s in self.history["stretches"] if s["span"].startswith(f"{session['id']}:")]
        needs = [need for stretch in own for need in stretch["needs"]]
        self.on_topic = self._rules | {id for need in needs for id in need["any"]}
        self.on_topic |= {id for s in own for span in s["related"] for id in _ids_in(span)}
        seen, tokens, self.is_prompting = "", 0, True
        for number, (prompt, after) in enumerate(zip_longest(messages, messages[1:])):
            if prompt["role"] != "user":
                continue
            self._now = max(self._now + _TICK, data.moment(prompt.get("time")) or self._now)
            if prompt.get("compacted"):
                self.vault.mark_compacted(name)
                seen = ""
            where = {"session": name, "turn": str(number), "branch": prompt.get("branch")}
            is_hooked = not re.fullmatch(r"/[\w:-]+", prompt["text"])
            self.due = [need for need in needs if need["at"] == prompt["id"]]
            blocks = self._turn(prompt, after, is_hooked, where)
            seen += "".join(block.text for block in blocks)
            tokens += sum(len(block.text.encode()) for block in blocks) / 4
            if is_hooked:
                self._judge(prompt, blocks, seen, session["id"])
        self.tally["tokens"].append((tokens, 1))
        self.is_prompting = False

    def _turn(self, prompt, after, is_hooked, where):
        blocks, steps = [], prompt.get("steps", [])
        if is_hooked:
            blocks.append(self.recall(prompt["text"], **where))
            self._capture([prompt], **where)
        blocks += [
            self.vault.recall_step(step, project=PROJECT, now=self._now, **where)
            for step in steps
            if "error" in step or "run" not in step
        ]
        answers = [after] if after and after["role"] == "assistant" else []
        if answers or steps:
            self._now += _TICK
            self._capture(answers, steps=steps, **where)
        return blocks

    def _capture(self, messages, **fields):
        said = [{"role": message["role"], "content": message["text"]} for message in messages]
        stored = self.vault.capture(said, project=PROJECT, said_at=self._now, **fields)
        self.labels |= {one.id: message["id"] for one in stored.memories for message in messages}

    def _judge(self, prompt, blocks, seen, session):
        met = [self._shows(seen, need["any"]) for need in self.due]
        quoted = [
            (bool(origins & self.on_topic), len(hit.excerpt))
            for hit in (hit for block in blocks for hit in block.hits)
            for origins in [self._origins(hit.memory)]
            if not hit.signals.keys() & {"standing", "brief"}
            and not any(id.startswith(f"{session}:") for id in origins)
        ]
        self.tally["needed"] += [(is_met, 1) for is_met in met]
        self.tally["on_topic"] += quoted
        self.tally["junk"].append((bool(quoted) and not any(fits for fits, _ in quoted), 1))
        row = {"id": prompt["id"], "prompt": prompt["text"], "needs": self.due, "met": met}
        self.log.append(row | {"blocks": [b.text for b in blocks], "gate": blocks[0].gate})

    def _ask(self, column, prompt, answers):
        block = self.recall(prompt, session="asking", preview=True)
        self.tally[column].append((self._shows(block.text, answers), 1))

    def _origins(self, memory):
        return {self.labels[id] for id in (memory.id, *memory.cites) if id in self.labels}

    def _shows(self, block, ids):
        held = data.trigrams(block)
        wanted = (data.trigrams(self._texts[id]) for id in ids)
        return any(len(held & one) >= min(_ENOUGH_TRIGRAMS, 0.6 * len(one)) for one in wanted)


def _ids_in(span):
    session, first, *last = re.split("[:-]", span)
    return [f"{session}:{n}" for n in range(int(first), int((last or [first])[0]) + 1)]


@contextmanager
def scratch_vault():
    with tempfile.TemporaryDirectory() as folder, aforesaid.open(Path(folder, "v.db")) as vault:
        yield vault


def figures(tallies):
    """Each column's weighted mean, over all these tallies."""
    row = {}
    for column in COLUMNS:
        pairs = [pair for tally in tallies for pair in tally[column]]
        if total := sum(weight for _, weight in pairs):
            mean = sum(value * weight for value, weight in pairs) / total
            row[column] = mean * (100 if column in PERCENTS else 1)
    return row


def show(label, tallies=None):
    """Print a row of figures, or with no tallies the columns' names."""
    row = figures(tallies or [])
    cells = [f"{row[c]:.1f}" if c in row else "-" for c in COLUMNS] if tallies else COLUMNS
    print(f"{label:<32}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("histories", help="a .jsonl file, plain or xz")
    parser.add_argument("--log", type=Path, help="write each prompt with its blocks here")
    args = parser.parse_args()
    players = []
    show("")
    for history in data.haystacks(args.histories):
        with scratch_vault() as vault:
            players.append(Player(vault, history).play())
        show(history["id"], [players[-1].tally])
    show("all", [player.tally for player in players])
    if args.log:
        rows = (json.dumps(row, ensure_ascii=False) for player in players for row in player.log)
        args.log.write_text("\n".join(rows), "utf-8")


if __name__ == "__main__":
    main()
