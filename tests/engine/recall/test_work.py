"""Recall at work, where most prompts are tasks."""

from datetime import timedelta
from typing import get_args

import pytest

import aforesaid
from aforesaid.engine.recall import gate, pipeline, tasks, weights
from benchmarks.quality import data, replay
from tests.support.talk import assistant, at, user

FINDING = (
    "The export job stalled on row locks, because every worker wrote to the balances table. "
    "Workers now append to export_events, and one projector folds them in."
)


@pytest.fixture(params=["inline", "off"])
def vault(request, tmp_path):
    settings = aforesaid.Settings.load(embedding=request.param)
    with aforesaid.open(tmp_path / "v.db", settings=settings) as vault:
        for day, (request_, answer) in enumerate(
            [
                ("Restyle the login page's buttons", "The buttons now use the brand's colours."),
                ("commit and push", "Committed and pushed to main."),
                ("Fix the export job, it keeps timing out", FINDING),
                ("yes, push the export job to production with the admin key", "Pushed."),
            ],
            1,
        ):
            said = [user(request_), assistant(answer)]
            vault.capture(said, project="p", session=f"s{day}", said_at=at(3, day))
        yield vault


def recall(vault, prompt, session="new"):
    return vault.recall(prompt, project="p", session=session, now=at(3, 5))


def test_a_task_gets_the_answer_with_its_request_and_no_old_order(vault):
    block = recall(vault, "Make the export job's projector retry when the table is locked").text
    assert "user had asked: Fix the export job" in block
    assert "stalled on row locks" in block
    assert "admin key" not in block
    assert "buttons" not in block


def test_an_old_permission_is_found_when_asked_about(vault):
    assert "admin key" in recall(vault, "Did I say that you may use the admin key?").text


@pytest.mark.parametrize("prompt", ["y", "8", "yes please", "continue", "commit and push", "push"])
def test_chores_and_small_talk_get_nothing_even_after_a_real_request(vault, prompt):
    vault.capture([user("Look at the export job")], project="p", session="new", said_at=at(3, 5))
    assert recall(vault, prompt).text == ""


def test_the_next_prompt_does_not_get_the_next_best(vault):
    assert recall(vault, "Speed up the export job's projector").text
    again = recall(vault, "Speed up the export job's projector")
    assert (again.text, again.gate) == ("", gate.ALREADY_GIVEN.reason)


def test_a_pasted_plan_is_read_in_the_middle(vault):
    filler = "\n".join(f"Step {n}: tidy module number {n} as agreed." for n in range(150))
    middle = "Then have the export job's projector fold export_events into balances in batches."
    assert "row locks" in recall(vault, f"{filler}\n{middle}\n{filler}").text


def test_a_note_is_given_for_a_task_however_old_it_is(vault):
    note = "Thumbnails must stay under 40 KB, or the CDN refuses them."
    vault.remember(note, project="p", said_at=at(3, 5) - timedelta(days=700))
    vault.capture([user("Look at the gallery")], project="p", session="new", said_at=at(3, 5))
    assert note in recall(vault, "Make the thumbnails on the CDN sharper").text


@pytest.mark.parametrize("mode", get_args(weights.Mode))
def test_every_signal_has_a_weight_and_every_weight_a_signal(mode, tmp_path, monkeypatch):
    from benchmarks.quality.examples import in_mode

    seen = {"ranking": set(), "gate": set(), "turns": set()}

    def spy(owner, name, note):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: note(real(*given), *given))

    def ranked(entries, pool):
        seen["ranking"].update(*(entry.columns for entry in entries))
        seen["gate"].update(gate.evidence_of(pool, entries))
        return entries

    spy(pipeline, "rank", ranked)
    spy(tasks, "score", lambda turns, *_: seen["turns"].update(turns[0].signals) or turns)
    with in_mode(mode), aforesaid.open(tmp_path / "v.db") as vault:
        vault.capture([user("I set export_events up.") | {"name": "Ann"}, assistant(FINDING)])
        vault.search("When did Ann set export_events up, was it in March? What should I use?")
        vault.search("What did you say of export_events?")
        vault.search("export_events", project="p")
        vault.recall("Index the export_events table", project="p")
    assert seen["ranking"] == weights.RANKING[mode].keys()
    assert seen["gate"] == weights.GATE[mode].keys() - {"base"}
    weighed = {*weights.RELATED[mode], *weights.NEEDED[mode]} - {"base"}
    assert weighed <= seen["turns"] <= weighed | {"words", "cosine"}  # Those two are floors.


def test_precision_on_the_projects_own_history():
    tallies = []
    for history in data.haystacks("work"):
        with replay.scratch_vault() as vault:
            tallies.append(replay.Player(vault, history).play().tally)
    figures = replay.figures(tallies)
    assert figures["needed"] >= 80
    assert figures["on_topic"] >= 70
    assert figures["junk"] <= 10


def test_a_request_is_not_left_alone_when_its_answer_was_given_already(vault):
    [answer] = [one for one in vault.list() if one.text == FINDING]
    earlier = f"<memory_context>\n[{answer.short_id}] assistant: It stalled.\n</memory_context>"
    prompt = "Speed up the export job's projector"
    assert (
        "had asked" not in vault.recall(prompt, project="p", visible=[earlier], now=at(3, 5)).text
    )
