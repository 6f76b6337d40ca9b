from collections import defaultdict

import pytest

import aforesaid
from aforesaid import InvalidInputError, NotFoundError
from aforesaid.values.identity import hint_of, mark_of
from tests.support.talk import assistant, at, files_holding, texts, user

LOCKER = "The locker word is quillfern."


def test_forgetting_one_user_leaves_the_others(vault):
    for name in ("u1", "u2", None):
        for number in range(3):
            vault.remember(f"Note {number}", user=name)
    assert vault.preview_forget(user="u1").count == 3
    assert vault.forget(user="u1").count == 3
    assert {(tally.name, tally.count) for tally in vault.admin.users()} == {("u2", 3), (None, 3)}
    assert vault.forget(everything=True).count == 3
    assert vault.count(user="u2") == 3


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"user": None},
        {"user": ""},
        {"project": " "},
        {"sesion": "s"},
        {"state": "any"},
        {"kind": []},
        {"metadata": {}},
        {"user": "u", "session": None},
        {"user": "u", "session": ""},
        {"user": "u", "id": []},
        {"user": "u", "id": None},
        {"user": "u", "id": ""},
    ],
    ids=str,
)
def test_an_empty_or_misspelt_filter_never_means_everything(vault, selection):
    for name in ("u", None):
        vault.remember("Keep me", user=name, session="s")
    with pytest.raises(InvalidInputError):
        vault.forget(**selection)
    assert vault.admin.status().memories == 2


@pytest.mark.parametrize(
    "selection",
    [{"session": "a"}, {"project": "a"}, {"source": "a"}, {"since": at(1, 1), "until": at(2, 1)}],
    ids=str,
)
def test_a_filter_takes_its_matches_retired_or_not_and_nothing_else(vault, selection):
    turn = [user("Going"), assistant("Gone")]
    captured = vault.capture(turn, session="a", project="a", source="a", said_at=at(1, 15))
    vault.retire(captured.memories[0].id)
    vault.remember("Staying")
    assert texts(vault.preview_forget(**selection).sample) == ["Going", "Gone"]
    assert vault.forget(**selection).count == 2
    assert texts(vault.list(state="any")) == ["Staying"]


def test_one_unknown_id_erases_nothing(vault):
    note = vault.remember("Keep me")
    with pytest.raises(NotFoundError):
        vault.forget([note.id, "0" * 16])
    assert vault.get(note.id) == note


@pytest.mark.parametrize(
    "identity",
    [{"session": "s", "turn": "t"}, {"session": "s"}, {"said_at": at(1, 1)}],
    ids=str,
)
def test_what_is_forgotten_stays_gone_but_can_be_said_anew(vault, identity):
    transcript = [user("Hello"), user(LOCKER), assistant("Noted.")]
    secret = vault.capture(transcript, **identity).memories[1]
    assert texts(vault.search("locker word"))[0] == LOCKER
    vault.forget(secret.id)
    assert vault.capture(transcript, **identity).skipped == {"duplicate": 2, "erased": 1}
    assert LOCKER not in texts(vault.search("locker word quillfern")) + texts(vault.list())
    assert (vault.get(secret.id), vault.recall("What is the locker word?").text) == (None, "")
    assert vault.capture([user(LOCKER)], session=identity.get("session")).added == 1


def test_derived_notes_go_too(vault):
    message = vault.capture([user(LOCKER)]).memories[0]
    note = vault.remember("The word starts with q.", cites=[message.id])
    vault.remember("They like plants.", kind="reflection", cites=[note.id])
    assert vault.preview_forget(message.id).derived == 2
    erasure = vault.forget(message.id)
    assert (erasure.count, erasure.derived, vault.count(state="any")) == (1, 2, 0)


@pytest.mark.parametrize("turn", ["t", None])
def test_the_preview_offers_the_answers_that_may_repeat_it(vault, turn):
    note = vault.remember(LOCKER)
    vault.capture([user("Good morning"), assistant("Morning!")], session="s")
    question = "What is the locker word?"
    assert vault.recall(question, session="s", turn=turn).hits
    vault.capture([user(question), assistant("It is quillfern.")], session="s", turn=turn)
    assert texts(vault.preview_forget(note.id).echoes) == ["It is quillfern."]
    assert vault.forget(note.id, echoes=True).count == 2
    assert "quillfern" not in "".join(vault.export())


def test_the_preview_offers_the_message_that_a_note_quotes(vault):
    vault.capture([user("Remember that the locker word is quillfern.")])
    (note,) = vault.list(kind=["fact", "preference"])
    assert [echo.kind for echo in vault.preview_forget(note.id).echoes] == ["message"]


def test_erasing_a_successor_does_not_revive_what_it_superseded(vault):
    old = vault.remember("Old")
    vault.forget(vault.remember("New", supersedes=old.id).id)
    assert (vault.list(), vault.get(old.id).superseded_by) == ([], None)


def test_erased_messages_whose_tombstones_look_alike_all_stay_gone(vault):
    by_hint = defaultdict(list)
    for text in (f"Line {number}" for number in range(1000)):
        by_hint[hint_of(mark_of("user", text))].append(text)
    twins = next(alike for alike in by_hint.values() if len(alike) == 2)
    thread = [user(twins[0]), assistant("Noted."), user(twins[1])]
    vault.capture(thread, session="s")
    vault.forget(session="s")
    assert vault.capture(thread, session="s").skipped == {"erased": 3}


def test_an_erased_users_id_does_not_return_with_a_retry_or_an_import(tmp_path):
    labels = {"user": "quillfern@example.test", "session": "s"}
    with aforesaid.open(tmp_path / "vault.db") as vault:
        vault.capture([user("Hello")], **labels)
        lines = list(vault.admin.export())
        vault.forget(user=labels["user"])
        assert vault.capture([user("Hello")], **labels).skipped == {"erased": 1}
        vault.admin.backup(tmp_path / "after-retry")
        assert vault.import_(lines).skipped == {"erased": 1}
    assert files_holding(tmp_path, "quillfern") == []


def test_a_restore_honours_tombstones_that_came_by_import(new_vault, tmp_path):
    old, new = new_vault(), new_vault()
    old.remember(LOCKER, user="u")
    old.admin.backup(tmp_path / "backup")
    old.forget(user="u")
    new.import_(list(old.admin.export()))
    new.admin.restore(tmp_path / "backup")
    assert new.count(user="u") == 0
