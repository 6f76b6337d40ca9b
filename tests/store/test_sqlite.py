"""What only a vault in a file can get wrong: its bytes, its backups, and files that are not one."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import apsw
import pytest

import aforesaid
from aforesaid import InvalidInputError, Settings, StorageError
from aforesaid.engine import background
from aforesaid.store.sqlite import database
from tests.support.keys import random_text
from tests.support.machine import wait_until
from tests.support.talk import assistant, at, files_holding, texts, user


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "vault.db"


@pytest.fixture
def vault(path):
    with aforesaid.open(path) as vault:
        yield vault


def keywords_only(path, **options):
    return aforesaid.open(path, settings=Settings(embedding="off"), **options)


def test_a_vault_is_private_to_its_user(vault, path):
    vault.remember("Mine")
    assert not any(file.stat().st_mode & 0o077 for file in [path.parent, *path.parent.iterdir()])


def test_a_secret_never_reaches_disk(vault, path):
    token = random_text(32)
    vault.capture([user(f"export SHOP_API_TOKEN={token} <private>hushword</private> visible")])
    assert files_holding(path.parent, "visible")
    assert files_holding(path.parent, token) == files_holding(path.parent, "hushword") == []


def test_erasure_leaves_no_byte_even_with_another_connection_open(vault, path):
    with aforesaid.open(path) as other:
        who = {"user": "zephyrmarl42@example.test"}
        message = vault.capture([user("The code is zephyrmarl42.")], **who).memories[0]
        vault.edit(message.id, text="It is zephyrmarl42, really.", **who)
        assert other.recall("Is it really zephyrmarl42?", **who).hits
        assert not vault.forget(message.id, **who).pending
        assert files_holding(path.parent, "zephyrmarl42") == []
        assert other.search("zephyrmarl42", **who) == []


def test_erasure_leaves_no_byte_after_pages_were_split_and_merged(path):
    chance, words = random.Random(1), {}
    with keywords_only(path) as vault:
        for number in range(600):
            word = f"marker{number:04}x"
            note = vault.remember(f"{word} " * chance.choice([1, 5, 20, 60]))
            words[note.id] = word
        for id in chance.sample(sorted(words), 300):
            vault.edit(id, text=f"{words[id]} " * chance.choice([2, 30, 90, 500]))
        doomed = chance.sample(sorted(words), 450)
        for start in range(0, len(doomed), 15):
            vault.forget(doomed[start : start + 15])
    data = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert {id for id, word in words.items() if word.encode() in data} == words.keys() - doomed


def test_a_long_reader_makes_erasure_pending_until_it_leaves(path, monkeypatch):
    monkeypatch.setattr(database, "_READER_WAIT_MS", 10)
    monkeypatch.setattr(background, "_IDLE_S", 0.1)
    with keywords_only(path) as vault:
        note = vault.remember("zephyrmarl42")
        with closing(apsw.Connection(str(path))) as reader, reader:
            reader.execute("SELECT count(*) FROM memories").fetchall()
            assert vault.forget(note.id).pending
            assert vault.admin.status().erasure_pending
        wait_until(lambda: not vault.admin.status().erasure_pending)
        assert files_holding(path.parent, "zephyrmarl42") == []


@pytest.mark.parametrize("embedding", ["inline", "off"])
def test_opening_sweeps_what_has_expired(path, embedding):
    with keywords_only(path, clock=lambda: at(1, 1)) as vault:
        vault.remember("zephyrmarl42", expires_at=at(1, 1) + timedelta(hours=1))
    with aforesaid.open(path, settings=Settings(embedding=embedding)):
        assert files_holding(path.parent, "zephyrmarl42") == []


def test_scrub_leaves_no_byte(vault, path):
    vault.admin.set_policy(mask_secrets=False)
    vault.capture([user("postgres://app:not-a-real-pw@db.example.test/shop")])
    vault.admin.scrub()
    assert files_holding(path.parent, "not-a-real-pw") == []


def test_restore_goes_back_but_keeps_erasures_and_the_log(vault, path, tmp_path):
    vault.capture([user("Tulips need cold soil."), assistant("And sun.")])
    secret = vault.remember("zephyrmarl42")
    vault.admin.backup(tmp_path / "backup.db")
    vault.forget(secret.id)
    later = vault.remember("Roses came later.")
    with aforesaid.open(path) as other:
        assert other.search("roses")
        vault.admin.restore(tmp_path / "backup.db")
        other.remember("Lilies came last.")
        assert set(texts(other.search("flowers"))) == {
            "Tulips need cold soil.",
            "And sun.",
            "Lilies came last.",
        }
    assert files_holding(path.parent, "zephyrmarl42") == []
    assert vault.log(id=later.id, action="created")
    assert vault.admin.verify() == []


def test_a_backup_restores_into_a_new_vault_with_its_users_logs(vault, tmp_path):
    note = vault.remember("Tulips need cold soil.", user="ann")
    vault.admin.backup(tmp_path / "backup.db")
    with aforesaid.open(tmp_path / "new.db") as new:
        new.admin.restore(tmp_path / "backup.db")
        assert [entry.action for entry in new.log(user="ann")] == ["created"]
        assert new.list(user="ann") == [note]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5])
def test_a_cut_backup_changes_nothing(vault, path, kept):
    vault.remember("Live")
    backup = path.parent / "backup.db"
    vault.admin.backup(backup)
    cut = backup.read_bytes()[: int(backup.stat().st_size * kept)]
    backup.write_bytes(cut)
    before = set(path.parent.iterdir())
    with pytest.raises(StorageError, match=r"backup\.db"):
        vault.admin.restore(backup)
    assert (texts(vault.list()), backup.read_bytes()) == (["Live"], cut)
    assert set(path.parent.iterdir()) == before


def test_a_backup_inside_the_data_folder_survives_its_restore(vault, path):
    vault.remember("First")
    backup = path.parent / "backup.db"
    vault.admin.backup(backup)
    saved = backup.read_bytes()
    vault.remember("Second")
    with pytest.raises(InvalidInputError, match="exists"):
        vault.admin.backup(backup)
    vault.admin.restore(backup)
    assert (texts(vault.list()), backup.read_bytes()) == (["First"], saved)


def refused(path, reason):
    before = path.read_bytes()
    with pytest.raises(StorageError, match=reason):
        aforesaid.open(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("content", ["Dear diary,\n" * 500, "hi\n", "x"])
def test_a_file_that_is_no_database_is_refused(tmp_path, content):
    (tmp_path / "diary.txt").write_text(content)
    refused(tmp_path / "diary.txt", "not an Aforesaid vault")


def test_another_programs_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE orders (id)")
    refused(tmp_path / "shop.db", "another program's")


def test_a_vault_from_a_newer_version_is_refused(path):
    keywords_only(path).close()
    with closing(apsw.Connection(str(path))) as connection:
        connection.execute("INSERT INTO migrations VALUES ('9999_future.sql')")
    refused(path, "newer version")


READ_ONLY = """
import os, sys, aforesaid
keywords = aforesaid.Settings(embedding="off")
aforesaid.open(sys.argv[2], settings=keywords).remember("Loads all modules while we still may.")
os.chdir(sys.argv[1])
if os.geteuid() == 0:
    os.setuid(65534)
for name in ("vault.db", "new.db"):
    try:
        aforesaid.open(name, settings=keywords).remember("x")
    except aforesaid.StorageError as error:
        print(error)
"""


def test_a_read_only_folder_is_named_as_the_cause(tmp_path):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keywords_only(folder / "vault.db").close()
        (folder / "vault.db").chmod(0o666)
        folder.chmod(0o555)
        command = [sys.executable, "-c", READ_ONLY, folder, tmp_path / "warm.db"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert ["read-only" in line for line in lines.splitlines()] == [True, True]
        assert os.listdir(folder) == ["vault.db"]


def test_a_populated_vault_is_upgraded_and_a_failed_migration_leaves_no_trace(
    path, tmp_path, monkeypatch
):
    with keywords_only(path) as vault:
        note = vault.remember("Kept through upgrades")
    folder = shutil.copytree(database._MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(database, "_MIGRATIONS", folder)
    step = folder / "9000_next.sql"
    step.write_text("ALTER TABLE memories ADD COLUMN mood TEXT; SELECT nonsense;")
    with pytest.raises(apsw.SQLError):
        keywords_only(path)
    step.write_text("ALTER TABLE memories ADD COLUMN mood TEXT;")
    with keywords_only(path) as vault:
        assert vault.list() == [note]


def test_a_path_with_accents_opens_under_an_ascii_locale(tmp_path):
    code = "import sys, aforesaid; aforesaid.open(sys.argv[1]).remember('Kept')"
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | ascii_only | {"AFORESAID_EMBEDDING": "off"}
    subprocess.run([sys.executable, "-c", code, tmp_path / "é.db"], env=environment, check=True)
    with keywords_only(tmp_path / "é.db") as vault:
        assert texts(vault.list()) == ["Kept"]


def test_a_closed_vault_says_so(vault):
    vault.close()
    with pytest.raises(StorageError, match="closed"):
        vault.list()


@pytest.mark.parametrize(
    ("filters", "index"),
    [
        ({}, "memories_by_project"),
        ({"kind": "decision"}, "memories_notes"),
        ({"pinned": True}, "memories_pinned"),
        ({"session": "s"}, "memories_by_thread"),
    ],
)
def test_a_projects_memories_are_read_through_the_smallest_index(tmp_path, filters, index):
    with aforesaid.open(tmp_path / "v.db") as vault, vault._core.database.read() as tx:
        where, params = vault._core.scope(tx, None, "shop", filters=filters).where()
        plan = tx.rows(f"EXPLAIN QUERY PLAN SELECT text FROM memories m WHERE {where}", **params)
    assert index in plan[0][-1]
