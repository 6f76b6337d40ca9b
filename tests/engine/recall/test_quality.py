"""Floors under the quality of recall, on the project's own model-labelled coding set."""

import json

import pytest

from benchmarks.quality import data, score


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("vaults")


@pytest.mark.parametrize(
    ("embedding", "found", "injected", "quiet"), [("inline", 97, 92, 92), ("off", 85, 75, 92)]
)
def test_coding_histories_come_back_and_unrelated_prompts_get_nothing(
    folder, monkeypatch, embedding, found, injected, quiet
):
    monkeypatch.setenv("AFORESAID_EMBEDDING", embedding)
    figures = score.figures(data.haystacks("coding"), data.unrelated_prompts()[::3], folder)
    assert figures["r@10"] >= found
    assert figures["injected"] >= injected
    assert figures["quiet"] >= quiet
    assert figures["stale"] == 0
    assert figures["tokens"] < 400


def test_the_public_sets_are_read_in_their_own_formats(tmp_path):
    turn = {"speaker": "Bo", "dia_id": "D1:1", "text": "I ski.", "blip_caption": "a photo of snow"}
    chat = {"speaker_a": "Al", "session_1": [turn], "session_1_date_time": "1:56 pm on 8 May, 2023"}
    asked = {"question": "Who skis?", "answer": "Bo", "evidence": ["D1:1"], "category": 4}
    session = [{"role": "user", "content": "I row.", "has_answer": True}]
    entries = [
        {"conversation": chat, "qa": [asked, {"question": "?", "category": 5}]},
        {
            "question_id": "1",
            "question_type": "single-session-user",
            "question": "What do I do?",
            "question_date": "2023/05/30 (Tue) 23:40",
            "answer": "row",
            "haystack_dates": ["2023/05/20 (Sat) 02:21"],
            "haystack_sessions": [session],
        },
    ]
    (tmp_path / "sets.json").write_text(json.dumps(entries))
    haystacks = data.haystacks(tmp_path / "sets.json")
    assert [targets for h in haystacks for _, targets in data.questions(h)] == [
        [["I ski. [shares a photo of snow]"]],
        [["I row."]],
    ]
