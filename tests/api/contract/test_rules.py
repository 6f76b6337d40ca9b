"""Where retention, dates and the policy meet other features."""

from datetime import date, datetime

import pytest

import aforesaid
from aforesaid import Retention
from tests.support.talk import at, texts, user


def test_retention_follows_a_merged_project(vault):
    vault.admin.set_policy(retention=[Retention(days=30, project="/work/api")])
    vault.admin.merge_projects("/work/api", "example.test/api")
    for project in ("example.test/api", "other"):
        vault.capture([user(f"old {project}")], project=project, said_at=at(1, 1, year=2020))
    assert texts(vault.list()) == ["old other"]


def test_retention_counts_a_documents_age_from_its_last_change(vault, new_vault):
    for key in ("rewritten", "stale"):
        document = vault.documents.put(key, "First draft")
    year, other = f'"{document.said_at:%Y}-', new_vault()
    other.import_([line.replace(year, '"2020-') for line in vault.export()])
    other.documents.put("rewritten", "Second draft")
    other.admin.set_policy(retention=[Retention(days=30)])
    assert texts(other.documents.list()) == ["Second draft"]


def test_as_of_a_date_ends_with_that_day(vault):
    vault.remember("Late", said_at=datetime(2025, 3, 1, 23, 59).astimezone())
    vault.remember("Next midnight", said_at=datetime(2025, 3, 2).astimezone())
    assert texts(vault.list(as_of=date(2025, 3, 1))) == ["Late"]


def test_the_brief_keeps_to_its_project_when_recall_is_widened(vault):
    vault.admin.set_policy(cross_project=True)
    vault.capture([user("Port the parser")], session="a", project="p", said_at=at(1, 1))
    vault.capture([user("Other work")], session="b", project="q", said_at=at(1, 2))
    assert texts(vault.recall("hello", project="p", session="c", opening=True).hits) == [
        "Port the parser"
    ]


def test_filters_on_ids_take_short_ids(vault):
    old = vault.remember("Old")
    new = vault.remember("New", cites=[old.id], supersedes=old.id)
    assert texts(vault.list(cites=old.short_id)) == ["New"]
    assert texts(vault.list(superseded_by=new.short_id, state="any")) == ["Old"]
    assert vault.list(cites=old.id[:1]) == []


def test_arguments_of_the_wrong_type_get_our_own_error(vault):
    for call in (
        lambda: vault.recall("x", visible=[None]),
        lambda: vault.admin.backup(None),
        lambda: vault.admin.restore("~no-such-user/backup.db"),
        lambda: vault.admin.use_model(None),
        lambda: Retention(days=1, project=5),
        lambda: aforesaid.open("a\0b"),
    ):
        with pytest.raises(aforesaid.InvalidInputError):
            call()
