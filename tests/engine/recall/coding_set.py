"""Read the model-labelled coding histories, in the shape that the benchmarks use."""

from datetime import date, timedelta
from pathlib import Path


def haystacks():
    """Each history with its sessions, its questions and its unrelated prompts."""
    found = []
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        mark, _, rest = line.partition(" ")
        head, _, text = rest.partition(": ")
        if mark == "=":
            found.append({"id": rest, "sessions": [], "questions": [], "unrelated": []})
        elif mark == "@":
            found[-1]["sessions"].append({"id": rest, "time": f"{rest}T10:00:00", "messages": []})
        elif mark in ("U", "A"):
            role = "user" if mark == "U" else "assistant"
            message = {"id": head, "role": role, "name": None, "text": text.replace("\\n", "\n")}
            found[-1]["sessions"][-1]["messages"].append(message)
        elif mark == "?":
            found[-1]["questions"].append(_question(head, text, found[-1]["sessions"][-1]["id"]))
        elif mark == "!":
            found[-1]["unrelated"].append(rest)
    return found


def _question(head, text, last_day):
    kind, labels = head.split()
    return {
        "text": text,
        "time": f"{date.fromisoformat(last_day) + timedelta(days=1)}T09:00:00",
        "answer": "",
        "category": "knowledge-update" if kind == "changed" else kind,
        "evidence": labels.split(","),
        "evidence_sessions": [],
    }


def work_history():
    """The history in `work_history.txt`, in the shape that the replay takes."""
    sessions, stretches, spans, needed = [], [], {}, {}
    for part in Path(__file__).with_name("work_history.txt").read_text("utf-8").split("\n@ ")[1:]:
        head, *lines = part.splitlines()
        (time, matter, branch), id, messages = head.split(), f"s{len(sessions)}", []
        needs = [{"at": f"{id}:1", "any": [needed.pop(matter)]}] if matter in needed else []
        for number, line in enumerate(lines, 1):
            mark, _, text = line.partition(": ")
            role = "user" if mark == "U" else "assistant"
            messages.append({"id": f"{id}:{number}", "role": role, "text": text, "branch": branch})
            messages[-1]["time"] = time
            needed |= {matter: f"{id}:{number}"} if mark == "A*" else {}
        span = f"{id}:1-{len(messages)}"
        sessions.append({"id": id, "time": time, "messages": messages})
        stretches.append({"span": span, "related": spans.get(matter, []), "needs": needs})
        spans[matter] = [*spans.get(matter, []), span]
    empty = {"standing": [], "handoffs": {}, "questions": []}
    return {"id": "work", "sessions": sessions, "stretches": stretches, **empty}
