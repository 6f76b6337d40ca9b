from datetime import datetime, timedelta, timezone

import pytest

from aforesaid import InvalidInputError, TooLargeError
from tests.support.keys import HEX, random_text
from tests.support.talk import assistant, at, texts, user

LONG_QUESTION = "Which of the two queue libraries did we settle on for the export pipeline?"
LONG_ANSWER = "We settled on the one with leases, because the other loses jobs on a restart."


def said(vault, **filters):
    return texts(vault.list(oldest_first=True, kind="message", limit=1000, **filters))


def in_order(vault):
    return texts(vault.context(vault.list(kind="message")[0].id, before=99, after=99))


def test_a_turn_reads_back_with_its_labels(vault):
    when = datetime(2026, 1, 10, 0, 30, tzinfo=timezone(timedelta(hours=9)))
    labels = {"session": "s", "source": "app", "agent": "a", "project": "p", "turn": "t"}
    captured = vault.capture(
        [user("  Two spaces\r\n\tand a tab ", name="Ann"), assistant("Łódź ✓")],
        said_at=when,
        metadata={"ticket": 7},
        **labels,
    )
    request, answer = (vault.get(memory.id) for memory in captured.memories)
    assert [request, answer] == captured.memories
    assert (request.text, request.speaker) == ("  Two spaces\r\n\tand a tab ", "Ann")
    assert (request.origin, answer.origin, answer.text) == ("person", "model", "Łódź ✓")
    assert request.said_at.isoformat() == "2026-01-10T00:30:00+09:00"
    assert request.stored_at > request.said_at
    assert {name: getattr(answer, name) for name in labels} == labels
    assert answer.metadata == {"ticket": 7}


def test_system_prompts_and_tool_steps_are_not_conversation(vault):
    captured = vault.capture(
        [
            {"role": "system", "content": "You are a helpful assistant."},
            user([{"type": "text", "text": "Read it"}, {"type": "image_url", "image_url": {}}]),
            assistant("Let me look.", tool_calls=[{"id": "1"}]),
            assistant([{"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "2"}]),
            {"role": "tool", "content": "noise"},
            user([{"type": "tool_result", "content": "more noise"}]),
            assistant("It says hello."),
        ]
    )
    assert said(vault) == ["Read it", "It says hello."]
    assert captured.skipped == {"system or tool": 4, "empty": 1}


def test_boilerplate_takes_one_slot_and_the_real_turn_leads(vault):
    for number in range(200):
        system = {"role": "system", "content": "You answer questions about invoices."}
        vault.capture([system, user("ping"), assistant("OK")], session=f"s{number}")
    vault.capture([user("Invoices are rounded half-even.")], session="real")
    assert texts(vault.search("How are invoices rounded?"))[0] == "Invoices are rounded half-even."
    assert texts(vault.recall("ping the rounded invoices").hits).count("ping") <= 1


def test_an_injected_block_is_not_captured_again(vault):
    vault.capture([user("The build uses Bazel.")], session="first")
    for number in range(50):
        question = f"What does the build use, take {number}?"
        block = vault.recall(question).text
        vault.capture([user(f"{question}\n\n{block}"), assistant("The build uses Bazel.")])
    assert not any("memory_context" in text or "Quotations" in text for text in said(vault))
    stating = [hit.memory for hit in vault.search("Bazel build") if "Bazel" in hit.memory.text]
    assert stating[0].role == "user"


def test_machine_messages_are_marked_and_recall_nothing(vault):
    vault.remember("Job 14 finished late because its exit handler hung.")
    notice = "[job 14 finished, exit 0]"
    assert vault.capture([user(notice)]).memories[0].origin == "machine"
    assert vault.recall(notice).text == ""
    assert "user: [job" not in vault.recall("When was job 14 finished?").text


def test_saying_it_twice_shows_it_once(vault):
    for session in ("a", "b"):
        vault.capture([user("Releases go out on Tuesdays.")], session=session)
        vault.remember("Releases go out on Tuesdays.")
    assert vault.recall("When do releases go out?").text.count("Tuesdays") == 1
    assert vault.count() == 4


def test_a_note_is_added_to_a_session_and_replaces_nothing(vault):
    vault.capture([user(f"Turn {number}") for number in range(20)], session="s1")
    vault.remember("Review done.", session="s1")
    assert vault.count(session="s1") == 21


@pytest.mark.parametrize("session", ["s", None])
def test_a_retry_and_a_thread_posted_again_add_nothing(vault, session):
    thread = []
    for request, answer in [("hi", "hello"), ("yes", "done"), ("more?", "no"), ("yes", "done")]:
        thread += [user(request), assistant(answer)]
        assert vault.capture(thread, session=session).added == 2
        assert vault.capture(thread, session=session).added == 0
        assert vault.capture(thread[-2:], session=session).added == 0
    assert said(vault) == [message["content"] for message in thread]


def test_a_real_second_yes_is_kept(vault):
    for turn in (["yes", "Deleted."], ["and then?", "Renamed?"], ["yes", "Deleted."]):
        vault.capture([user(turn[0])], session="s")
        vault.capture([user(turn[0]), assistant(turn[1])], session="s")
    assert said(vault).count("yes") == 2
    assert vault.count() == 6


def test_the_same_turn_at_a_later_time_is_a_new_turn(vault):
    turn = [user("yes"), assistant("Done.")]
    for _ in range(2):
        for minute in (0, 5):
            vault.capture(turn, session="s", said_at=at(3, 1, 12, minute))
    assert vault.count() == 4


def test_the_same_words_in_another_project_are_kept(vault):
    for project in ("a", "b"):
        assert vault.capture([user("Use port 80.")], session="s", project=project).added == 1


@pytest.mark.parametrize("project", ["a", "b"])
def test_the_same_ids_do_not_reach_another_authors_answer(vault, project):
    def answer(text, author, project):
        said = [user("Which port?"), assistant(text)]
        vault.capture(said, session="s", turn="t", author=author, project=project)

    answer("7101", "ann", "a")
    for text in ("7202", "7202", "7303"):
        answer(text, "bob", project)
    answer("7404", None, "a")
    answers = {(one.author, one.text, one.version) for one in vault.list(role="assistant")}
    assert answers == {("ann", "7101", 1), ("bob", "7303", 2), (None, "7404", 1)}


def test_a_branched_thread_adds_only_its_branch(vault):
    start = [user("hi"), assistant("hello")]
    vault.capture([*start, user("red"), assistant("ok")], session="s")
    branch = [*start, user("blue"), assistant("fine")]
    assert texts(vault.capture(branch, session="s").memories) == ["blue", "fine"]
    assert texts(vault.capture([*branch, user("go")], session="s").memories) == ["go"]


def test_a_transcript_fills_in_around_what_a_hook_captured(vault):
    vault.capture([user(LONG_QUESTION), assistant(LONG_ANSWER)], session="s", said_at=at(3, 2))
    transcript = [
        user("Earlier", said_at=at(3, 1, 9)),
        assistant("Earlier answer", said_at=at(3, 1, 10)),
        user(LONG_QUESTION, said_at=at(3, 2, 11, 58)),
        assistant(LONG_ANSWER, said_at=at(3, 2, 11, 59)),
        user("Later", said_at=at(3, 3)),
    ]
    assert vault.capture(transcript, session="s").added == 3
    assert vault.capture(transcript, session="s").added == 0
    assert in_order(vault) == [message["content"] for message in transcript]


def test_a_second_stop_is_a_new_version_of_the_answer(vault):
    vault.capture([user("Fix it"), assistant("First try")], session="s", turn="t")
    second = vault.capture([assistant("Second try")], session="s", turn="t")
    assert (second.added, second.updated) == (0, 1)
    assert vault.capture([assistant("First try")], session="s", turn="t").updated == 0
    assert texts(vault.history(second.memories[0].id)) == ["First try", "Second try"]
    assert said(vault) == ["Fix it", "Second try"]


def test_an_import_does_not_undo_an_edit(vault):
    turn = [user("Port 80"), assistant("Noted: 80")]
    for memory in vault.capture(turn, session="s", turn="t").memories:
        vault.edit(memory.id, text=memory.text + "80")
    assert vault.capture(turn, session="s", turn="t").skipped == {"duplicate": 2}
    assert said(vault) == ["Port 8080", "Noted: 8080"]


def test_a_request_typed_during_a_turn_joins_it(vault):
    for message in (user("First"), user("Also this"), user("Also this"), assistant("Both done")):
        vault.capture([message], session="s", turn="t")
    whole = [user("First"), user("Also this"), assistant("Both done")]
    assert vault.capture(whole, session="s", turn="t").added == 0
    assert in_order(vault) == ["First", "Also this", "Both done"]


def test_a_queued_request_moves_to_its_own_turn(vault):
    for message in (user("First"), user("Queued"), assistant("First done")):
        vault.capture([message], session="s", turn="t1")
    second = [user("Queued"), assistant("Queued done")]
    assert vault.capture(second, session="s", turn="t2").added == 1
    assert vault.capture(second, session="s", turn="t2").added == 0
    assert in_order(vault) == ["First", "First done", "Queued", "Queued done"]
    vault.forget(session="s")
    assert vault.capture(second, session="s", turn="t2").skipped == {"erased": 2}


def test_a_late_answer_stands_beside_its_request(vault):
    vault.capture([user("One")], session="s", turn="1")
    vault.capture([user("Two"), assistant("Two done")], session="s", turn="2")
    vault.capture([assistant("One done")], session="s", turn="1")
    assert in_order(vault) == ["One", "One done", "Two", "Two done"]


def test_secrets_are_masked_and_hashes_stay(vault):
    token, commit = random_text(32), random_text(40, HEX)
    vault.capture(
        [user(f"export SHOP_API_TOKEN={token} fixed it in {commit}")], metadata={"api_key": token}
    )
    vault.remember("Rotate it", because=f"password={token} leaked")
    assert token not in "".join(vault.export())
    assert f"fixed it in {commit}" in said(vault)[0]


def test_private_text_is_never_stored(vault):
    vault.capture([user("Book it. <private>My PIN is 4417</private>"), user("<private>all of it")])
    assert said(vault) == ["Book it."]


def test_what_no_database_holds_is_replaced_and_the_batch_is_stored(vault):
    vault.capture([user("deploy ok \ud83c"), user("a\x00b"), user("`<|endoftext|>` ends it")])
    assert said(vault) == ["deploy ok \ufffd", "a\ufffdb", "`<|endoftext|>` ends it"]
    assert texts(vault.search("deploy ok \ud83c"))[0] == "deploy ok \ufffd"
    assert "<|endoftext|>" in vault.recall("What does <|endoftext|> do?").text


def test_a_long_answer_reads_back_exactly_and_is_found_by_its_last_lines(vault):
    lines = [f"    value_{number} = compute(step={number})" for number in range(300)]
    lines[279] = "    retry_ceiling = 9"
    vault.capture([assistant("\n".join(lines))])
    assert texts(vault.search("retry_ceiling")) == ["\n".join(lines)]
    assert "retry_ceiling = 9" in vault.recall("What is retry_ceiling set to?").text


def test_a_message_over_the_limit_is_refused_and_nothing_is_stored(vault):
    with pytest.raises(TooLargeError, match=r"Message 2 .* 2 MiB"):
        vault.capture([user("small"), user("x " * 1_100_000)])
    assert vault.count() == 0


@pytest.mark.parametrize(
    "messages", ["hello", [{"role": "user"}], [{"role": "pirate", "content": "x"}], [user(5)], [7]]
)
def test_malformed_messages_are_refused(vault, messages):
    with pytest.raises(InvalidInputError):
        vault.capture(messages)


def test_nothing_said_during_a_pause_is_captured_then_or_later(vault):
    during = vault.admin.pause().pauses[0].since
    assert vault.capture([user("off the record")]).skipped == {"paused": 1}
    assert not vault.admin.resume().paused
    transcript = [user("before", said_at=at(1, 1)), user("off the record", said_at=during)]
    vault.capture([*transcript, user("after")], session="s")
    assert said(vault) == ["before", "after"]


def test_an_excluded_project_is_not_captured_under_any_of_its_names(vault):
    vault.admin.set_policy(excluded_projects=["/work/secret"])
    vault.admin.merge_projects("/work/secret", "example.test/secret")
    for project in ("/work/secret", "example.test/secret"):
        assert vault.capture([user("hush")], project=project).skipped == {"excluded": 1}
    assert vault.capture([user("fine")], project="other").added == 1


@pytest.mark.parametrize("turns", [False, True])
def test_a_thread_posted_again_after_a_pause_leaves_out_what_was_said_in_it(vault, turns):
    thread = []

    def post(*words):
        turn = str(len(thread)) if turns else None
        thread.extend([user(words[0], turn=turn), assistant(words[1], turn=turn)])
        return vault.capture(thread, session="s")

    post("before", "fine")
    vault.admin.pause()
    assert post("off the record", "hush").skipped == {"paused": 4}
    post("still off", "mum")
    vault.admin.resume()
    post("after", "good")
    assert post("later", "done").added == 2
    assert in_order(vault) == ["before", "fine", "after", "good", "later", "done"]


def test_a_request_from_a_pause_stays_out_when_its_turn_ends_after_it(vault):
    labels = {"session": "s", "turn": "t"}
    vault.admin.pause()
    vault.capture([user("off the record")], **labels)
    vault.admin.resume()
    for messages in ([user("off the record")], [user("also this")], [user("also this")]):
        vault.capture(messages, **labels)
    vault.capture([user("off the record"), user("also this"), assistant("Done")], **labels)
    assert said(vault) == ["also this", "Done"]


@pytest.mark.parametrize("when", [None, at(3, 1)], ids=str)
def test_the_same_words_from_another_speaker_are_kept(vault, when):
    votes = [user("+1", name="Ann"), user("+1", name="Bob")]
    for vote in votes:
        assert vault.capture([vote], session="s", said_at=when).added == 1
        assert vault.capture([vote], session="s", said_at=when).added == 0
    assert vault.capture(votes, session="s", said_at=when).added == 0
    assert vault.capture([user("+1"), user("+1")], session="s", said_at=when).added == 0


@pytest.mark.parametrize("label", ["agent", "author"])
def test_outside_a_session_each_agent_and_author_has_their_own_repeats(vault, label):
    turn = [user(LONG_QUESTION), assistant(LONG_ANSWER)]
    added = [vault.capture(turn, **{label: name}).added for name in (None, "a", "b", "a", "b")]
    assert added == [2, 2, 2, 0, 0]


def test_each_speaker_gets_their_own_standing_note(vault):
    for name in ("Ann", "Bob", "Ann"):
        vault.capture([user("I always use pnpm.", name=name)], session=name)
    assert sorted(note.speaker for note in vault.list(kind="preference")) == ["Ann", "Bob"]


def test_a_thread_that_branches_twice_adds_only_its_branches(vault):
    thread = [user("hi"), assistant("hello"), user("red"), assistant("ok")]
    vault.capture(thread, session="s")
    thread[2:] = [user("blue"), assistant("fine"), user("go"), assistant("gone")]
    vault.capture(thread, session="s")
    thread[-1] = assistant("went")
    assert texts(vault.capture(thread, session="s").memories) == ["went"]


def test_a_transcript_that_has_a_request_in_two_turns_keeps_both(vault):
    transcript = [user("First", turn="1"), user("go on", turn="1"), assistant("Half", turn="1")]
    vault.capture(transcript, session="s")
    transcript += [user("go on", turn="2"), assistant("Whole", turn="2")]
    vault.capture(transcript, session="s")
    assert in_order(vault) == [message["content"] for message in transcript]


def test_the_limit_on_metadata_covers_the_calls_and_the_messages_together(vault):
    with pytest.raises(TooLargeError, match="metadata"):
        vault.capture([user("x", metadata={"a": "x " * 20_000})], metadata={"b": "x " * 20_000})


def test_equal_ids_in_two_projects_do_not_touch_each_others_answers(vault):
    for _ in range(2):
        for project in ("north", "south"):
            place = {"project": project, "session": "1", "turn": "1"}
            vault.capture([{"role": "user", "content": "Which port?"}], **place)
            vault.capture([{"role": "assistant", "content": f"That of {project}."}], **place)
    for project in ("north", "south"):
        texts = {one.text for one in vault.list(project=project)}
        assert texts == {"Which port?", f"That of {project}."}
    assert vault.count() == 4
