import random
from types import SimpleNamespace

import pytest

from aforesaid import Settings
from aforesaid.embed import Embedders
from aforesaid.engine.notes import comparing, profile, statements

PERSONAL = [
    "I always use pnpm.",
    "i never use semicolons in JavaScript",
    "By the way, I prefer tabs over spaces.",
    "Remember that I prefer short commit messages.",
    "From now on, answer in German.",
    "Keep your answers brief from now on.",
    "Never use emojis.",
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
    "stop adding co-author lines",
    "we use pnpm here",
    "don't add co-author lines",
    "We've switched to pnpm.",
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
NOT_ONES_OWN_OR_NOT_LASTING = [
    "My brother is a beekeeper.",
    "My daughter is allergic to eggs.",
    "If I were rich, I live in Monaco and I'm a pilot.",
    "Suppose I'm allergic to soy.",
    "I'm thinking of moving to Oslo.",
    "I used to live in Perth.",
    "I'm in Paris this week.",
    "Let's role-play. I'm a surgeon and I live in Gotham.",
    "Fix the grammar of this sentence for me: I lives in Rome. I am a dentist.",
    "She said, I'm a lawyer.",
    "I'm exhausted.",
    "I'm a bit lost.",
    "I have a question about taxes.",
    "I went swimming on Sunday.",
    "I moved to TypeScript last year.",
    "I have a colleague who is coeliac.",
    "I've been listening to jazz nonstop since Friday.",
    "I don't really like any of those names.",
    "I don't have the time to cook.",
    "Good luck, and have a great trip.",
    "Don't edit anything yet.",
    "Rename the helper and run the tests.",
]
FACTS = {
    "Please call me Sam.": "name",
    "I'm Farida": "name",
    "We just moved to Tallinn!": "home",
    "i live in buenos aires": "home",
    "I'm a beekeeper.": "job",
    "I teach maths at a secondary school.": "job",
    "I can't eat shellfish.": "health",
    "I have Crohn's disease.": "health",
    "Remember that I'm allergic to peanuts.": "health",
    "I have a greyhound named Juno.": "life",
    "I really dislike mushrooms.": "likes",
}


def standing_notes(text, embedder=None):
    texts = statements.candidates(text)
    scores = statements.classify(embedder, texts) if embedder else {}
    found = (statements.judge(one, scores.get(one), in_project=True) for one in texts)
    return [one for one in found if one and one.sure]


def read(text, embedder=None):
    return [(one.text, one.kind, one.personal) for one in standing_notes(text, embedder)]


@pytest.fixture(scope="module")
def model():
    return Embedders(Settings()).load()


@pytest.mark.parametrize("text", PERSONAL)
def test_a_personal_preference_follows_its_owner(text):
    assert read(text) == [(text, "preference", True)]


@pytest.mark.parametrize("text", PROJECT_RULES)
def test_a_rule_stays_in_its_project_unless_it_is_clearly_personal(text):
    assert read(text) == [(text, "preference", False)]


@pytest.mark.parametrize("text", PROJECT_FACTS)
def test_something_to_remember_is_a_fact(text):
    assert read(text) == [(text, "fact", False)]


@pytest.mark.parametrize(("text", "topic"), FACTS.items())
def test_a_fact_about_oneself_has_its_topic(model, text, topic):
    assert [(one.text, one.topic) for one in standing_notes(text, model)] == [(text, topic)]


@pytest.mark.parametrize("text", NO_NOTE + NOT_ONES_OWN_OR_NOT_LASTING)
def test_the_model_adds_no_note_of_what_is_not_ones_own_or_not_lasting(model, text):
    assert read(text, model) == []


def test_of_an_order_to_write_a_rule_down_only_the_rule_is_kept(model):
    text = "Add to AGENTS.md that every migration must have a rollback"
    assert read(text, model) == [("every migration must have a rollback", "preference", False)]


def test_each_fact_of_a_sentence_is_a_line_without_the_request_beside_it():
    text = "My name is Ada, I live in Leeds and work as a vet, so what should I cook?"
    assert [one.text for one in standing_notes(text)] == [
        "My name is Ada",
        "I live in Leeds",
        "work as a vet",
    ]


@pytest.mark.parametrize(
    ("text", "homes"),
    [
        ("I'm a vet living in Leeds.", ["living in Leeds."]),
        ("I hate living in London.", []),
        ("I'm not a fan of living in Paris.", []),
        ("I'm 30 and want to compare the cost of living in Sydney.", []),
        ("I just moved in a few weeks ago.", []),
        ("I'm based in the city centre.", []),
    ],
)
def test_only_a_named_place_that_one_lives_in_is_a_home(model, text, homes):
    assert [one.text for one in standing_notes(text, model) if one.topic == "home"] == homes


@pytest.mark.parametrize(
    ("old", "new", "topic", "replaces"),
    [
        ("use npm", "we've switched to pnpm", "rule", True),
        ("Always use Flask.", "We moved from Flask to FastAPI.", "rule", True),
        ("We use Redis for caching.", "We use Valkey for caching.", "rule", True),
        ("Always answer in German.", "From now on, reply in French.", "manner", True),
        ("I'm vegetarian.", "I'm no longer vegetarian.", "health", True),
        ("I work at Bosch.", "I work at Siemens now.", "job", True),
        ("My favourite colour is red.", "My favourite colour is green.", "likes", True),
        ("I prefer tabs over spaces.", "I prefer spaces over tabs.", "likes", True),
        ("Use npm, not pnpm.", "Use pnpm, not npm.", "rule", True),
        ("We switched from Jest to Vitest.", "We switched from Vitest to Jest.", "rule", True),
        ("Always lint before you commit.", "Always lint after you commit.", "rule", True),
        ("I am allergic to milk.", "I am not allergic to soy milk.", "health", False),
        (
            "Always use type hints for new code.",
            "Always use docstrings for new code.",
            "rule",
            False,
        ),
        ("We use pytest.", "We've switched to pnpm.", "rule", False),
        ("We use npm for the docs.", "We use pnpm for the app.", "rule", False),
        ("Never push to main.", "Never push to staging.", "rule", False),
        ("Never use npm.", "Always use pnpm.", "rule", False),
        ("I'm allergic to peanuts.", "I'm allergic to shellfish.", "health", False),
        ("I'm allergic to peanuts.", "I'm not allergic to shellfish.", "health", False),
        ("I'm a nurse.", "I work at Mercy Hospital.", "job", False),
        ("I'm a nurse.", "I work night shifts.", "job", False),
        ("I'm Ada, a vet.", "My name is Ada.", "name", False),
    ],
)
def test_only_a_new_answer_to_the_same_question_replaces(old, new, topic, replaces):
    assert comparing.replaces(new, old, topic) is replaces
    assert not comparing.repeats(new, old)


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


def test_instructions_stand_in_for_a_rule_only_if_they_agree_with_it():
    rules = [SimpleNamespace(text=text) for text in ("Never use npm.", "Never push to main.")]
    assert profile.unwritten(rules, "Run npm install first.\nDo not push to main.") == rules[:1]
