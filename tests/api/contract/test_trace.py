"""A turn's branch and steps are kept with it, and share its fate."""

import json

import pytest

import aforesaid
from tests.support.talk import assistant, at, files_holding, texts, user

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
STEPS = [
    {"read": "a.py"},
    {"run": "pytest -q", "error": "ImportError: quillfern"},
    {"edit": "src/queue.py"},
    {"run": "pytest -q"},
]
TURN = [user("Fix the retry"), assistant("It backs off now.")]


def traces(vault):
    records = map(json.loads, vault.export())
    return [(each["branch"], each["steps"]) for each in records if "steps" in each]


@pytest.mark.parametrize("turn", ["1", None])
def test_steps_sent_later_or_again_fill_in_and_double_nothing(vault, turn):
    labels = {"session": "s", "turn": turn}
    vault.capture(TURN[:1], branch="main", **labels)
    vault.capture([], steps=STEPS[:2], **labels)
    for steps in (STEPS, STEPS, STEPS[:2]):
        vault.capture(TURN, steps=steps, branch="fix-retry", **labels)
    assert traces(vault) == [("fix-retry", STEPS)]
    assert vault.count() == 2
    for name in ("src/queue.py", "./src/queue.py", "queue.py", "a.py"):
        assert vault.count(file=name) == 2
    assert vault.count(file="other/queue.py") == 0


def test_each_message_of_a_history_may_bring_its_own(vault):
    history = [user("One", steps=STEPS[:1]), assistant("Done"), user("Two"), assistant("Done too")]
    vault.capture(history, session="s", branch="main", steps=STEPS[2:])
    assert traces(vault) == [("main", STEPS[:1]), ("main", STEPS[2:])]
    assert set(texts(vault.list(file="queue.py"))) == {"Two", "Done too"}


def test_a_turn_without_words_keeps_its_steps_and_takes_its_answer_later(vault):
    vault.capture([], session="s", turn="1", steps=STEPS)
    assert traces(vault) == [(None, STEPS)]
    vault.capture(TURN[1:], session="s", turn="1")
    (answer,) = vault.list(file="a.py")
    assert (answer.text, answer.origin) == ("It backs off now.", "model")


def test_only_the_outline_is_kept_and_a_bad_step_costs_no_turn(vault):
    steps = [
        {"edit": "a.py", "diff": "-x\n+y"},
        {"run": "ls", "output": "a.py"},
        {"run": f"curl -u {TOKEN} " + "x" * 999, "error": f"{TOKEN} {'.' * 3_000_000} refused"},
        *(None, 7, {}, {"read": 3}, {"run": "x", "error": []}),
    ]
    captured = vault.capture(TURN, session="s", turn="1", steps=steps)
    assert (captured.added, captured.skipped) == (2, {"malformed step": 5})
    ((_, (edit, listing, failed)),) = traces(vault)
    assert (edit, listing) == ({"edit": "a.py"}, {"run": "ls"})
    assert (len(failed["run"]), failed["error"][-7:]) == (200, "refused")
    assert len(failed["error"]) <= 1200
    assert TOKEN not in str(failed)
    with pytest.raises(aforesaid.InvalidInputError, match="steps must be a list"):
        vault.capture(TURN, steps="ls")


@pytest.mark.parametrize("turn", ["1", None])
@pytest.mark.parametrize("which", [0, 1])
def test_erasing_either_message_erases_the_trace_for_good(vault, turn, which):
    def capture():
        return vault.capture(TURN, session="s", turn=turn, steps=STEPS, said_at=at(1, 1))

    erased = capture().memories[which]
    lines = list(vault.export())
    vault.forget(erased.id)
    capture()
    vault.capture([], session="s", turn="1", steps=STEPS if turn else [])
    vault.import_(lines)
    assert (traces(vault), vault.count()) == ([], 1)


def test_no_byte_outlives_erasure_or_scrubbing(tmp_path):
    with aforesaid.open(tmp_path / "vault.db") as vault:
        vault.admin.set_policy(mask_secrets=False)
        vault.capture(TURN, session="s", turn="1", steps=[*STEPS, {"run": f"login {TOKEN}"}])
        assert files_holding(tmp_path, TOKEN)
        assert vault.admin.scrub() == 1
        assert not files_holding(tmp_path, TOKEN)
        vault.forget(file="a.py")
        assert not files_holding(tmp_path, "quillfern")


def test_a_pause_keeps_steps_out(vault):
    vault.capture(TURN[:1], session="s", turn="1")
    vault.admin.pause()
    vault.capture([], session="s", turn="1", steps=STEPS)
    vault.capture(TURN, session="s", turn="2", steps=STEPS)
    vault.admin.resume()
    vault.capture(TURN, session="s", turn="2", steps=STEPS)
    assert traces(vault) == []


def test_it_follows_its_turn_through_export_backup_merge_and_reindex(new_vault, tmp_path):
    first, imported, restored = new_vault(), new_vault(), new_vault()
    first.capture(TURN, session="s", turn="1", project="old", branch="b", steps=STEPS)
    first.admin.merge_projects("old", "new")
    first.admin.reindex()
    first.admin.backup(tmp_path / "backup.db")
    restored.admin.restore(tmp_path / "backup.db")
    imported.import_(first.export())
    for vault in (first, imported, restored):
        assert traces(vault) == [("b", STEPS)]
        assert vault.count(project="new", file="a.py") == 2
        assert vault.count(user="someone else", file="a.py") == 0


def test_one_setting_turns_it_off(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_TRACE", "off")
    with aforesaid.open(tmp_path / "vault.db") as vault:
        vault.capture(TURN, session="s", turn="1", branch="b", steps=STEPS)
        vault.capture([], session="s", turn="2", steps=STEPS)
        assert (traces(vault), vault.count()) == ([], 2)
