"""The shared partition, a user's own pause, and "not relevant"."""

import pytest

from aforesaid import AccessDeniedError, InvalidInputError, NotFoundError
from tests.support.talk import assistant, texts, user

DECISION = "Invoices are rounded half-even, line by line."
QUESTION = "How are invoices rounded?"


def test_every_user_is_given_what_is_shared_with_its_author(vault):
    note = vault.remember(DECISION, kind="decision", shared=True, user="ann", author="bo")
    assert (note.shared, note.user, note.author) == (True, None, "ann")
    for name in ("ann", "bo", None):
        assert f"decision (shared by ann): {DECISION}" in vault.recall(QUESTION, user=name).text
        assert [hit.memory for hit in vault.search("invoices", user=name)] == [note]
        assert vault.get(note.short_id, user=name) == note
        assert (vault.list(user=name), vault.list(user=name, shared=True)) == ([], [note])
    assert vault.search("invoices", user="bo", shared=False) == []
    assert vault.injections(user="bo")[0].items[0].memory == note
    assert vault.admin.find(note.id) == note
    assert vault.admin.users() == []


def test_a_task_in_a_project_is_given_what_was_shared_there(vault):
    vault.remember(DECISION, shared=True, user="ann", project="shop")
    task = "Add a discount line to the invoices and keep them rounded properly"
    assert DECISION in vault.recall(task, user="bo", project="shop", session="s").text
    assert vault.recall(task, user="bo", project="garden", session="t").text == ""


def test_sharing_a_message_shares_its_words_alone_until_it_is_taken_back(vault):
    said = [user("My quillfern password hint."), assistant(DECISION)]
    labels = {"session": "s", "turn": "t", "metadata": {"quillfern": 1}}
    _, answer = vault.capture(said, user="ann", steps=[{"edit": "quillfern.py"}], **labels).memories
    copy = vault.share(answer.id, user="ann")
    assert vault.share(answer.id, user="ann") == copy
    seen = (vault.context(copy.id, user="bo"), vault.steps(copy.id, user="bo"))
    assert seen == ([copy], [])
    assert "quillfern" not in repr(vault.recall(QUESTION, user="bo"))
    with pytest.raises(NotFoundError):
        vault.share(answer.id, user="bo")

    assert vault.unshare(answer.id, user="ann").shared == 1
    assert (vault.search("invoices", user="bo"), vault.count(user="ann")) == ([], 2)
    with pytest.raises(InvalidInputError, match="is not shared"):
        vault.unshare(answer.id, user="ann")
    assert vault.share(answer.id, user="ann").text == DECISION


def test_erasure_says_how_much_was_shared_and_reaches_it(vault):
    note = vault.remember(DECISION, user="ann")
    vault.share(note.id, user="ann")
    vault.remember("Deploys go out on Tuesdays.", shared=True, user="ann")
    kept = vault.remember("Bo's stays.", shared=True, user="bo")
    assert vault.preview_forget(user="ann").shared == 2
    erasure = vault.forget(note.id, user="ann")
    assert (erasure.count, erasure.shared) == (2, 1)
    assert vault.forget(user="ann").shared == 1
    assert vault.list(shared=True) == [kept]


def test_what_is_shared_survives_an_export_and_is_in_nobodys_profile(vault, new_vault):
    vault.remember("I am allergic to peanuts.", shared=True, user="ann")
    vault.forget(vault.remember("Gone.", shared=True).id)
    lines, copy = list(vault.admin.export()), new_vault()
    copy.import_(lines)
    assert list(copy.admin.export()) == lines
    assert copy.list(shared=True) == vault.list(shared=True)
    assert copy.profile(user="bo").hits == []


@pytest.mark.parametrize("new_vault", ["sqlite", "postgres"], indirect=True)
def test_members_change_what_they_shared_and_the_owner_anything(vault):
    note = vault.remember(DECISION, shared=True, user="ann")
    for change in (
        lambda: vault.edit(note.id, text="No.", user="bo"),
        lambda: vault.retire(note.id, user="bo"),
        lambda: vault.forget(note.id, user="bo"),
        lambda: vault.unshare(note.id, user="bo"),
        lambda: vault.forget(shared=True, author="ann", user="bo"),
        lambda: vault.remember("No.", shared=True, supersedes=note.id, user="bo"),
    ):
        with pytest.raises(AccessDeniedError, match="Only whoever shared"):
            change()
    assert vault.forget(shared=True, user="bo").count == 0
    with pytest.raises(InvalidInputError):
        vault.capture([user("Into the shared partition?")], user=" ")
    assert vault.edit(note.id, text="Half-even.", user="ann").shared
    assert texts(vault.search("half-even", user="bo")) == ["Half-even."]
    assert vault.forget(note.id).count == 1


def test_a_pause_can_be_one_users(vault):
    assert vault.admin.pause(user="ann").paused
    assert vault.capture([user("Unsaid.")], user="ann").skipped == {"paused": 1}
    assert vault.capture([user("Said.")], user="bo").added == 1
    assert not vault.admin.policy().paused
    assert [vault.admin.pauses(user=one).paused for one in ("ann", "bo")] == [True, False]
    assert not vault.admin.resume(user="ann").paused
    assert vault.capture([user("Said later.")], user="ann").added == 1


def test_not_relevant_holds_for_such_prompts_and_that_user_until_it_is_undone(vault):
    text = f"{DECISION} The auditors asked for that after the March close."
    note = vault.remember(text, shared=True, user="ann")
    vault.capture([user(QUESTION)], user="bo", session="s", turn="t")
    assert vault.recall(QUESTION, user="bo", session="s", turn="t").hits
    vault.dismiss(note.id, user="bo")
    assert text not in vault.recall("And how do we round our invoices?", user="bo").text
    assert text in vault.recall("What did the auditors ask after the March close?", user="bo").text
    assert text in vault.recall(QUESTION, user="ann").text
    assert text in texts(vault.search(QUESTION, user="bo"))
    assert vault.dismissed(user="bo") == [note]
    vault.dismiss(note.id, undo=True, user="bo")
    assert text in vault.recall(QUESTION, user="bo").text


def test_a_copy_goes_with_whatever_takes_its_original_along(vault):
    [said] = vault.capture([user(DECISION)], user="ann").memories
    copy = vault.share(vault.remember("Half-even.", cites=[said.id], user="ann").id, user="ann")
    vault.edit(copy.id, metadata={"team": "billing"}, user="ann")
    assert vault.forget(said.id, user="ann").shared == 1
    assert vault.list(shared=True) == []


def test_a_merge_of_ones_own_projects_hides_nothing_that_is_shared(vault):
    vault.remember("Something of her own.", user="ann", project="old")
    vault.documents.put("a", DECISION, shared=True, user="ann", project="old")
    vault.admin.merge_projects("old", "new", user="ann")
    assert vault.documents.put("a", DECISION, shared=True, user="ann", project="old").shared
    for name in ("old", "new"):
        assert DECISION in texts(vault.search("invoices", user="ann", project=name))


def test_a_restore_keeps_a_users_pause(vault, tmp_path):
    vault.remember("Ann's.", user="ann")
    vault.admin.backup(tmp_path / "before.db")
    vault.admin.pause(user="ann")
    vault.admin.restore(tmp_path / "before.db")
    assert vault.capture([user("Unsaid.")], user="ann").added == 0
