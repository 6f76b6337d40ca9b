"""Slips of the hand and of the clock, and erasures too big for one moment."""

import fcntl
import shutil
import signal
import subprocess
import sys
from datetime import date, timedelta

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import aforesaid
from aforesaid import Retention
from aforesaid.cli import cli
from aforesaid.engine.lifecycle import erase
from aforesaid.store import passages
from aforesaid.values import moments
from tests.faults import accidents
from tests.support.talk import assistant, files_holding, texts, user

KEYWORDS = aforesaid.Settings(embedding="off")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "vault.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


def opened(location, days_ahead=0):
    shift = timedelta(days=days_ahead)
    return aforesaid.open(location, settings=KEYWORDS, clock=lambda: moments.now() + shift)


def run(*arguments, **options):
    env = {"AFORESAID_EMBEDDING": "off"}
    return CliRunner().invoke(cli, list(map(str, arguments)), env=env, **options).output


@pytest.mark.parametrize("plain_copy", [False, True])
def test_a_backup_copied_over_a_killed_writers_vault_is_refused_unharmed(tmp_path, plain_copy):
    accidents.copy_a_backup_over_a_killed_writer(tmp_path, 200, plain_copy=plain_copy)


def test_a_killed_writers_own_log_is_kept_when_the_folder_is_copied(tmp_path):
    accidents.write_and_die(tmp_path / "vault.db", 20)
    for name in ("vault.db-wal", "vault.db"):
        shutil.copy(tmp_path / name, tmp_path / f"copy-{name}")
    (tmp_path / "copy-vault.db").touch()
    with opened(tmp_path / "copy-vault.db") as vault, opened(tmp_path / "copy-vault.db") as again:
        assert vault.count() == again.count() == 20


def test_a_clock_far_ahead_erases_nothing(location):
    accidents.start_with_the_clock_ahead(location, 20)


def test_the_command_line_explains_a_held_sweep_and_lets_it_go(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_VAULT", str(path := tmp_path / "vault.db"))
    with opened(path, days_ahead=-400) as vault:
        vault.admin.set_policy(retention=[Retention(days=90)])
        vault.remember("zephyrmarl42")
    assert "aforesaid retention --confirm" in run("status")
    assert files_holding(tmp_path, "zephyrmarl42")
    run("retention", "--confirm", "--yes")
    assert files_holding(tmp_path, "zephyrmarl42") == []


def test_a_restore_brings_back_what_only_expired(location, tmp_path):
    with opened(location) as vault:
        vault.admin.set_policy(retention=[Retention(days=90)])
        vault.capture([user("Which port?"), assistant("7101.")], session="s", turn="t")
        unwanted = vault.remember("Forget me")
        vault.admin.backup(tmp_path / "backup")
        vault.forget(unwanted.id)
    with opened(location, days_ahead=100) as vault:
        assert vault.admin.status().memories == 0
    with opened(location) as vault:
        vault.admin.restore(tmp_path / "backup")
        assert sorted(texts(vault.list())) == ["7101.", "Which port?"]
        assert vault.capture([assistant("7202.")], session="s", turn="t").updated == 1
        vault.forget(session="s")
        vault.admin.restore(tmp_path / "backup")
        assert vault.count() == 0


def test_a_scrub_outlasts_a_restore(location, tmp_path):
    accidents.restore_after_a_scrub(location, tmp_path, 0)


def test_restoring_another_vaults_backup_comes_with_a_warning(tmp_path, caplog):
    for name in "ab":
        with opened(tmp_path / name) as vault:
            vault.remember(f"Of {name}")
            vault.admin.backup(tmp_path / f"{name}.bak")
    own, other = (run("restore", tmp_path / f"{n}.bak", "--vault", tmp_path / "a") for n in "ab")
    assert "another vault" in other
    assert "another vault" not in own
    with opened(tmp_path / "a") as vault:
        assert texts(vault.list()) == ["Of a"]
        vault.admin.restore(tmp_path / "b.bak")
    assert "another vault" in caplog.text


def test_a_big_erasure_hides_at_once_lets_others_write_and_is_resumed(location, monkeypatch):
    monkeypatch.setattr(erase, "_STEP", 10)
    with opened(location) as vault, opened(location) as other:
        vault.capture([user(f"Quince {n}") for n in range(35)], session="s", user="ann")

        def between_steps(seconds):
            assert other.search("quince", user="ann") == []
            other.remember("Written meanwhile", user="bob")
            raise SystemExit

        with monkeypatch.context() as patch:
            patch.setattr(erase, "sleep", between_steps)
            with pytest.raises(SystemExit):
                vault.forget(user="ann")
        assert vault.admin.status().erasure_pending
        assert vault.admin.verify() == []
    with opened(location) as vault:
        vault.admin.work()
        assert not vault.admin.status().erasure_pending
        with vault._core.database.read() as tx:
            assert passages.totals(tx).passages == tx.value("SELECT count(*) FROM passages") == 1
            assert tx.value("SELECT count(*) FROM term_counts") <= 2


FREEZES = """
import os, signal, sys, aforesaid
from aforesaid.store.postgres import database
database._WRITE = database._WRITE.replace("20s", "1s")
vault = aforesaid.open(sys.argv[1], settings=aforesaid.Settings(embedding="off"))
def freeze():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    yield from ()
with vault._core.writing("ann") as tx:
    if sys.argv[2] == "between statements":
        list(freeze())
    tx.load("leases", ["job"], freeze())
"""


@pytest.mark.parametrize("where", ["between statements", "within one"])
def test_a_frozen_process_loses_its_locks_in_postgres(postgres, monkeypatch, where):
    monkeypatch.setattr("aforesaid.store.postgres.database._FROZEN_S", 1)
    url = postgres.url(postgres.new_database())
    command = [sys.executable, "-c", FREEZES, url, where]
    with opened(url) as vault, subprocess.Popen(command, stdout=subprocess.PIPE) as frozen:
        try:
            assert frozen.stdout.readline()
            assert vault.remember("Through at last", user="ann").version == 1
        finally:
            frozen.send_signal(signal.SIGKILL)


def test_a_process_frozen_while_it_opens_a_vault_leaves_it_locked_and_not_broken(tmp_path):
    opened(tmp_path / "vault.db").close()
    with (tmp_path / "vault.db-shm").open("w") as index:
        fcntl.lockf(index, fcntl.LOCK_EX, 1, 128)  # What the first to open holds for a moment.
        command = [sys.executable, "-m", "aforesaid", "list"]
        variables = {"AFORESAID_HOME": str(tmp_path)}
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert "is locked by another writer" in done.stderr


def test_sqlite_is_told_to_flush_the_drives_cache(tmp_path):
    with opened(tmp_path / "vault.db") as vault, vault._core.database.write() as tx:
        assert tx.value("PRAGMA fullfsync") == 1


def test_a_note_and_a_document_expire_at_the_same_moment(tmp_path):
    with opened(tmp_path / "vault.db") as vault:
        note = vault.remember("A note", expires_at=date(2130, 1, 15))
        document = vault.documents.put("a", "A text", expires_at=date(2130, 1, 15))
    assert note.expires_at == document.expires_at


@pytest.mark.parametrize(
    "text", ["<img src=x onerror=alert(1)>", "```\n<b>\n````\n![a](b)", "[a]: b\n\n[a]"]
)
def test_markup_stays_text_in_a_markdown_export(tmp_path, text):
    with opened(tmp_path / "vault.db") as vault:
        vault.remember(text)
        tokens = MarkdownIt("commonmark").parse("".join(vault.export(format="markdown")))
    assert [token.content for token in tokens if token.type == "fence"] == [f"{text}\n"]


@pytest.mark.parametrize("text", ["[]", "{}", "", "null", '{"excluded_projects": 1}'])
def test_what_is_no_policy_gets_our_own_error(text):
    with pytest.raises(aforesaid.InvalidInputError, match="not a policy"):
        aforesaid.Policy.from_json(text)
