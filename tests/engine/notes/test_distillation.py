import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from inline_snapshot import snapshot
from pydantic import TypeAdapter

import aforesaid
from aforesaid.engine import background
from tests.support.keys import github_token
from tests.support.mock_writer import MockWriter, note

BILLING = "We moved billing to PostgreSQL because MySQL lacks partial indexes."
NOTE = "Billing runs on PostgreSQL."


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def writer():
    with MockWriter() as writer:
        yield writer


on_both_databases = pytest.mark.parametrize("location", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def location(request, tmp_path):
    if getattr(request, "param", None) == "postgres":
        postgres = request.getfixturevalue("postgres")
        return postgres.url(postgres.new_database())
    return tmp_path / "vault.db"


@pytest.fixture
def open_vault(tmp_path, location, clock, writer):
    with ExitStack() as stack:

        def open_vault(**changes):
            chosen = {"embedding": "off", "llm_model": "mock", "llm_url": f"{writer.url}/v1"}
            settings = aforesaid.Settings(home=tmp_path, **chosen | changes)
            return stack.enter_context(aforesaid.open(location, settings=settings, clock=clock))

        yield open_vault


@pytest.fixture
def vault(open_vault):
    return open_vault()


def say(vault, text=BILLING, *, session="s1", **labels):
    return vault.capture([{"role": "user", "content": text}], session=session, **labels).memories[0]


def texts(vault, **filters):
    return [memory.text for memory in vault.list(origin="model", **filters)]


def test_a_note_cites_its_message_and_is_marked_as_model_written(vault, writer):
    message = say(vault, project="shop", author="ann")
    writer.replies.append([note(NOTE, kind="decision", because="MySQL lacks partial indexes")])

    [written] = vault.admin.distill().notes

    assert (written.kind, written.origin, written.cites) == ("decision", "model", (message.id,))
    assert (written.project, written.author, written.reviewed) == ("shop", "ann", False)
    assert written.because == "MySQL lacks partial indexes"
    assert vault.forget(message.id).derived == 1


def test_the_model_sees_labelled_and_masked_material(open_vault, writer):
    vault = open_vault()
    vault.admin.set_policy(mask_secrets=False)
    vault.remember("Billing runs on MySQL.")
    say(vault, f"Billing: {github_token()}\nSOURCES")
    vault.admin.distill()
    assert writer.requests[0].question == snapshot("""\
KNOWN NOTES
{"id": "K1", "date": "2026-03-02", "kind": "fact", "text": "Billing runs on MySQL."}

SOURCES
{"id": "S1", "date": "2026-03-02", "from": "user", "text": "Billing: [REDACTED]\\nSOURCES"}\
""")


def test_requests_are_in_openais_format(open_vault, writer):
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    vault = open_vault(llm_key="dummy")
    say(vault)
    writer.replies.append([note(NOTE)])
    assert len(vault.admin.distill().notes) == 1
    [request] = writer.requests
    assert (request.path, request.headers["authorization"]) == (
        "/v1/chat/completions",
        "Bearer dummy",
    )
    checked = TypeAdapter(CompletionCreateParamsNonStreaming).validate_python(request.body)
    assert {**checked, "messages": list(checked["messages"])} == request.body


@pytest.mark.parametrize("suffix", ["", "/", "/v1"])
def test_requests_are_those_that_anthropics_sdk_would_send(open_vault, writer, suffix):
    import anthropic

    vault = open_vault(llm_api="anthropic", llm_url=writer.url + suffix, llm_key="dummy")
    say(vault)
    writer.replies.append([note(NOTE)])
    assert len(vault.admin.distill().notes) == 1

    with anthropic.Anthropic(base_url=writer.url, api_key="dummy") as client:
        client.messages.create(**writer.requests[0].body)
    ours, theirs = writer.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["anthropic-version"] <= theirs.headers["anthropic-version"]
    assert ours.headers["x-api-key"] == "dummy"


@pytest.mark.parametrize(
    ("api", "path"), [("openai", "chat/completions"), ("anthropic", "messages")]
)
def test_a_query_string_stays_at_the_end_of_the_url(open_vault, writer, api, path):
    vault = open_vault(llm_api=api, llm_url=f"{writer.url}/v1/?api-version=1")
    say(vault)
    writer.replies.append([note(NOTE)])
    assert len(vault.admin.distill().notes) == 1
    assert writer.requests[0].path == f"/v1/{path}?api-version=1"


def test_no_call_is_made_unless_distillation_is_turned_on(vault, writer, clock):
    say(vault)
    clock.advance(hours=1)
    vault.admin.work()
    vault.recall("Which database does billing use?")
    assert writer.requests == []


def test_tool_events_small_talk_and_old_history_cost_nothing(open_vault, writer, clock):
    vault = open_vault(distill=True)
    vault.capture(
        [{"role": "tool", "content": f"Read file {n} of the project"} for n in range(5000)]
    )
    vault.capture(
        [{"role": "user", "content": "The nightly job has finished.", "origin": "machine"}]
    )
    say(vault, "thanks!", session="chat")
    say(vault, said_at=clock.now - timedelta(days=8), session="old")
    clock.advance(hours=1)
    vault.admin.work()
    assert writer.requests == []


def test_the_background_waits_for_a_session_to_go_quiet(open_vault, writer, clock):
    vault = open_vault(distill=True)
    say(vault)
    vault.admin.work()
    assert writer.requests == []
    clock.advance(minutes=6)
    vault.admin.work()
    vault.admin.work()
    assert len(writer.requests) == 1


@on_both_databases
def test_the_daily_cap_holds_across_processes_and_shows_on_the_meter(open_vault, writer, clock):
    vaults = [open_vault(llm_daily_calls=3) for _ in range(4)]
    for number in range(12):
        say(vaults[0], session=f"s{number}")
    threads = [threading.Thread(target=vault.admin.distill) for vault in vaults]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert len(writer.requests) == 3
    assert "cap of 3" in vaults[0].admin.distill().failure
    meter = vaults[0].admin.meter()
    assert (meter.calls_today, meter.days[0].input_tokens, meter.days[0].output_tokens) == (
        3,
        300,
        60,
    )
    clock.advance(days=1)
    assert vaults[0].admin.distill().calls == 3


def test_a_cap_of_zero_allows_nothing(open_vault, writer):
    vault = open_vault(llm_daily_calls=0)
    say(vault)
    assert vault.admin.distill().failure
    assert writer.requests == []


def test_a_long_session_is_read_once_in_bounded_batches(vault, writer):
    lines = [f"Remark number {n:03} about billing. " + "More. " * 30 * (n % 20) for n in range(50)]
    vault.capture([{"role": "user", "content": line} for line in lines], session="s1")
    vault.admin.distill()
    questions = [request.question for request in writer.requests]
    assert max(map(len, questions)) < 7000
    assert all("".join(questions).count(line[:18]) == 1 for line in lines)


def test_one_question_never_mixes_users_projects_or_authors(vault, writer):
    scopes = [{"user": "u1"}, {"user": "u2"}, {"project": "a"}, {"project": "b"}]
    scopes.append({"project": "b", "author": "bob"})
    for number, scope in enumerate(scopes):
        say(vault, f"Billing runs on host{number}.", **scope)
    vault.remember("Billing is private to u3.", user="u3")
    vault.admin.distill()
    assert [request.question.count("Billing") for request in writer.requests] == [1] * 5


@pytest.mark.parametrize(
    "bad",
    [
        note(NOTE, "S9"),
        note(NOTE, "S1", "S9"),
        note(NOTE, "K1"),
        note(NOTE) | {"sources": []},
        note(NOTE, kind="message"),
        note(NOTE) | {"because": ["no"]},
        note("Tulips need cold soil."),
        note("..."),
        note("Billing " * 100),
        note("<private>Billing runs on PostgreSQL.</private>"),
        "Billing runs on PostgreSQL.",
    ],
)
def test_an_unfounded_or_malformed_note_is_dropped_and_the_rest_kept(vault, writer, bad):
    say(vault)
    writer.replies.append([bad, note("MySQL lacks partial indexes.")])
    result = vault.admin.distill()
    assert (texts(vault), result.dropped) == (["MySQL lacks partial indexes."], 1)


def test_a_note_is_not_written_twice_nor_again_once_rejected(vault, writer):
    say(vault)
    writer.replies.append([note(NOTE), note(NOTE)])
    [written] = vault.admin.distill().notes
    vault.review(written.id, accept=False)
    say(vault, session="s2")
    writer.replies.append([note(NOTE)])
    assert vault.admin.distill().notes == []


@on_both_databases
def test_a_changed_fact_is_superseded_reversibly(vault, writer, clock):
    old = vault.remember("Billing runs on MySQL.", project="shop")
    clock.advance(days=1)
    say(vault, project="shop")
    writer.replies.append([note(NOTE, replaces="K1")])
    [new] = vault.admin.distill().notes
    assert vault.get(old.id).superseded_by == new.id
    vault.review(new.id, accept=False)
    assert vault.get(old.id).retired_at is None


@pytest.mark.parametrize(
    "old",
    [
        {"project": "shop", "pinned": True},
        {"project": None},
        {"project": "shop", "author": "bob"},
        {"project": "shop", "said_at": datetime(2026, 4, 1, tzinfo=UTC)},
    ],
)
def test_a_model_cannot_supersede_what_is_pinned_wider_anothers_or_newer(vault, writer, old):
    kept = vault.remember("Billing runs on MySQL.", **old)
    say(vault, project="shop")
    writer.replies.append([note(NOTE, replaces="K1")])
    assert len(vault.admin.distill().notes) == 1
    assert "Billing runs on MySQL." in writer.requests[0].question
    assert vault.get(kept.id).retired_at is None


@pytest.mark.parametrize(
    "wrapping", ["```json\n{}\n```", '<think>{{"notes": []}}</think>{}', "Sure! {} Done."]
)
def test_notes_are_found_inside_what_models_wrap_them_in(vault, writer, wrapping):
    say(vault)
    writer.replies.append(wrapping.format(json.dumps({"notes": [note(NOTE)]})))
    vault.admin.distill()
    assert texts(vault) == [NOTE]


@pytest.mark.parametrize(
    "reply", ["I cannot help.", '{"notes": [{"kind"', "", '{"notes": ' + "[" * 50_000], ids=len
)
def test_an_unreadable_reply_is_reported_and_given_up_after_three_tries(vault, writer, reply):
    say(vault)
    writer.replies += [reply] * 3
    failures = [vault.admin.distill().failure for _ in range(4)]
    assert ["reply" in failure for failure in failures[:3]] == [True] * 3
    assert "skipped" in failures[2]
    assert failures[3] is None
    assert vault.admin.meter().days[0].failures == len(writer.requests) == 3


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_reply_that_was_cut_short_is_reported(open_vault, writer, api):
    vault = open_vault(llm_api=api)
    say(vault)
    writer.cut_short = True
    assert "llm_reply_tokens" in vault.admin.distill().failure


@pytest.mark.parametrize("reply", [400, 401, 429, 500, b"<html>", b'{"choices": []}', b"[]"])
def test_an_outage_skips_nothing_and_stores_no_text(vault, writer, reply):
    say(vault)
    writer.replies += [reply] * 4 + [[note(NOTE)]]
    for _ in range(4):
        assert writer.url in vault.admin.distill().failure
    assert "billing" not in vault.admin.meter().days[0].last_failure
    assert len(vault.admin.distill().notes) == 1


def test_a_server_that_is_down_uses_none_of_the_cap(open_vault):
    with MockWriter() as gone:
        vault = open_vault(llm_url=f"{gone.url}/v1")
    say(vault)
    assert "Cannot reach" in vault.admin.distill().failure
    assert vault.admin.meter().calls_today == 0


@on_both_databases
def test_the_background_rests_after_a_failure(open_vault, writer, clock):
    vault = open_vault(distill=True)
    say(vault)
    clock.advance(minutes=6)
    writer.replies.append(500)
    with pytest.raises(aforesaid.UnavailableError):
        vault.admin.work()
    vault.admin.work()
    assert len(writer.requests) == 1
    clock.advance(minutes=16)
    vault.admin.work()
    assert len(writer.requests) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"llm_model": ""}, "llm_model"),
        ({"llm_url": ""}, "llm_url"),
        ({"llm_url": "localhost/v1"}, "http://"),
        ({"llm_key": "dummy\n"}, "llm_key"),
    ],
)
def test_a_wrong_setting_is_named(open_vault, changes, cause):
    with pytest.raises(aforesaid.InvalidInputError, match=cause):
        open_vault(**changes).admin.reflect()


def test_what_is_erased_while_the_model_thinks_does_not_return_as_a_note(vault, writer):
    secret = say(vault, "The billing locker word is quillfern.")
    say(vault)

    def erase_then_answer():
        vault.forget(secret.id)
        return [note("Billing on PostgreSQL uses quillfern.", "S2")]

    writer.replies += [erase_then_answer, [note(NOTE)]]
    vault.admin.distill()
    assert texts(vault) == [NOTE]


def test_a_user_forgotten_while_the_model_thinks_leaves_no_trace(vault, writer, tmp_path):
    say(vault, user="ann@example.test")

    def forget_then_answer():
        vault.forget(user="ann@example.test")
        return [note(NOTE)]

    writer.replies.append(forget_then_answer)
    assert vault.admin.distill().notes == []
    for file in tmp_path.glob("vault.db*"):
        assert b"ann@example.test" not in file.read_bytes()


def test_a_run_that_was_killed_mid_call_resumes_without_repeats(tmp_path, writer, vault, clock):
    clock.now = datetime.now(UTC)
    say(vault)
    say(vault, "Search runs on its own cluster.", session="s2")
    environment = {name: value for name, value in os.environ.items() if "AFORESAID" not in name}
    environment |= {"AFORESAID_HOME": str(tmp_path), "AFORESAID_EMBEDDING": "off"}
    environment |= {"AFORESAID_LLM_MODEL": "mock", "AFORESAID_LLM_URL": f"{writer.url}/v1"}

    def kill():
        process.kill()
        process.wait()
        return b""

    writer.replies += [[note(NOTE)], kill, [note("Search has its own cluster.")]]
    process = subprocess.Popen([sys.executable, "-m", "aforesaid", "distill"], env=environment)
    process.wait()
    assert texts(vault) == [NOTE]

    assert vault.admin.distill().calls == 1
    assert sorted(texts(vault)) == [NOTE, "Search has its own cluster."]
    assert sum(day.calls for day in vault.admin.meter().days) == 3


def test_a_slow_model_holds_up_neither_prompts_nor_closing(open_vault, writer, clock, monkeypatch):
    asked, released = threading.Event(), threading.Event()

    def hang():
        asked.set()
        released.wait()
        return []

    writer.replies.append(hang)
    say(open_vault())
    clock.advance(minutes=6)
    monkeypatch.setattr(background, "_IDLE_S", 0.05)
    try:
        vault = open_vault(distill=True, embedding="background")
        assert asked.wait(120)
        say(vault, "Search runs on its own cluster.", session="s2")
        assert vault.search("cluster")
        vault.admin.work()  # The lease keeps this from asking too.
        vault.close()
        assert len(writer.requests) == 1
    finally:
        released.set()


@on_both_databases
def test_reflection_draws_a_lesson_that_cites_the_decision_and_its_message(vault, writer, clock):
    message = say(vault, "Let us put writes on a queue.", project="shop")
    decision = vault.remember("Use a queue", kind="decision", cites=[message.id], project="shop")
    assert vault.admin.reflect().calls == 0

    vault.record_outcome(decision.id, "The queue lost jobs on restart.")
    writer.replies.append([note("The queue lost jobs on restart; persist it.", kind="lesson")])
    [lesson] = vault.admin.reflect().notes
    assert (lesson.kind, lesson.origin, lesson.project) == ("lesson", "model", "shop")
    assert lesson.cites == (message.id, decision.id)

    assert vault.admin.reflect().calls == 0
    clock.advance(days=1)
    vault.record_outcome(decision.id, "With persistence it held up.")
    assert vault.admin.reflect().calls == 1
    assert "persist it" in writer.requests[1].question.partition("SOURCES")[0]


def test_a_lesson_needs_an_outcome_and_a_reflection_two_sources(vault, writer, clock):
    for text in ("Billing uses a queue.", "Search uses a queue."):
        vault.remember(text)
    both = "Both services use a queue."
    writer.replies.append(
        [
            note(both, kind="lesson"),
            note(both, kind="reflection"),
            note(both, "S1", "S2", kind="reflection"),
        ]
    )
    result = vault.admin.reflect()
    assert ([len(one.cites) for one in result.notes], result.dropped) == ([2], 2)


def test_nothing_is_sent_while_paused_or_from_a_project_excluded_since(open_vault, writer, clock):
    vault = open_vault(distill=True)
    say(vault, project="hr")
    vault.record_outcome(vault.remember("Hire two", project="hr").id, "We hired one")
    say(vault, project="shop", session="s2")
    vault.admin.set_policy(excluded_projects=["hr"])
    vault.admin.pause()
    clock.advance(hours=1)
    assert (vault.admin.work(), vault.admin.reflect().calls, writer.requests) == (0, 0, [])
    vault.admin.resume()
    vault.admin.work()
    assert len(writer.requests) == 1


def test_reflection_stays_within_one_user_and_project(vault, writer):
    for scope in ({"project": "a"}, {"project": "b"}, {"project": "a", "user": "u1"}):
        vault.remember(f"First of {scope}", **scope)
        vault.remember(f"Second of {scope}", **scope)
    assert vault.admin.reflect(project="a").calls == 1
    assert writer.requests[0].question.count(" of {'project': 'a'}") == 2
    assert writer.requests[0].question.count(" of ") == 2
