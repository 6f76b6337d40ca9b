from datetime import datetime, timedelta, timezone

import pytest

from aforesaid import InvalidInputError, NotFoundError
from tests.support.talk import assistant, at, texts, user


@pytest.mark.parametrize("scope", ["user", "project"])
def test_nothing_crosses_a_scope_by_any_route(vault, scope):
    a, b = {scope: "A"}, {scope: "B"}
    tulips = vault.capture([user("Tulips need cold soil.")], session="s", **a).memories[0]
    merger = vault.capture([user("The merger closes in May.")], session="s", **b).memories[0]
    question = "When does the merger close?"
    assert "May" in vault.recall(question, **b).text
    assert "May" not in vault.recall(question, **a).text
    assert merger.text not in texts(vault.search(question, **a))
    assert vault.context(tulips.id, **a) == vault.list(**a) == [tulips]
    assert vault.get(merger.id, **a) is None
    for reach in (vault.history, vault.context, vault.retire, vault.forget):
        with pytest.raises(NotFoundError):
            reach(merger.id, **a)
    with pytest.raises(NotFoundError):
        vault.remember("Mine now", cites=[merger.id], **a)
    assert "merger" not in "".join(vault.export(**a))


def test_no_user_is_the_owner_and_never_everyone(vault):
    vault.remember("My desk is on floor 2.", user="u1")
    vault.remember("My desk is on floor 9.", user="u2")
    assert texts(vault.search("desk floor", user="u1")) == ["My desk is on floor 2."]
    assert vault.search("desk floor", user="nobody") == vault.search("desk floor") == []
    assert {tally.name for tally in vault.admin.users()} == {"u1", "u2"}
    with pytest.raises(InvalidInputError, match="usr"):
        vault.search("desk floor", usr="u1")
    with pytest.raises(InvalidInputError, match="empty"):
        vault.search("desk floor", user="")


def test_a_vault_can_require_a_user(vault):
    vault.admin.set_policy(require_user=True)
    for call in (lambda: vault.remember("x"), vault.list, lambda: vault.capture([user("x")])):
        with pytest.raises(InvalidInputError, match="requires a user"):
            call()
    assert vault.remember("x", user="u").user == "u"


@pytest.mark.parametrize("scope", ["user", "project", "session"])
def test_ids_are_opaque_and_compared_exactly(vault, scope):
    ids = ["team-a", "team_a", "team%", "Team-A", "a/b?c#d", "0b6f3a52-6f0e-4c5e-9d7a-3f1c2b4a5d6e"]
    for number, id in enumerate(ids):
        vault.remember(f"The standup is in room {number}.", **{scope: id})
    for number, id in enumerate(ids):
        assert texts(vault.search("standup", **{scope: id})) == [
            f"The standup is in room {number}."
        ]


def test_a_project_sees_itself_and_what_has_no_project(vault):
    for project in ("a", "b", None):
        vault.remember(f"The linter of {project} is strict.", project=project)

    def seen(**scope):
        return {hit.memory.project for hit in vault.search("linter", **scope)}

    assert seen(project="a") == {"a", None}
    assert seen() == {"a", "b", None}
    assert [memory.project for memory in vault.list(project="a")] == ["a"]
    vault.admin.set_policy(cross_project=True)
    assert seen(project="a") == {"a", "b", None}


def test_merged_projects_answer_to_both_names(vault):
    vault.remember("Old notes", project="old")
    vault.remember("New notes", project="new")
    assert vault.admin.merge_projects("old", "new") == 1
    assert vault.admin.merge_projects("new", "old") == 0
    assert vault.remember("More", project="old").project == "new"
    assert vault.count(project="old") == 3
    assert [(tally.name, tally.count) for tally in vault.projects()] == [("new", 3)]


def test_filters_narrow_lists_and_searches_alike(vault):
    vault.capture(
        [user("Cache the index"), assistant("Cache is on")], source="cli", said_at=at(1, 5)
    )
    vault.remember("Cache for an hour", kind="decision", metadata={"area": "web", "tier": 1})
    cases = [
        ({"role": "assistant"}, {"Cache is on"}),
        ({"source": "cli", "origin": "person"}, {"Cache the index"}),
        ({"kind": ["decision", "lesson"]}, {"Cache for an hour"}),
        ({"metadata": {"area": "web", "tier": 1.0}}, {"Cache for an hour"}),
        ({"metadata": {"tier": "1"}}, set()),
        ({"since": at(1, 5), "until": at(1, 6)}, {"Cache the index", "Cache is on"}),
        ({"until": at(1, 5)}, set()),
    ]
    for filters, expected in cases:
        assert set(texts(vault.list(**filters))) == expected
        assert set(texts(vault.search("cache", **filters))) == expected
        assert vault.count(**filters) == len(expected)


def test_days_are_the_callers_days(vault):
    tokyo = timezone(timedelta(hours=9))
    vault.capture([user("Just after midnight")], said_at=datetime(2026, 1, 10, 0, 30, tzinfo=tokyo))
    day = datetime(2026, 1, 10, tzinfo=tokyo)
    assert vault.count(since=day, until=day + timedelta(days=1)) == 1
    assert vault.count(since=day - timedelta(days=1), until=day) == 0
    assert [(str(a.day), a.count) for a in vault.activity()] == [("2026-01-10", 1)]


def test_lists_page_and_sessions_outline(vault):
    for day in (1, 2, 3):
        turn = [user(f"Ask {day}"), assistant(f"Answer {day}")]
        vault.capture(turn, session=f"s{day}", said_at=at(1, day), project="p")
    assert texts(vault.list(limit=2, offset=1)) == ["Ask 3", "Answer 2"]
    outlines = [(s.id, s.project, s.messages, s.opening) for s in vault.sessions(limit=2)]
    assert outlines == [("s3", "p", 2, "Ask 3"), ("s2", "p", 2, "Ask 2")]


def test_sessions_are_outlined_whole_however_their_messages_interleave(vault, monkeypatch):
    monkeypatch.setattr("aforesaid.store.overviews._LONG_SESSION", 2)
    days = {"a": [1, 2, 20], "b": [10, 11, 12, 13, 14, 15, 19], "c": [3, 18], "d": [4], "e": [5]}
    for session, its_days in days.items():
        vault.capture(
            [user(f"Day {day}") | {"said_at": at(1, day)} for day in its_days], session=session
        )
    expected = [(session, len(days[session]), at(1, days[session][0])) for session in "abced"]
    for limit in (1, 2, 4):
        pages = [vault.sessions(limit=limit, offset=start) for start in range(0, 6, limit)]
        assert [(s.id, s.messages, s.started_at) for page in pages for s in page] == expected


def test_status_and_users_count_across_all_users(vault):
    vault.capture([user("One"), user("Two")], user="ann", source="codex", said_at=at(1, 1))
    vault.capture([user("Three")], said_at=at(1, 2))
    vault.remember("Four", user="ann", source="codex", said_at=at(1, 3))
    status = vault.admin.status()
    assert [
        [(one.name, one.count, one.last_at) for one in tallies]
        for tallies in (status.kinds, status.sources, vault.admin.users())
    ] == [
        [("fact", 1, at(1, 3)), ("message", 3, at(1, 2))],
        [("codex", 3, at(1, 3)), (None, 1, at(1, 2))],
        [("ann", 3, at(1, 3)), (None, 1, at(1, 2))],
    ]


def test_a_short_id_does_for_the_whole(vault):
    note = vault.remember("Short ids work")
    assert vault.get(note.short_id.upper()) == note
    assert vault.get(note.id[:3]) is None
    assert vault.get("no-such-id") is None
