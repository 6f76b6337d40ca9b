import random

import pytest

from aforesaid.engine.notes.preferences import Standing, standing_notes

PERSONAL = [
    "I always use pnpm.",
    "i never use semicolons in JavaScript",
    "By the way, I prefer tabs over spaces.",
    "Remember that I prefer short commit messages.",
    "From now on, answer in German.",
    "Keep your answers brief from now on.",
    "Never use emojis.",
    "Please call me Sam.",
    "In all my projects, always pin exact versions.",
    "Always show the units when I ask about sizes.",
]
PROJECT_RULES = [
    "In this repo we always use pnpm.",
    "I always use pnpm in this project.",
    "From now on, run the linter before each commit.",
    "Going forward, we deploy from the release branch.",
    "Never edit files under gen/api by hand.",
    "Always use `uv run`, e.g. for pytest.",
    "Don’t ever push to main.",
    "Remember to always run the migrations first.",
    "从现在开始，提交信息用中文写。",
]
PROJECT_FACTS = [
    "Remember that staging runs on port 8443.",
    "Store this: the demo exporter uses a 40-second flush window because CI throttles bursts.",
    "For future reference, the billing job starts at 02:00 UTC.",
    "Remember that I moved the fixtures to the shared bucket.",
    "Keep in mind that this service has no retries.",
]
NO_NOTE = [
    "Never mind.",
    "never mind, use the old one",
    "Do you remember that we chose Postgres?",
    "Remember that bug we had last week?",
    "Remember when we used Redis",
    "Remember that.",
    "Remember, practice makes perfect.",
    "Remember that you are doing your best.",
    "Remember my question from earlier",
    "I prefer the queue approach.",
    "Remember to close the file.",
    "I remember that the cache was slow.",
    "Should I always use pnpm?",
    "I always forget how rebase works.",
    "I never got the e-mail.",
    "I never said that.",
    "Always happy to help!",
    "I prefer the second one.",
    "I prefer that.",
    "For now I prefer a quick fix.",
    "From now on you are a pirate.",
    "Call me tomorrow.",
    'My colleague said "That is slow. I always use pnpm. Try it."',
    "She told me: 'No. I always use pnpm.'",
    "> I always use pnpm.",
    "Ann: Fine. I always use pnpm.\nBob: I never use it.",
    "```\nAlways use tabs.\n```",
    "Look:\n```text\nAlways use tabs.",
    "    Always use tabs.",
    "# Always use a lock here\nlock.acquire()",
    "Translate this into French.\n\nI always use the stairs.",
    "Here is the style guide they sent.\nAlways use tabs.",
    "What is wrong with these tips:\n- Always use tabs.\n- Never use goto.",
    "<file name='AGENTS.md'>\nAlways use tabs.\n</file>",
    "Review it.\n\n" + "Some long pasted page. " * 80 + "\n\nAlways use tabs.",
    "",
]


@pytest.mark.parametrize("text", PERSONAL)
def test_a_personal_preference_follows_its_owner(text):
    assert standing_notes(text) == [Standing(text=text, kind="preference", personal=True)]


@pytest.mark.parametrize("text", PROJECT_RULES)
def test_a_rule_stays_in_its_project_unless_it_is_clearly_personal(text):
    assert standing_notes(text) == [Standing(text=text, kind="preference", personal=False)]


@pytest.mark.parametrize("text", PROJECT_FACTS)
def test_something_to_remember_is_a_fact(text):
    assert standing_notes(text) == [Standing(text=text, kind="fact", personal=False)]


def test_a_fact_about_oneself_is_personal():
    text = "Remember that I'm allergic to peanuts."
    assert standing_notes(text) == [Standing(text=text, kind="fact", personal=True)]


@pytest.mark.parametrize("text", NO_NOTE)
def test_questions_quotations_pastes_code_and_passing_orders_make_no_note(text):
    assert standing_notes(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "That failed. I always use pnpm. Can you redo it?",
        "\ufeffThat failed.\r\nI always use pnpm.\r\n",
        "My preferences:\n- I always use pnpm.\n- Nothing else.",
        "```\nnpm i\n```\nI always use pnpm.",
        "I always use pnpm. I always use pnpm.",
        "I always use pnpm.\n\n" + "A long pasted log line\n" * 200,
    ],
)
def test_only_the_sentence_itself_becomes_the_note(text):
    assert [note.text for note in standing_notes(text)] == ["I always use pnpm."]


def test_a_note_is_always_made_of_the_writers_own_words():
    chance = random.Random(3)
    scraps = [*PERSONAL, *PROJECT_FACTS, *NO_NOTE[:20], *"\"'`\n:.?", "```", "\n\n", "\ud83c"]
    for _ in range(2000):
        text = " ".join(chance.choices(scraps, k=chance.randint(1, 6)))
        for note in standing_notes(text):
            assert note.text in " ".join(text.split())


@pytest.mark.parametrize("unit", ["also ", '"', " '", "```\n", "I prefer ", "\n", " "])
def test_long_repetitive_text_does_not_hang(unit):
    assert standing_notes(unit * (1_000_000 // len(unit))) == []
