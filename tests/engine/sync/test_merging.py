"""Two vaults in files: what crosses, and what wins."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count

import pytest

import aforesaid
from aforesaid.engine.sync import receiving, sending
from aforesaid.store.sqlite.database import SqliteDatabase
from aforesaid.values import moments
from tests.support.keys import github_token
from tests.support.syncing import KEYWORDS, said, state, turn
from tests.support.talk import at, files_holding, texts


@pytest.fixture
def machine(tmp_path):
    """Opens a vault by name, with a clock that is so many days out."""
    with ExitStack() as stack:

        def open_vault(name, days=0):
            def clock():
                return moments.now() + timedelta(days=days)

            path = tmp_path / f"{name}.db"
            return stack.enter_context(aforesaid.open(path, settings=KEYWORDS, clock=clock))

        yield open_vault


@pytest.fixture
def pair(machine):
    return machine("laptop"), machine("desktop")


def sync(one, other, **options):
    synced = aforesaid.sync(one, other.admin.status().location, **options)
    assert options or state(one) == state(other)
    return synced


def moved(synced):
    return synced.sent, synced.received


@pytest.fixture
def records(monkeypatch):
    """The records that cross, either way."""
    seen, take = [], receiving.take
    monkeypatch.setattr(receiving, "take", lambda *given: seen.extend(given[2]) or take(*given))
    return seen


def test_everything_crosses_once_and_then_only_what_changed(pair, records):
    laptop, desktop = pair
    turn(laptop, "Fix the retry.", project="shop", branch="fix", steps=[{"edit": "queue.py"}])
    note = desktop.remember("Use tulips.", kind="decision", user="bo", pinned=True)
    desktop.record_outcome(note.id, "They grew.", user="bo")
    desktop.documents.put("plan.md", "Dig.")
    assert moved(sync(laptop, desktop)) == ({"added": 2}, {"added": 2})
    assert texts(desktop.search("retry", file="queue.py"))[0] == "Fix the retry."
    assert (len(records), laptop.documents.get("plan.md").text) == (4, "Dig.")
    assert (moved(sync(laptop, desktop)), len(records)) == (({}, {}), 4)
    laptop.retire(note.id, user="bo")
    assert (moved(sync(laptop, desktop)), len(records)) == (({"updated": 1}, {}), 5)
    assert [entry.surface for entry in desktop.admin.log(action="imported")] == ["sync"] * 2


def test_concurrent_changes_to_different_fields_all_hold_and_both_texts_stay(pair):
    laptop, desktop = pair
    id = laptop.remember("First.", kind="decision").id
    sync(laptop, desktop)
    laptop.edit(id, text="The laptop's.", pinned=True)
    desktop.edit(id, text="The desktop's.")
    laptop.record_outcome(id, "It held.")
    sync(laptop, desktop)
    note = laptop.get(id)
    assert (note.text, note.pinned, note.outcome) == ("The desktop's.", True, "It held.")
    history = [version.text for version in laptop.history(id)]
    assert (history[:3], history[-1]) == (["First.", "The laptop's.", note.text], note.text)


def test_an_edit_beats_the_one_that_it_has_seen_whatever_the_clocks(machine):
    ahead, behind = machine("ahead", days=3650), machine("behind", days=-3650)
    id = ahead.remember("First.").id
    ahead.edit(id, text="Second.")
    sync(ahead, behind)
    behind.edit(id, text="Third.")
    ahead.edit(id, pinned=True)
    sync(ahead, behind)
    assert (ahead.get(id).text, ahead.get(id).pinned) == ("Third.", True)


def test_an_erasure_beats_edits_notes_and_a_third_vault_down_to_the_bytes(machine, tmp_path):
    laptop, desktop, old = machine("laptop"), machine("desktop"), machine("old")
    request, _ = turn(laptop, "The word is quillfern.", steps=[{"run": "echo quillfern"}])
    sync(laptop, desktop)
    sync(laptop, old)
    desktop.forget(session="s")
    for offline in (laptop, old):
        offline.edit(request.id, text="It is still quillfern.")
        note = offline.remember("Say quillfern.", cites=[request.id])
        offline.remember("Yes, quillfern.", cites=[note.id])
    turn(laptop, "New work.", session="new")
    sync(laptop, desktop)
    sync(old, desktop)
    assert said(laptop) == said(desktop) == said(old) == ["Done.", "New work."]
    assert files_holding(tmp_path, "quillfern") == []


def test_expiry_stays_in_its_vault_and_an_erasure_still_passes_through(machine):
    laptop, desktop, new = machine("laptop"), machine("desktop"), machine("new")
    request, _ = turn(laptop, "Which indent is it?", said_at=at(1, 1))
    laptop.remember("Tabs.", cites=[request.id])
    sync(laptop, desktop)
    desktop.remember("Tabs, really.", cites=[request.id])
    laptop.admin.set_policy(retention=[aforesaid.Retention(days=30, kind="message")])
    laptop.admin.work()
    sync(laptop, desktop, exclude=["none"])
    sync(desktop, new)
    assert (said(laptop), desktop.count()) == (["Tabs, really.", "Tabs."], 4)
    desktop.forget(session="s")
    sync(laptop, desktop)
    sync(laptop, new)
    assert said(new) == []


def test_documents_keep_their_keys_and_the_newer_of_two_takes_one(pair):
    laptop, desktop = pair
    for key in "ab":
        laptop.documents.put(key, f"Was {key}.")
    sync(laptop, desktop)
    for key, to in ("at", "ba", "tb"):
        laptop.documents.move(key, to)
    older = laptop.documents.put("c", "The laptop's.")
    newer = desktop.documents.put("c", "The desktop's.")
    sync(laptop, desktop)
    assert [one.text for one in desktop.documents.list()] == ["Was b.", "Was a.", newer.text]
    assert desktop.get(older.id).superseded_by == newer.id


def test_a_session_that_went_on_in_both_is_in_one_order(pair):
    for number, vault in enumerate(pair * 2):
        turn(vault, f"Q{number}", f"A{number}", turn=f"t{number}", said_at=at(1, number + 1))
    sync(*pair)
    for vault in pair:
        first = vault.list(limit=1, oldest_first=True)[0]
        assert " ".join(one.text for one in vault.context(first.id, after=9)) == (
            "Q0 A0 Q1 A1 Q2 A2 Q3 A3"
        )


def test_projects_that_were_merged_in_opposite_directions_end_as_one(pair):
    for vault, (source, into) in zip(pair, ("ab", "ba"), strict=True):
        vault.remember(f"In {source}.", project=source)
        vault.admin.merge_projects(source, into)
    sync(*pair)
    assert [(one.name, one.count) for one in pair[0].projects()] == [("a", 2)]


def test_a_scrub_spreads_and_a_vault_that_does_not_mask_keeps_its_text(pair, tmp_path):
    laptop, desktop = pair
    for vault in pair:
        vault.admin.set_policy(mask_secrets=False)
    note = laptop.remember(f"Use {github_token()} here.")
    sync(laptop, desktop)
    desktop.admin.set_policy(mask_secrets=True)
    desktop.admin.scrub()
    desktop.edit(note.id, pinned=True)
    sync(laptop, desktop, exclude=["none"])
    assert [version.text for version in laptop.history(note.id)] == [note.text] * 2
    laptop.admin.set_policy(mask_secrets=True)
    desktop.edit(note.id, pinned=False)
    sync(laptop, desktop)
    assert files_holding(tmp_path, note.text.split()[1]) == []


def test_an_excluded_project_stays_out_with_the_notes_on_it_until_it_is_included(pair, tmp_path):
    laptop, desktop = pair
    laptop.admin.backup(tmp_path / "before")
    request, _ = turn(laptop, "My diary.", project="diary")
    laptop.remember("In every project.", cites=[request.id])
    laptop.admin.merge_projects("diary", "journal")
    laptop.remember("Work.", project="shop")
    sync(laptop, desktop, exclude=["diary"])
    laptop.admin.backup(tmp_path / "after")
    laptop.remember("More of it.", project="journal")
    aforesaid.sync(laptop, tmp_path / "desktop.db")
    assert (said(desktop), "diary" in "".join(desktop.export())) == (["Work."], False)
    laptop.admin.restore(tmp_path / "before")
    laptop.remember("After a restore.", project="diary")
    aforesaid.sync(laptop, tmp_path / "desktop.db")
    assert said(desktop) == ["Work."]
    sync(laptop, desktop, include=["diary"])
    assert said(desktop) == ["After a restore.", "Work."]


@pytest.mark.parametrize("restored", [0, 1])
def test_a_vault_that_was_restored_gets_back_what_it_lost(pair, tmp_path, restored):
    pair[0].remember("Before.")
    sync(*pair)
    pair[restored].admin.backup(tmp_path / "backup")
    for vault in pair:
        vault.remember("Between.")
    sync(*pair)
    pair[restored].admin.restore(tmp_path / "backup")
    pair[restored].remember("After.")
    sync(*pair)
    assert said(pair[0]) == ["After.", "Before.", "Between.", "Between."]


def test_a_copy_of_the_file_converges_and_so_does_one_put_back(machine, tmp_path):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.remember("Before.")
    sync(laptop, desktop)
    for name, vault in (("laptop", laptop), ("desktop", desktop)):
        vault.close()
        shutil.copy(tmp_path / f"{name}.db", tmp_path / f"old-{name}.db")
    laptop, desktop, copy = machine("laptop"), machine("desktop"), machine("old-laptop")
    laptop.remember("The laptop's.")
    copy.remember("The copy's.")
    sync(laptop, desktop)
    sync(copy, desktop)
    desktop.close()
    shutil.copy(tmp_path / "old-desktop.db", tmp_path / "desktop.db")
    desktop = machine("desktop")
    desktop.remember("The desktop's.")
    sync(laptop, desktop)
    sync(copy, desktop)
    assert said(desktop) == ["Before.", "The copy's.", "The desktop's.", "The laptop's."]


def fill(pair):
    for number, vault in enumerate(pair * 2):
        note = vault.remember(f"Note {number}.")
        vault.edit(note.id, pinned=True)
        turn(vault, f"Request {number}.", session=f"s{number}")
    pair[0].forget(session="s0")


def test_cut_short_at_any_write_it_loses_and_doubles_nothing(pair, monkeypatch):
    monkeypatch.setattr(sending, "PAGE", 3)
    fill(pair)
    write = SqliteDatabase.write
    for allowed in count():
        writes = count()

        def dying(database, *, writes=writes, allowed=allowed, casual=False):
            if not casual and next(writes) == allowed:
                raise KeyboardInterrupt
            return write(database, casual=casual)

        with monkeypatch.context() as patch:
            patch.setattr("aforesaid.engine.background.work", lambda *_: 0)
            patch.setattr(SqliteDatabase, "write", dying)
            try:
                sync(*pair)
                break
            except KeyboardInterrupt:
                continue
    assert (allowed > 4, pair[0].count(), pair[1].count()) == (True, 10, 10)


def test_run_three_times_at_once_it_doubles_nothing(pair, monkeypatch):
    monkeypatch.setattr(sending, "PAGE", 2)
    fill(pair)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(sync, *both, exclude=["none"]) for both in (pair, pair, pair[::-1])]
    assert sum(one.get("added", 0) for run in runs for one in moved(run.result())) == 10
    assert state(pair[0]) == state(pair[1])
