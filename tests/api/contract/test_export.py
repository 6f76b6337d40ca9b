import json
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pytest

import aforesaid
from aforesaid import AccessDeniedError, InvalidInputError, Retention
from tests.support.talk import assistant, at, texts, user

TURN = [user("Line\u2028break, Łódź", name="Ann"), assistant("Sure.\n\n# Not a heading")]


@pytest.fixture
def filled(vault):
    vault.admin.set_policy(retention=[Retention(days=9000, kind="message")])
    request = vault.capture(TURN, session="s", turn="t", project="p", said_at=at(1, 1)).memories[0]
    old = vault.remember("Use the queue", kind="decision", because="locks", cites=[request.id])
    vault.record_outcome(old.id, "Slow")
    vault.remember("Write directly", supersedes=old.id, pinned=True, metadata={"a": [1.5, None]})
    vault.documents.put("/notes.md", "A file", user="u", expires_at=at(1, 1, year=2999))
    vault.forget(vault.capture([user("Erased")], session="s", turn="gone").memories[0].id)
    vault.admin.merge_projects("old-name", "p")
    return vault


def test_an_export_round_trips_exactly(filled, new_vault):
    lines, copy = list(filled.admin.export()), new_vault()
    assert copy.import_(lines).added == 5
    assert list(copy.admin.export()) == lines == "".join(lines).splitlines(keepends=True)
    assert copy.list(state="any") == filled.list(state="any")
    assert copy.admin.policy() == filled.admin.policy()
    assert texts(copy.search("file", user="u")) == ["A file"]
    assert copy.import_(lines).skipped == {"duplicate": 5}
    assert copy.capture(TURN, session="s", turn="t").added == 0
    assert copy.capture([user("Erased")], session="s", turn="gone").skipped == {"erased": 1}


def test_one_users_export_holds_only_theirs(filled, new_vault):
    copy = new_vault()
    copy.import_(filled.export(user="u"), user="u")
    assert [(tally.name, tally.count) for tally in copy.admin.users()] == [("u", 1)]
    with pytest.raises(AccessDeniedError):
        copy.import_(list(filled.export()), user="u")


def test_an_import_does_not_bring_back_what_was_erased(filled):
    lines = list(filled.export())
    filled.forget(session="s")
    assert filled.import_(lines).skipped == {"erased": 3, "duplicate": 1}


def test_an_exports_retention_does_not_reach_a_vault_in_use(filled, new_vault):
    other = new_vault()
    other.remember("Mine")
    other.import_(list(filled.admin.export()))
    assert other.admin.policy().retention == ()


def test_a_cut_export_is_named_as_such_and_can_be_completed(filled, new_vault):
    lines, copy = list(filled.export()), new_vault()
    with pytest.raises(InvalidInputError, match="cut short"):
        copy.import_(lines[:-3])
    copy.import_(lines)
    assert list(copy.export()) == lines


@pytest.mark.parametrize(
    "damage",
    [
        {"type": "Memory"},
        {"id": "x"},
        {"kind": "poem"},
        {"said_at": 5},
        {"version": 7},
        {"cites": 3},
    ],
    ids=str,
)
def test_a_bad_line_is_named(filled, new_vault, damage):
    header, _, memory, *rest = filled.export()
    with pytest.raises(InvalidInputError, match="Line 2"):
        new_vault().import_([header, json.dumps(json.loads(memory) | damage), *rest])


def test_an_export_that_has_lost_a_line_says_so(filled, new_vault):
    header, alias, _, *rest = filled.export()
    copy = new_vault()
    with pytest.raises(InvalidInputError, match="only 3 of its 4"):
        copy.import_([header, alias, *rest])
    assert copy.count(state="any") == 3


def test_a_newer_export_is_refused(vault):
    with pytest.raises(InvalidInputError, match="newer version"):
        vault.import_([json.dumps({"type": "header", "format": "aforesaid", "version": 99})])


def test_markdown_quotes_what_was_said(filled):
    markdown = "".join(filled.export(format="markdown"))
    assert "## p · Session s\n" in markdown
    assert "> Sure.\n>\n> # Not a heading\n" in markdown
    assert "> Because: locks\n>\n> Outcome: Slow\n" in markdown


def test_a_vault_that_has_come_to_require_a_user_round_trips(filled, new_vault):
    filled.admin.set_policy(require_user=True)
    lines, copy = list(filled.admin.export()), new_vault()
    copy.import_(lines)
    assert list(copy.admin.export()) == lines


def test_an_import_leaves_out_all_that_derives_from_what_was_erased(vault, new_vault):
    other, message = new_vault(), vault.capture([user("The source")]).memories[0]
    other.import_(list(vault.export()))
    note = other.remember("A note", cites=[message.id])
    other.remember("A note on the note", cites=[note.id])
    vault.forget(message.id)
    assert vault.import_(list(other.export())).skipped == {"erased": 3}


@pytest.mark.parametrize(
    "lines",
    [None, Path("export.jsonl"), [b"{}"], [None], TextIOWrapper(BytesIO(b"\xff"), "utf-8")],
    ids=lambda lines: type(lines).__name__,
)
def test_what_is_not_lines_of_text_is_refused(tmp_path, lines):
    with aforesaid.open(tmp_path / "vault.db") as vault, pytest.raises(InvalidInputError):
        vault.import_(lines)


def test_joining_two_vaults_does_not_interleave_their_conversations(vault, new_vault):
    other = new_vault()
    first = vault.capture([user("Here"), assistant("Here too")]).memories[0]
    other.capture([user("There"), assistant("There too"), user("There again")])
    vault.import_(list(other.export()))
    joined = texts(vault.context(first.id, after=9))
    assert joined == ["Here", "Here too", "There", "There too", "There again"]
