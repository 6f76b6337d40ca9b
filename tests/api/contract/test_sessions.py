"""What recall gives a session: nothing twice, pinned notes when due, and the opening brief."""

from tests.support.talk import assistant, at, texts, user

FACT = "The exporter flushes every 40 seconds."
QUESTION = "How often does the exporter flush?"
PIN = "Never push to main on a Friday."


def ask(vault, prompt, session="s", **options):
    """One turn, as a hook makes it."""
    turn = f"turn-{vault.count(session=session)}"
    project = options.get("project")
    vault.capture([user(prompt)], session=session, turn=turn, project=project)
    block = vault.recall(prompt, session=session, turn=turn, **options).text
    vault.capture([assistant("Right.")], session=session, turn=turn, project=project)
    return block


def test_a_session_is_given_a_memory_once_until_it_is_compacted(vault):
    vault.remember(FACT)
    assert FACT in ask(vault, QUESTION)
    assert ask(vault, QUESTION) == ""
    assert FACT in ask(vault, QUESTION, session="another")
    vault.mark_compacted("s")
    assert FACT in ask(vault, QUESTION)


def test_a_session_is_not_told_what_it_said_until_it_is_compacted(vault):
    ask(vault, FACT)
    assert ask(vault, QUESTION) == ""
    vault.mark_compacted("s")
    assert FACT in ask(vault, QUESTION)


def test_a_host_that_keeps_no_block_gets_it_again(vault):
    vault.remember(FACT)
    assert all(FACT in ask(vault, QUESTION, horizon_turns=0) for _ in range(2))


def test_what_the_request_holds_is_left_out(vault):
    vault.capture([user(FACT)])
    assert vault.recall(QUESTION, visible=[FACT]).text == ""


def test_pinned_notes_come_first_once_a_session_and_after_compaction(vault):
    vault.remember(FACT)
    vault.remember(PIN, pinned=True)
    block = ask(vault, QUESTION)
    assert block.index(PIN) < block.index(FACT)
    assert ask(vault, "thanks") == ""
    vault.mark_compacted("s")
    assert PIN in ask(vault, "thanks")


def test_pinned_notes_return_every_so_many_turns_where_compaction_is_not_reported(vault):
    vault.remember(PIN, pinned=True)
    given = [PIN in ask(vault, "continue", horizon_turns=3) for _ in range(7)]
    assert given == [True, False, False, True, False, False, True]


def test_pinned_notes_keep_to_their_share(vault):
    for number in range(40):
        vault.remember(f"Rule {number}: " + "keep the changelog tidy, " * 8, pinned=True)
    vault.remember(FACT)
    recall = vault.recall(QUESTION, budget_tokens=500)
    assert FACT in recall.text
    assert "Rule" in recall.text
    assert len(recall.text.encode()) <= 2000


def test_a_session_opens_with_where_its_project_left_off(vault):
    old = [user("Set up linting"), assistant("Linting is on.")]
    vault.capture(old, session="old", project="p", said_at=at(1, 1))
    last = [user("Port the parser"), assistant("The lexer is ported; the grammar is next.")]
    vault.capture(last, session="last", project="p", source="codex", said_at=at(1, 2))
    vault.capture([user("Other work")], session="other", project="q", said_at=at(1, 3))
    vault.remember("Drop the old lexer", kind="decision", project="p")
    settled = vault.remember("Lint in CI", kind="decision", project="p")
    vault.record_outcome(settled.id, "Fine.")

    assert vault.recall("hello", project="p").text == ""
    brief = vault.recall("Where were we?", project="p", session="new", opening=True)
    assert texts(brief.hits) == [*(m["content"] for m in last), "Drop the old lexer"]


def test_the_brief_comes_once(vault):
    vault.capture([user("Port the parser")], session="last", project="p")
    assert "Port the parser" in ask(vault, "hello", project="p", opening=True)
    assert ask(vault, "thanks", project="p", opening=True) == ""


def test_a_personal_preference_follows_its_person_and_a_project_rule_stays(vault):
    said = [user("I always use pnpm."), user("From now on, in this repo, use four spaces.")]
    messages = vault.capture(said, session="s", project="old").memories
    (again,) = vault.capture([user("I always use pnpm.")], session="again", project="old").memories
    notes = vault.list(kind="preference", oldest_first=True)
    assert [(note.project, note.cites) for note in notes] == [
        (None, (messages[0].id, again.id)),
        ("old", (messages[1].id,)),
    ]
    block = ask(vault, "Scaffold a web app", session="new", project="new", opening=True)
    assert "I always use pnpm." in block
    assert "four spaces" not in block


def test_a_preview_is_audited_as_a_search_and_does_not_count_as_given(vault):
    note = vault.remember("Never deploy on a Friday.", pinned=True)
    previewed = vault.recall("hello", session="s", preview=True)
    assert vault.injections() == []
    assert [entry.memory_ids for entry in vault.log(action="searched")] == [[note.id]]
    assert vault.recall("hello", session="s").text == previewed.text != ""
