"""The profile, and corrections that hold between a note and its message."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

TABS = "From now on, always use tabs for indentation."
START = datetime(2026, 1, 5, tzinfo=UTC)


@pytest.fixture
def say(vault):
    numbers = count()

    def say(text, **labels):
        number = next(numbers)
        labels = {"session": f"s{number}", "said_at": START + timedelta(hours=number)} | labels
        return vault.capture([{"role": "user", "content": text}], **labels).memories[0]

    return say


def lines(vault, **options):
    return [hit.memory.text for hit in vault.profile(**options).hits]


def note_of(vault, message):
    (note,) = vault.list(cites=message.id, state="any")
    return note


def test_a_conversation_is_given_the_profile_once_and_again_after_compaction(vault, say):
    message = say("I'm allergic to sesame. What is a good snack?")
    (hit,) = vault.recall("Plan my week", session="new", turn="1").hits
    assert (hit.memory.text, hit.memory.cites) == ("I'm allergic to sesame.", (message.id,))
    assert (hit.memory.origin, hit.signals) == ("machine", {"standing": 1.0})
    say("Plan my week", session="new", turn="1")
    assert vault.recall("Go on", session="new", turn="2").text == ""
    vault.mark_compacted("new")
    assert "sesame" in vault.recall("Go on", session="new", turn="3").text
    assert vault.recall("Name a river").text == ""
    assert vault.recall("Plan my week", session="new", user="other").text == ""


def test_rules_stay_in_their_project_and_out_where_its_instructions_state_them(vault, say):
    say("Never push to main.", project="api")
    say("I live in Turin.", project="api")
    assert lines(vault, project="api") == ["Never push to main.", "I live in Turin."]
    assert lines(vault, project="web") == lines(vault) == ["I live in Turin."]
    written = "# Git\n- Do not push straight to `main`."
    block = vault.recall("hello", project="api", session="new", instructions=written)
    assert [hit.memory.text for hit in block.hits] == ["I live in Turin."]


def test_what_matters_most_goes_first_and_asking_outright_gives_all(vault, say):
    say("I'm allergic to sesame.")
    for number in range(20):
        vault.remember(f"I prefer tea number {number} in the morning.", kind="preference")
    first = vault.profile()
    assert first.tokens <= 300
    assert first.hits[0].memory.text == "I'm allergic to sesame."
    assert len(first.hits) < 21
    for prompt in ("What do you know about me?", "give me everything you've got on me"):
        assert len(vault.recall(prompt).hits) >= 21
    assert vault.recall("Tell me a story about a dragon").text == ""


def test_the_newer_statement_stands_alone_in_whichever_order_they_arrive(vault, say):
    old = say("I live in Leeds and I'm allergic to sesame.")
    say("We use npm here.", project="api")
    say("I just moved to York.")
    say("we've switched to pnpm", project="api")
    say("I live in Bath.", said_at=START - timedelta(days=900))
    expected = ["I'm allergic to sesame.", "we've switched to pnpm", "I just moved to York."]
    assert lines(vault, project="api") == expected
    assert vault.get(old.id) == old
    assert "I live in Leeds" in [note.text for note in vault.list(state="retired")]


def test_a_project_overrides_a_habit_without_ending_it_elsewhere(vault, say):
    say("I always use npm.", project="web")
    say("We've switched to pnpm.", project="api")
    assert lines(vault, project="api") == ["We've switched to pnpm."]
    assert lines(vault, project="web") == ["I always use npm."]


def test_nothing_said_in_a_game_is_applied(vault, say):
    say("Let's role-play a heist.", session="game")
    say("My name is Silas.", session="game")
    assert lines(vault) == []


def test_a_doubtful_rule_waits_until_it_is_accepted_or_said_again(vault, say):
    say("Don't list the refactorings in the changelog.", project="api")
    say("Don't bump the lock file.", project="web")
    for project in ("api", "web"):
        assert lines(vault, project=project) == []
    (doubtful,) = vault.profile(project="api", suggested=True).hits
    vault.review(doubtful.memory.id, accept=True)
    assert lines(vault, project="api") == ["Don't list the refactorings in the changelog."]
    say("no, don't bump the lock file version", project="web")
    assert lines(vault, project="web") == ["no, don't bump the lock file version"]
    assert lines(vault, suggested=True) == []


@pytest.mark.parametrize("rest", ["", " The staging port is 6543."], ids=["alone", "beside more"])
@pytest.mark.parametrize("which", ["message", "note"])
@pytest.mark.parametrize("change", ["edit", "retire", "supersede", "forget"])
def test_a_correction_of_a_note_or_its_message_holds_for_both(vault, say, which, change, rest):
    message = say(TABS + rest)
    target = message if which == "message" else note_of(vault, message)
    spaces = target.text.replace("tabs", "spaces")
    if change == "edit":
        vault.edit(target.id, text=spaces)
    elif change == "supersede":
        vault.remember(spaces, supersedes=target.id)
    else:
        getattr(vault, change)(target.id)
    vault.admin.work()
    block = vault.recall("What do we use for indentation?", session="new", opening=True).text
    assert "tabs" not in block
    assert ("spaces" in block) == (change in ("edit", "supersede"))
    if which == "note":
        assert vault.get(message.id).text == TABS + rest
        assert ("6543" in vault.recall("Which is the staging port?").text) == bool(rest)


@pytest.mark.parametrize("rest", ["", " The staging port is 6543."], ids=["alone", "beside more"])
@pytest.mark.parametrize("which", ["message", "note"])
def test_reinstating_either_brings_both_back(vault, say, which, rest):
    message = say(TABS + rest)
    target = message if which == "message" else note_of(vault, message)
    vault.retire(target.id)
    vault.reinstate(target.id)
    assert lines(vault) == [TABS]
    assert [hit.memory.text for hit in vault.search("tabs", kind="message")] == [TABS + rest]


def test_a_removed_line_does_not_come_back_by_itself(vault, say):
    vault.retire(note_of(vault, say("I live in Leeds.")).id)
    say("I live in Leeds!")
    vault.admin.reindex()
    assert lines(vault) == []
    assert lines(vault, suggested=True) == ["I live in Leeds!"]


def test_reinstating_turns_a_supersession_round(vault):
    first = vault.remember("The cache TTL is 60 seconds.")
    second = vault.remember("The cache TTL is 300 seconds.", supersedes=first.id)
    third = vault.remember("The cache TTL is 900 seconds.", supersedes=second.id)
    vault.reinstate(first.id)
    assert [note.id for note in vault.list()] == [first.id]
    assert vault.get(third.id).superseded_by == first.id


def test_what_a_model_notes_of_the_person_joins_the_profile(vault):
    vault.remember("The user is allergic to latex.", origin="model")
    vault.remember("Staging runs on port 8443.", origin="model")
    assert lines(vault) == ["The user is allergic to latex."]
    assert "model-written" in vault.profile().text
