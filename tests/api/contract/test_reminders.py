"""Recall in the middle of a turn, and the trace as people ask about it."""

from tests.support.talk import assistant, at, texts, user

ERROR = """Traceback (most recent call last):
  File "/home/ann/app/{0}.py", line {1}, in <module>
sqlite3.OperationalError: database is locked (/tmp/run-{1}/cache.db, pid {1})"""
FAILED = {"run": "pytest -q", "error": ERROR.format("store", 4012)}
AGAIN = {"run": "make seed", "error": "[seed] " + ERROR.format("seed", 77)}
FIX = [FAILED, {"run": "ls"}, {"run": "rm .cache/writer.lock"}, {"run": "pytest -q"}]


def turn(vault, request, answer, steps, day=1, session=None, **labels):
    said = [user(request, metadata=labels.pop("metadata", None)), assistant(answer)]
    labels = {"project": "p", "turn": request, "source": "codex", "branch": "main", **labels}
    vault.capture(said, steps=steps, session=session or f"day {day}", said_at=at(1, day), **labels)


def told(vault, step, session="new", **labels):
    return vault.recall_step(step, session=session, **{"project": "p", **labels}).text


def test_an_error_met_before_brings_its_fix_once(vault):
    turn(vault, "Run the tests", "A crashed writer had left its lock. Fixed.", FIX)
    assert not told(vault, AGAIN, "day 1")
    assert not told(vault, AGAIN, project="other")
    assert not told(vault, AGAIN, user="bob")
    assert "crashed writer" in vault.recall("continue", session="new", opening=True).text
    block = told(vault, AGAIN, branch="seeding")
    assert "[then ran `rm .cache/writer.lock`; `pytest -q` passed]" in block
    assert "A crashed writer had left its lock." in block
    assert "(on branch main)" in block
    assert not told(vault, AGAIN)
    vault.mark_compacted("new")
    assert told(vault, AGAIN)


def test_a_fix_may_come_in_the_next_turn_and_always_fits(vault):
    turn(vault, "Run the tests", "They fail. Shall I look?", [FAILED])
    steps = [{"run": f"unlock {n} " + "長" * 190} for n in range(5)]
    turn(vault, "yes", "Fixed: the database is locked by 長. " * 99, [*steps, FIX[-1]])
    assert 0 < vault.recall_step(AGAIN, project="p").tokens <= 300


def test_what_was_decided_about_a_file_is_told_once(vault):
    turn(vault, "Tidy up", "Tidied.", [{"edit": "src/plain.py"}])
    reason = "The sleep is there on purpose: the broker drops early messages."
    turn(vault, "Fix the flake", f"Done. {reason}", [{"edit": "src/queue.py"}], day=2)
    vault.remember("Never hand-edit gen/api.py", kind="decision", project="p")
    refusal = {"mid_turn": "refusal", "about": "setup.cfg"}
    turn(vault, "No, ops owns that", "All right.", [], day=3, metadata=refusal)
    assert reason in told(vault, {"read": "src/queue.py"})
    assert not told(vault, {"edit": "./src/queue.py"})
    assert "Never hand-edit" in told(vault, {"edit": "gen/api.py"})
    assert "ops owns that" in told(vault, {"edit": "setup.cfg"})
    for step in ({"edit": "src/plain.py"}, {"edit": "web/api.py"}, {"run": "ls"}, {"edit": 3}):
        assert not told(vault, step, "another")


def test_what_the_file_or_the_session_says_itself_is_not_told(vault):
    answers = {
        "a.py": "I added a comment to explain that the sleep is intentional.",
        "b.py": "I skipped #2 and #4, which are by design.",
    }
    for day, (path, answer) in enumerate(answers.items(), 1):
        turn(vault, "Go through the review", answer, [{"edit": path}], day=day)
        assert not told(vault, {"read": path})
    turn(vault, "Never edit gen/api.py by hand.", "All right.", [], session="own")
    assert not told(vault, {"read": "gen/api.py"}, "own")
    assert "Never edit" in told(vault, {"read": "gen/api.py"})


def test_search_why_recap_and_sessions_tell_what_was_done(vault):
    turn(vault, "hello", "Hello.", [])
    turn(vault, "Make the consumer survive restarts", "Shall I?", [{"read": "src/queue.py"}])
    reason = "It waits first because the broker drops early messages."
    turn(vault, "yes", f"Done. {reason}", [{"edit": "src/queue.py"}], branch="retry")
    turn(vault, "commit it", "Committed.", [], branch="retry")
    turn(vault, "Get the suite green again", "It is green.", FIX, day=2)

    assert texts(vault.search("src/queue.py"))[0] == f"Done. {reason}"
    for query in ("database is locked", "OperationalError", AGAIN["error"]):
        assert texts(vault.search(query))[0] == "It is green."
    assert "It is green." not in texts(vault.search("database is locked", session="day 1"))

    [work] = vault.why("queue.py")
    assert (work.request, work.result) == ("Make the consumer survive restarts", reason)
    assert vault.why("other/queue.py") == vault.why("queue.py", user="bob") == []
    assert [(work.request, work.files) for work in vault.recap(since=at(1, 1))] == [
        ("Make the consumer survive restarts", ["src/queue.py"]),
        ("Get the suite green again", []),
    ]
    assert len(vault.recap(since=at(1, 2))) == 1
    session = vault.sessions()[1]
    assert (session.title, session.branch) == ("Make the consumer survive restarts", "retry")
    assert session.resume == "codex resume 'day 1'"
