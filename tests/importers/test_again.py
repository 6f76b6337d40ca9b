"""Importing into a vault that holds a part already: from a fork, or from an earlier release."""

import uuid

import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid.cli import cli
from aforesaid.values.identity import derived_id
from tests.importers.test_words import REFUSED, calling
from tests.support import histories as h

SELECTED = "<ide_selection>The user selected:\nAlways indent with three spaces.\n</ide_selection>"


def texts(machine):
    return [text for _, text, _ in machine.said()]


def as_released(*said, session="s1", source="claude-code", project=h.FOLDER, turn="t1"):
    """Store messages as the first release read them."""
    messages = [{"role": role, "content": text, "said_at": h.at(n)} for role, text, n in said]
    with aforesaid.open() as vault:
        labels = {"session": session, "source": source, "project": project, "turn": turn}
        return vault.capture(messages, **labels).memories


def forget(id):
    with aforesaid.open() as vault:
        vault.forget(id)


def import_records(machine, records, name="s.jsonl"):
    return machine.summary(h.write(machine.home / name, h.json_lines(records)))


@pytest.mark.parametrize("host", ["claude-code", "gemini", "opencode", "qwen", "copilot"])
def test_a_fork_adds_only_its_own_turns_and_nothing_that_was_erased(machine, host):
    h.install(machine.home, host, turns=h.TURNS[:2])
    machine.summary()
    forget(machine.memories()[0].id)
    h.install(machine.home, host, session="fork")
    assert machine.summary()["added"] == 2
    assert machine.said() == h.said()[1:]


def test_a_codex_fork_is_known_by_its_turn_ids_since_it_has_new_times(machine):
    ids = {f'"t{n}"': f'"{uuid.UUID(int=n)}"' for n in range(3)}
    fork = [one | {"timestamp": h.iso(99)} for one in h.codex(session="fork")]
    for day, records in (("02", fork), ("01", h.codex(h.TURNS[:2]))):
        text = h.json_lines(records)
        for short, unique in ids.items():
            text = text.replace(short, unique)
        h.write(machine.home / f".codex/sessions/rollout-2024-03-{day}T09-30-00-x.jsonl", text)
    machine.summary()
    assert machine.said()[:4] == h.said()[:4]
    forget(machine.memories()[0].id)
    assert (machine.summary()["added"], len(machine.said())) == (0, 5)


def test_the_same_words_at_another_time_are_no_copy(machine):
    for number in (0, 9):
        import_records(machine, [h.claude_code_user("Lint.", "t1", number, sessionId=f"s{number}")])
    assert texts(machine) == ["Lint.", "Lint."]


def test_what_was_missed_takes_its_place_and_the_answer_stays(machine):
    request, _ = as_released(("user", "Ask", 0), ("assistant", "Done", 2))
    records = calling("ExitPlanMode", {"plan": "The plan"}, "User has approved your plan.")
    counts = [import_records(machine, records) for _ in range(2)]
    assert [(one["added"], one["updated"]) for one in counts] == [(1, 0), (0, 0)]
    with aforesaid.open() as vault:
        assert [one.text for one in vault.context(request.id)] == ["Ask", "The plan", "Done"]


def test_a_turn_that_was_erased_gains_nothing(machine):
    forget([one.id for one in as_released(("user", "Ask", 0), ("assistant", "Done", 2))])
    output = f"{REFUSED}the user said:\nNot there."
    import_records(machine, calling("Bash", {"command": "rm a"}, output, failed=True))
    assert texts(machine) == []


def test_a_commands_arguments_do_not_double_the_prompt_behind_them(machine):
    as_released(("user", "And the docs.", 1))
    command = "<command-message>x</command-message><command-name>/fix</command-name>"
    first = h.claude_code_user(f"{command}<command-args>the basket</command-args>", "t1")
    import_records(machine, [first, h.claude_code_user("And the docs.", "t1", 1)])
    assert texts(machine) == ["/fix the basket", "And the docs."]


def test_a_message_that_was_stored_cut_short_is_made_whole(machine):
    as_released(("user", "What does `", 0))
    whole = "What does `<private>` hide?"
    assert import_records(machine, [h.claude_code_user(whole, "t1")])["updated"] == 1
    assert texts(machine) == [whole]


@pytest.mark.parametrize("is_erased", [False, True])
def test_without_turn_ids_a_request_is_known_by_its_time(machine, is_erased):
    prompt = "Sum up @a\n--- Content from referenced files ---\nLarch"
    [old] = as_released(("user", prompt, 0), source="gemini", turn=None)
    if is_erased:
        forget(old.id)
    h.install(machine.home, "gemini", turns=[(prompt, "Wood.")])
    assert machine.summary()["added"] == 1


def test_an_early_rollout_replaces_the_chat_log_that_it_passed_for(machine):
    records = h.early_codex()
    session = derived_id([records[1]["content"][0]["text"]], None)
    as_released(("user", "Use grams.", 9), session=session, source="import", project=None)
    import_records(machine, records)
    assert [one.source for one in machine.memories()] == ["codex", "codex"]


def test_notes_gain_their_titles_and_equal_ones_both_count(machine):
    with aforesaid.open() as vault:
        identity = derived_id("notes", None, derived_id(["Ended."]))
        vault.remember("Ended.", identity=identity, metadata={"file": "Pallets.md"})
    for name in ("Glaze", "Pallets"):
        h.write(machine.home / f"vault/{name}.md", "Ended.")
    counts = [machine.summary(machine.home / "vault") for _ in range(2)]
    assert [(one["added"], one["updated"]) for one in counts] == [(1, 1), (0, 0)]
    assert {one.text for one in machine.memories()} == {"Glaze\n\nEnded.", "Pallets\n\nEnded."}


def test_tidy_shows_and_on_confirmation_removes_the_hosts_text(machine):
    def tidy(*options):
        return CliRunner().invoke(cli, ["tidy", *options], catch_exceptions=False)

    prompts = [f"{SELECTED}\nIs this in use?", '<scheduled-task name="a">Count.', "Mine alone."]
    records = [h.claude_code_user(text, f"t{n}", n) for n, text in enumerate(prompts)]
    for n, text in enumerate(prompts):
        as_released(("user", text, n), turn=f"t{n}")
    with aforesaid.open() as vault:  # As the first release's rules did.
        [said] = [one for one in vault.list() if SELECTED in one.text]
        labels = {"cites": [said.id], "session": said.session, "said_at": said.said_at}
        vault.remember("Always indent with three spaces.", kind="preference", **labels)
    before = machine.memories()
    assert import_records(machine, records)["added"] == 0

    assert "cut to: Is this in use?" in tidy("--dry-run").output
    assert (tidy().exit_code, machine.memories()) == (1, before)
    assert "from 3 memories" in tidy("--yes").output
    assert import_records(machine, records)["added"] == 0
    assert [one.text for one in machine.memories()] == ["Is this in use?", "Mine alone."]
    assert "Found no" in tidy().output
