"""The line that the person sees."""

from datetime import datetime

import pytest

from aforesaid.agents.hook import notices
from aforesaid.home import failures
from aforesaid.values import moments
from aforesaid.values.memory import Hit, Memory, Recall

QUESTION = "Why do we have an export queue?"


def recall_of(*quoted):
    hits = []
    for text, day, *signals in quoted:
        at = datetime.fromisoformat(f"{day} 12:00").astimezone()
        times = dict.fromkeys(("said_at", "stored_at", "updated_at"), at)
        memory = Memory(id="a", kind="fact", text=text, origin="person", **times)
        hits.append(Hit(memory=memory, score=1, excerpt=text, signals=dict.fromkeys(signals, 1)))
    return Recall(text="", hits=hits, tokens=0, gate="")


@pytest.mark.parametrize(
    ("quoted", "line"),
    [
        (
            [("Use the export queue.", "2026-03-14"), ("It has one worker", "2026-03-14")],
            "2 memories from 14 March (export queue)",
        ),
        (
            [("Writes\x1b[2J, hit lock contention", "2025-12-01"), ("No", "2026-05-31")],
            "2 memories from 1 December 2025 to yesterday (hit lock contention)",
        ),
        ([("Half done", "2026-06-01", "brief")], "1 memory from today (where you left off)"),
        ([("Never push", "2026-01-02", "standing")], "1 memory from 2 January (what always holds)"),
    ],
)
def test_the_line_says_how_many_from_when_and_about_what(monkeypatch, quoted, line):
    monkeypatch.setattr(moments, "now", lambda: datetime(2026, 6, 1, 12).astimezone())
    assert notices.of_recall(recall_of(*quoted), QUESTION) == f"Aforesaid: {line}"


def shown(profile, prompt, session, **variables):
    event = profile.event("UserPromptSubmit", session, prompt=prompt)
    return profile.hook("claude-code", event, AFORESAID_EMBEDDING="off", **variables) or {}


def test_it_comes_only_with_memory_and_can_be_turned_off(profile):
    with profile.open_vault() as vault:
        vault.remember("We have an export queue because direct writes hit lock contention.")
    line = shown(profile, QUESTION, "s1")["systemMessage"]
    assert line == "Aforesaid: 1 memory from today (export queue)"
    assert shown(profile, "Write a haiku about rain", "s2") == {}
    assert list(shown(profile, QUESTION, "s3", AFORESAID_NOTICE="off")) == ["hookSpecificOutput"]


@pytest.mark.parametrize(("name", "cause"), [("config.toml", "settings"), ("vault.db", "vault.db")])
def test_a_failure_is_said_once_when_it_has_lasted(profile, name, cause):
    profile.data.mkdir()
    (profile.data / name).write_text("damaged " * 100)
    first, *later = (shown(profile, QUESTION, f"s{number}") for number in range(5))
    [reply] = filter(None, later)
    assert first == {}
    assert cause in reply["systemMessage"]
    assert "`aforesaid " in reply["systemMessage"]


def test_a_model_that_cannot_be_had_is_said_at_once(profile):
    failures.record("model", "Recall uses keywords alone.")
    assert notices.of_failure() == "Aforesaid: Recall uses keywords alone. Run `aforesaid check`."
    assert notices.of_failure() == ""
