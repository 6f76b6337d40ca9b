"""The same histories in vaults of other sizes, so that the gate is fitted on all of them."""

import random

from benchmarks.quality import data

_SMALL_VAULTS = 4
_REPEATS = 25


def small(haystack):
    """For a few questions, a history of their evidence and little else."""
    chance = random.Random(0)
    messages = [message for session in haystack["sessions"] for message in session["messages"]]
    asked = list(data.questions(haystack))
    for question, targets in chance.sample(asked, min(_SMALL_VAULTS, len(asked))):
        others = chance.sample(messages, min(chance.choice([0, 2, 10, 40]), len(messages)))
        kept = {target[0] for target in targets} | {message["text"] for message in others}
        sessions = [
            session | {"messages": own}
            for session in haystack["sessions"]
            if (own := [message for message in session["messages"] if message["text"] in kept])
        ]
        yield {"sessions": sessions, "questions": [question]}


def repetitive(haystack):
    """The history many times over, as when the same few subjects come up every day."""
    sessions = haystack["sessions"]
    again = [
        session | {"id": "", "messages": [m | {"id": ""} for m in session["messages"]]}
        for session in sessions
    ]
    return haystack | {"sessions": sessions + again * (_REPEATS - 1)}


def merged(haystacks, questions_each=12):
    """All the histories as one person's, with some of the questions on each."""
    sessions, questions, chance = [], [], random.Random(0)
    for number, haystack in enumerate(haystacks):
        for session in haystack["sessions"]:
            messages = [m | {"id": f"{number}/{m['id']}"} for m in session["messages"]]
            sessions.append(session | {"id": f"{number}/{session['id']}", "messages": messages})
        asked = haystack["questions"]
        for question in chance.sample(asked, min(questions_each, len(asked))):
            labels = ("evidence", "evidence_sessions")
            questions.append(
                question | {k: [f"{number}/{id}" for id in question[k]] for k in labels}
            )
    return {"sessions": sessions, "questions": questions}
