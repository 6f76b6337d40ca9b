"""What holds for every adapter that recalls before a run and captures after it."""

import shlex
import subprocess
import sys
import threading

import pytest

import aforesaid
from aforesaid.adapters.bridge import Bridge, Turn
from aforesaid.adapters.langchain import MemoryMiddleware
from aforesaid.api.vault import Vault
from aforesaid.home import failures
from tests.adapters.drivers import DRIVERS, HOW, LangChain
from tests.support.machine import wait_until
from tests.support.provider import Provider, Raw, Say, assert_each_extends_the_last
from tests.support.server import running_server

FACT, QUESTION = "My desk is on floor 2.", "Which floor is my desk on?"
each_driver = pytest.mark.parametrize("driver", DRIVERS)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


def calling(tool, **arguments):
    return Say("One moment.", call=True, tool=tool, arguments=arguments)


@each_driver
@pytest.mark.parametrize("how", HOW)
def test_a_block_is_given_once_and_stays_and_only_the_turns_are_kept(
    vault, user, said, provider, driver, how
):
    vault.remember(FACT, user=user)
    talk = driver(provider.url, vault, user=user, tools=True)
    provider.script += [
        Say("Floor 2."),
        Say("Yes."),
        calling("list_memories", kind="lesson"),
        Say("Yes."),
    ]
    assert talk.ask(QUESTION, how) == "Floor 2."
    talk.ask("Is my desk really on that floor?", how)
    talk.ask("Is my desk really on that floor?", "async")
    assert [seen.content.count(FACT.encode()) for seen in provider.seen] == [1] * 4
    assert_each_extends_the_last(provider.seen)
    assert said() == [QUESTION, "Floor 2.", *["Is my desk really on that floor?", "Yes."] * 2]
    assert len(vault.sessions(user=user, kind="message")) == 1
    assert failures.recent() == []


@each_driver
@pytest.mark.parametrize("how", ["sync", "async"])
def test_the_user_comes_from_the_runs_context_and_never_from_the_model(
    vault, user, provider, driver, how
):
    other = vault.remember("My desk is on floor 9.", user=f"{user}-other")
    talk = driver(provider.url, vault, user=lambda context: context["user"], tools=True)
    provider.script += [
        calling("search_memory", query="desk", user=other.user),
        calling("fetch_memory", id=other.id),
        calling("add_memory", text=FACT),
    ]
    talk.ask(QUESTION, how, {"user": user})
    sent = provider.last.content.decode()
    assert "floor 9" not in sent
    assert all(
        words in sent for words in ("Extra inputs", "There is no memory", "persistent memory")
    )
    (note,) = vault.list(user=user, kind="fact")
    assert (note.text, note.origin) == (FACT, "model")


@each_driver
def test_a_models_delete_only_retires(vault, user, provider, driver):
    note = vault.remember(FACT, user=user)
    provider.script.append(calling("delete_memory", id=note.short_id))
    driver(provider.url, vault, user=user, tools=True).ask("Forget where my desk is.")
    assert vault.get(note.id, user=user).retired_at is not None


@each_driver
def test_tools_are_offered_only_as_asked(vault, user, provider, driver):
    for tools in (False, "read"):
        driver(provider.url, vault, user=user, tools=tools).ask("hello")
    offered = [[tool["name"] for tool in seen.body.get("tools") or []] for seen in provider.seen]
    assert offered == [[], ["search_memory", "fetch_memory", "list_memories", "get_profile"]]


@each_driver
@pytest.mark.parametrize("context", [{}, {"user": None}])
def test_a_run_without_its_user_does_not_fall_to_the_owner(vault, provider, driver, context):
    note = vault.remember(FACT)
    provider.script += [calling("search_memory", query="desk"), Say("No idea.")]
    talk = driver(provider.url, vault, user=lambda context: context["user"], tools=True)
    assert talk.ask(QUESTION, context=context) == "No idea."
    assert b"floor 2" not in provider.last.content
    assert vault.forget(note.id).count == 1
    assert (vault.count(), len(failures.recent())) == (0, 3)


@each_driver
def test_a_run_that_fails_captures_nothing(vault, user, said, provider, driver):
    provider.script.append(Raw(400, b'{"error": {"message": "Not today."}}'))
    with pytest.raises(Exception, match="Not today"):
        driver(provider.url, vault, user=user).ask(FACT)
    assert said() == []


def test_a_remote_vault_works_and_its_going_away_breaks_no_run(vault, provider, tmp_path):
    with running_server(tmp_path / "server") as server:
        remote = aforesaid.open(server.url, key=server.key())
        for number, driver in enumerate(DRIVERS):
            driver(provider.url, remote, user=f"u{number}").ask(FACT)
            server.settle()
            driver(provider.url, aforesaid.AsyncVault(remote), user=f"u{number}").ask(
                QUESTION, "async"
            )
            assert FACT.encode() in provider.last.content
    with remote:
        for driver in DRIVERS:
            provider.script += [calling("search_memory", query="desk"), Say("No idea.")]
            assert driver(provider.url, remote, tools=True).ask(QUESTION) == "No idea."
            assert b"out of reach" in provider.last.content
    steps = [failure.part.split()[1] for failure in failures.recent()]
    assert steps == ["capture", "tool", "recall"] * len(DRIVERS)


@pytest.mark.parametrize("how", ["sync", "async"])
def test_a_hung_vault_is_left_behind_and_a_late_capture_still_lands(
    vault, user, said, provider, how, monkeypatch
):
    release, capture = threading.Event(), Vault.capture
    monkeypatch.setattr(Vault, "recall", lambda *a, **k: release.wait(200) and 1 / 0)
    monkeypatch.setattr(Vault, "capture", lambda *a, **k: release.wait(200) and capture(*a, **k))
    provider.script.append(Say("Noted."))
    assert LangChain(provider.url, vault, user=user, timeout_s=0.05).ask(FACT, how) == "Noted."
    assert [failure.cause for failure in failures.recent()] == ["It took more than 0.05 s."] * 2
    release.set()
    assert wait_until(said) == [FACT, "Noted."]
    wait_until(lambda: "ZeroDivisionError" in failures.recent()[0].cause)


def test_a_script_that_ends_waits_for_late_work(vault):
    script = """
import time
from aforesaid.api.deadline import Attempt
Attempt(lambda: time.sleep(0.3) or print("finished"), None, 0, repr).run()
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"finished\n"
    )


def test_recall_and_capture_can_each_be_turned_off(vault, user, said):
    vault.remember(FACT, user=user)
    turn = Turn(requests=[QUESTION])
    assert Bridge(vault, "test", {"user": user, "recall": False}).recall(turn).run() == ""
    Bridge(vault, "test", {"user": user, "capture": False}).capture(turn, "Floor 2.").run()
    assert said() == []


@pytest.mark.parametrize(
    "options", [{"user_id": "ann"}, {"user": ""}, {"user": 7}, {"tools": "all"}, {"timeout_s": -1}]
)
def test_a_slip_in_the_options_is_refused_at_once(vault, options):
    with pytest.raises(aforesaid.InvalidInputError):
        MemoryMiddleware(vault, **options)


def test_a_missing_framework_names_its_extra():
    script = "import sys; sys.modules['agents'] = None; import aforesaid.adapters.openai_agents"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"{shlex.quote(sys.executable)} -m pip install '.[openai-agents]'" in done.stderr


def test_an_adapter_follows_the_settings_of_its_vault(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_RECALL_TIMEOUT_S", "9")
    settings = aforesaid.Settings(home=tmp_path, embedding="off", recall_timeout_s=0.5)
    for location in (None, "http://127.0.0.1:1"):
        with aforesaid.open(location, key="unused", settings=settings) as vault:
            assert Bridge(vault, "test", {}).timeout_s == 0.5
