"""Read evaluation sets, and put their histories into vaults.

A haystack is `{sessions: [{id, time, messages: [{id, role, name, text}]}], questions: [{text, time,
answer, category, evidence, evidence_sessions}]}`. A `.jsonl` file, plain or xz, has one a line.
LoCoMo's and LongMemEval's own `.json` files are read as they are. `coding` and `work` are ours.
"""

import hashlib
import json
import lzma
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aforesaid
from tests.engine.recall import coding_set

LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def haystacks(source):
    """The haystacks of a file, or of our own set."""
    if source == "coding":
        return coding_set.haystacks()
    if source == "work":
        return [coding_set.work_history()]
    path = Path(source)
    if path.suffix == ".json":
        entries = json.loads(path.read_bytes())
        return [(_locomo if "conversation" in entry else _longmemeval)(entry) for entry in entries]
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def repository(history):
    """What is left out of a fit as a whole: several people's histories may share one."""
    return history["id"].partition("#")[0]


def as_haystack(history):
    """A coding history, as in `replay`, with its questions."""
    last = moment(history["sessions"][-1]["time"]) + timedelta(days=14)
    fields = {"time": last.isoformat(), "evidence": [], "evidence_sessions": [], "category": ""}
    return history | {"questions": [fields | question for question in history["questions"]]}


def unrelated_prompts(path=None):
    """Prompts that need no memory, one a line."""
    path = Path(path or Path(coding_set.__file__).with_name("unrelated.txt"))
    return path.read_text("utf-8").splitlines()


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None


def words(text):
    return " ".join(_WORD.findall(text.lower()))


def trigrams(text):
    """A text's runs of three words, by which a quotation of it is recognised."""
    parts = words(text).split()
    return {tuple(parts[start : start + 3]) for start in range(max(len(parts) - 2, 1))}


def questions(haystack):
    """Each question that has evidence, with its targets, oldest first.

    A target is a list of texts of which any one counts: a message, or a whole session's.
    """
    sessions = haystack["sessions"]
    for question in haystack["questions"]:
        targets = [
            [message["text"]]
            for session in sessions
            for message in session["messages"]
            if message["id"] in question["evidence"]
        ] or [
            [message["text"] for message in session["messages"] if len(message["text"]) > 20]
            for session in sessions
            if session["id"] in question["evidence_sessions"] and not question["evidence"]
        ]
        if "any" in question:
            texts = (
                m["text"] for s in sessions for m in s["messages"] if m["id"] in question["any"]
            )
            targets = [[*texts]]
        if targets and question["category"] != "abstention":
            yield question, targets


def store(vault, haystack):
    """Capture the history. The data set's ids can give answers away, so none gets in."""
    for number, session in enumerate(haystack["sessions"]):
        messages = [
            {"role": message["role"], "content": message["text"], "name": message.get("name")}
            for message in session["messages"]
            if message["text"].strip()
        ]
        vault.capture(messages, session=f"history-{number}", said_at=moment(session["time"]))


@contextmanager
def vault_of(haystack, folder):
    """A vault that holds the haystack, built once."""
    digest = hashlib.sha256(json.dumps(haystack["sessions"]).encode()).hexdigest()[:16]
    path, complete = Path(folder, f"{digest}.db"), Path(folder, f"{digest}.complete")
    with aforesaid.open(path) as vault:
        if not complete.exists():
            store(vault, haystack)
            complete.touch()
        yield vault


def _locomo(entry):
    chat, sessions = entry["conversation"], []
    while turns := chat.get(name := f"session_{len(sessions) + 1}"):
        time = datetime.strptime(f"{chat[f'{name}_date_time']} Z", "%I:%M %p on %d %B, %Y %z")
        messages = [
            {
                "id": turn["dia_id"],
                "role": "user" if turn["speaker"] == chat["speaker_a"] else "assistant",
                "name": turn["speaker"],
                "text": turn["text"]
                + (f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
            }
            for turn in turns
        ]
        sessions.append({"id": name, "time": time.isoformat(), "messages": messages})
    asked = [
        {
            "text": item["question"],
            "time": sessions[-1]["time"],
            "answer": item["answer"],
            "category": LOCOMO_CATEGORIES[item["category"]],
            "evidence": re.findall(r"D\d+:\d+", " ".join(item["evidence"])),
            "evidence_sessions": [],
        }
        for item in entry["qa"]
        if item["category"] in LOCOMO_CATEGORIES
    ]
    return {"sessions": sessions, "questions": asked}


def _longmemeval(entry):
    def time(text):
        return datetime.strptime(f"{text} Z", "%Y/%m/%d (%a) %H:%M %z").isoformat()

    sessions = [
        {
            "id": "",
            "time": time(day),
            "messages": [
                {
                    "id": "evidence" if turn.get("has_answer") else "",
                    "role": turn["role"],
                    "name": None,
                    "text": turn["content"],
                }
                for turn in turns
            ],
        }
        for day, turns in zip(entry["haystack_dates"], entry["haystack_sessions"], strict=True)
    ]
    unanswerable = entry["question_id"].endswith("_abs")
    question = {
        "text": entry["question"],
        "time": time(entry["question_date"]),
        "answer": entry["answer"],
        "category": "abstention" if unanswerable else entry["question_type"],
        "evidence": ["evidence"],
        "evidence_sessions": [],
    }
    return {"sessions": sorted(sessions, key=lambda s: s["time"]), "questions": [question]}
