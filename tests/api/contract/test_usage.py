"""What prompts were given, and counts by day."""

from datetime import UTC, date, datetime

import pytest

from aforesaid import InvalidInputError
from tests.support.talk import user


def ask(vault, prompt, session, turn, project):
    labels = {"session": session, "turn": turn, "project": project}
    vault.capture([user(prompt)], **labels)
    return vault.recall(prompt, **labels)


def test_a_prompt_that_got_nothing_is_listed_with_its_reason_only_on_request(vault):
    result = ask(vault, "thanks", "s", "1", "shop")
    assert vault.injections() == []
    assert [entry.action for entry in vault.log()] == ["created"]
    [entry] = vault.injections(withheld=True)
    assert (entry.prompt.text, entry.items, entry.gate) == ("thanks", [], result.gate)
    assert vault.injections(withheld=True, project="billing") == []
    assert vault.injections(withheld=True, user="ann") == []


def test_usage_counts_each_turn_once_under_its_project(vault):
    vault.remember("Never deploy on a Friday.", pinned=True, project="shop")
    tokens = ask(vault, "hello", "s", "1", "shop").tokens
    ask(vault, "thanks", "s", "2", "shop")
    for _ in range(2):
        ask(vault, "thanks", "b", "1", "billing")
    usage = vault.usage(zone="Pacific/Kiritimati")
    counts = [(one.project, one.prompts, one.given, one.tokens) for one in usage]
    assert counts == [("billing", 1, 0, 0), ("shop", 2, 1, tokens)]
    assert [one.project for one in vault.usage(project="shop")] == ["shop"]
    assert vault.usage(user="ann") == []

    vault.forget(project="billing")
    assert "billing" not in [one.project for one in vault.usage()]


def test_activity_is_counted_by_the_days_of_a_zone_in_winter_and_summer(vault):
    for month, hour in ((12, 2), (12, 7), (12, 8), (7, 6), (7, 7)):
        vault.remember("A note", said_at=datetime(2025, month, 10, hour, 30, tzinfo=UTC))
    days = {one.day: one.count for one in vault.activity(zone="America/Los_Angeles")}
    assert days == {
        date(2025, 7, 9): 1,
        date(2025, 7, 10): 1,
        date(2025, 12, 9): 2,
        date(2025, 12, 10): 1,
    }
    with pytest.raises(InvalidInputError, match="not a time zone"):
        vault.activity(zone="Mars/Olympus")


def test_a_memory_is_not_superseded_by_one_that_its_project_cannot_see(vault):
    old, new = vault.remember("Port 80", project="a"), vault.remember("Port 81", project="b")
    with pytest.raises(InvalidInputError, match="a would be left with neither"):
        vault.supersede(old.id, by=new.id)
    assert vault.supersede(old.id, by=vault.remember("Port 82").id).retired_at


def test_the_preview_of_a_long_session_shows_its_notes(vault):
    said = vault.capture([user(f"Message {n}") for n in range(60)], session="s").memories
    notes = [vault.remember("Derived", cites=[said[59].id]), vault.remember("Own", session="s")]
    sample = vault.preview_forget(session="s").sample
    assert (len(sample), sample[0], sample[-2:]) == (50, said[0], notes[::-1])


def test_a_session_reads_in_the_order_of_capture_whatever_the_clocks_said(vault):
    late, early = datetime(2025, 1, 2, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    vault.capture([user("Question")], session="s", said_at=late)
    vault.capture([{"role": "assistant", "content": "Answer"}], session="s", said_at=early)
    listed = vault.list(session="s", kind="message", oldest_first=True)
    assert [memory.text for memory in listed] == ["Question", "Answer"]
