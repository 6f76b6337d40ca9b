"""What the proxy recalls and captures, seen through the official clients."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from aforesaid.api.vault import Vault
from aforesaid.home import failures
from aforesaid.values.errors import StorageError
from tests.server.proxy.clients import TALKS, ChatTalk, HeldTalk, MessagesTalk, ResponsesTalk
from tests.support.keys import github_token
from tests.support.machine import wait_until
from tests.support.provider import Raw, Say

FACT = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"
each_talk = pytest.mark.parametrize("talk", TALKS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def held_up(monkeypatch, name):
    """Have a method of the vault wait until the event that this returns is set."""
    release, method = threading.Event(), getattr(Vault, name)
    monkeypatch.setattr(Vault, name, lambda *a, **k: release.wait(200) and method(*a, **k))
    return release


@streamed_or_not
@pytest.mark.parametrize(
    ("teller", "asker"),
    [(ChatTalk, MessagesTalk), (MessagesTalk, ResponsesTalk), (ResponsesTalk, ChatTalk)],
)
def test_a_fact_told_through_one_api_is_recalled_through_another(
    site, provider, teller, asker, stream
):
    teller(site.url, site.key, stream=stream).ask(FACT)
    assert provider.last.blocks == {}
    site.settle()
    asker(site.url, site.key, stream=stream).ask(QUESTION)
    ((place, block),) = provider.last.blocks.items()
    assert FACT in block
    assert place == len(provider.last.entries) - 1


@streamed_or_not
@pytest.mark.parametrize("talk", [*TALKS, HeldTalk])
def test_only_requests_and_final_answers_are_captured(site, provider, talk, stream):
    site.remember(FACT)
    provider.script += [Say("Looking.", call=True), Say("Still looking.", call=True)]
    provider.script += [Say("It is 6543 — ✓."), Say("You are welcome.")]
    conversation = talk(site.url, site.key, stream=stream)
    conversation.ask(QUESTION)
    conversation.ask("thanks")
    assert site.said() == [
        ("user", QUESTION),
        ("assistant", "It is 6543 — ✓."),
        ("user", "thanks"),
        ("assistant", "You are welcome."),
    ]
    assert len({memory.session for memory in site.vault.list(source="proxy")}) == 1
    assert len(site.vault.injections()) == 1


def test_a_held_history_gets_a_block_with_its_new_message_only(site, provider):
    site.remember(FACT)
    site.remember("Invoices are rounded half-even.")
    talk = HeldTalk(site.url, site.key)
    talk.ask(QUESTION)
    talk.ask("How are invoices rounded, and which port does the staging database listen on?")
    (block,) = provider.last.blocks.values()
    assert "half-even" in block
    assert FACT not in block


def test_anthropics_tool_runner_is_captured_although_it_sends_no_history(site, provider):
    @anthropic.beta_tool
    def look() -> str:
        """Look around."""
        return "Tool noise."

    provider.script += [Say("Looking.", call=True), Say("Nothing there.")]
    client = anthropic.Anthropic(base_url=site.url, api_key=site.key)
    messages = [{"role": "user", "content": "Is anything in the cellar?"}]
    client.beta.messages.tool_runner(
        model="mock", max_tokens=100, tools=[look], messages=messages
    ).until_done()
    assert site.said() == [("user", "Is anything in the cellar?"), ("assistant", "Nothing there.")]


def test_a_provider_side_conversation_keeps_a_second_yes(site, provider):
    for _ in range(2):
        provider.script.append(Say("Done."))
        site.post("/v1/responses", {"input": "yes", "conversation": "conv_1"})
    assert site.said() == [("user", "yes"), ("assistant", "Done.")] * 2
    assert len(site.vault.sessions()) == 1


@each_talk
@streamed_or_not
def test_an_answer_that_was_cut_short_is_not_captured(site, provider, talk, stream):
    provider.script.append(Say("The port is", cut_short=True))
    talk(site.url, site.key, stream=stream).ask(QUESTION)
    assert site.said() == []


@each_talk
@streamed_or_not
def test_a_reply_that_breaks_off_reaches_the_client_as_an_error(site, provider, talk, stream):
    provider.script.append(Say("It is 6543.", edit=lambda c: [*c[:-1], c[-1][:5], None]))
    with pytest.raises(Exception, match=r"Connection error|incomplete chunked read"):
        talk(site.url, site.key, stream=stream).ask(QUESTION)
    site.drain(1)
    assert site.said() == []
    assert "broke off" in failures.recent()[0].cause


@each_talk
def test_an_error_within_a_stream_captures_nothing(site, provider, talk):
    error = b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error"}}\n\n'
    provider.script.append(Say("It is 6543.", edit=lambda c: [*c[:-1], error, c[-1]]))
    with pytest.raises((openai.APIError, anthropic.APIError)):
        talk(site.url, site.key, stream=True).ask(QUESTION)
    site.drain(1)
    assert site.said() == []


@each_talk
@pytest.mark.parametrize("failure", [Raw(429, b"{}", {"retry-after-ms": "1"}), Raw(500, b"{}")])
def test_a_clients_retry_after_an_error_captures_once(site, provider, talk, failure):
    site.remember(FACT)
    provider.script += [failure, Say("It is 6543.")]
    conversation = talk(site.url, site.key)
    conversation.client.max_retries = 1
    conversation.ask(QUESTION)
    assert [FACT in str(seen.blocks) for seen in provider.seen] == [True, True]
    assert site.said() == [("user", QUESTION), ("assistant", "It is 6543.")]


@pytest.mark.parametrize("mode", ["on", "off"])
def test_an_unanswered_message_is_stored_with_the_next_only_if_it_might_be(site, provider, mode):
    provider.script += [Raw(500, b"{}"), Say("Noted.")]
    site.chat(FACT, headers={"X-Memory-Mode": mode})
    history = [{"role": "user", "content": text} for text in (FACT, "Are you there?")]
    site.chat("", body={"messages": history})
    assert [text for _, text in site.said()] == [FACT] * (mode == "on") + [
        "Are you there?",
        "Noted.",
    ]


def test_a_retry_of_a_request_that_did_go_through_captures_once(site, provider):
    provider.script += [Say("First."), Say("First."), Say("Second.")]
    site.chat(FACT)
    site.chat(FACT)
    site.chat(FACT, headers={"x-stainless-retry-count": "1"})
    assert site.said() == [("user", FACT), ("assistant", "Second.")]


def test_regenerating_an_answer_makes_a_new_version_of_it(site, provider):
    talk = ChatTalk(site.url, site.key)
    provider.script += [Say("Hello."), Say("A poor answer."), Say("A better answer.")]
    talk.ask("hello")
    talk.ask(QUESTION)
    del talk.history[-2:]
    talk.ask(QUESTION)
    assert site.said()[2:] == [("user", QUESTION), ("assistant", "A better answer.")]


def test_a_request_that_got_no_answer_is_captured_with_the_next(site, provider):
    messages = [{"role": "user", "content": text} for text in ("Use tabs.", "No, spaces.")]
    provider.script.append(Say("Spaces it is."))
    site.post("/v1/messages", {"messages": messages})
    assert [text for _, text in site.said()] == ["Use tabs.", "No, spaces.", "Spaces it is."]


def test_a_prefilled_answer_gets_memory_and_is_captured_whole(site, provider):
    site.remember(FACT)
    messages = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": "Port"}]
    provider.script.append(Say(" 6543."))
    site.post("/v1/messages", {"messages": messages})
    assert list(provider.last.blocks) == [0]
    assert site.said()[-1] == ("assistant", "Port 6543.")


def test_claude_codes_own_notes_are_not_taken_for_the_user(site, provider):
    site.remember(FACT)
    note = {"type": "text", "text": "<system-reminder>\nToday is Friday.\n</system-reminder>"}
    messages = [
        {"role": "user", "content": [note, {"type": "text", "text": QUESTION}]},
        {"role": "system", "content": "Be brief."},
    ]
    metadata = {"user_id": json.dumps({"device_id": "d1", "session_id": "s1"})}
    headers = {"x-claude-code-session-id": "s1"}
    site.post("/v1/messages", {"messages": messages, "metadata": metadata}, headers=headers)
    assert list(provider.last.blocks) == [0]
    assert site.said(session="s1")[0] == ("user", QUESTION)


@each_talk
def test_a_long_turn_is_quoted_around_its_match_as_recall_would(site, provider, talk):
    filler = "We went through the dashboards and the paging rota once more. " * 48
    talk(site.url, site.key).ask(f"{filler}The rollback flag is --undo-v2.")
    site.settle()
    expected = site.vault.recall("What is the rollback flag?")
    talk(site.url, site.key).ask("What is the rollback flag?")
    (block,) = provider.last.blocks.values()
    assert block == expected.text
    assert "--undo-v2" in block
    assert expected.hits[0].memory.short_id in block
    assert len(block) < len(filler)


def test_what_the_model_can_see_is_not_recalled_again(site, provider):
    site.remember("Answer in British English.", pinned=True)
    site.remember("Invoices are rounded half-even.")
    talk = ChatTalk(site.url, site.key)
    for prompt in (FACT, "How are invoices rounded?", QUESTION, "How do we round invoices?"):
        talk.ask(prompt)
        site.settle()
    given = "".join(provider.last.blocks.values())
    assert (given.count("British"), given.count("half-even"), given.count(FACT)) == (1, 1, 0)


def test_a_client_that_sends_no_history_gets_its_sessions_memories_each_time(site, provider):
    for prompt in (FACT, QUESTION, QUESTION):
        response = site.chat(prompt, headers={"x-session-id": "s1"})
        site.settle()
    assert FACT in provider.last.blocks[0]
    assert response.headers["x-session-id"] == "s1"


def test_a_secret_goes_to_the_provider_but_not_into_the_vault(site, provider):
    token = github_token()
    site.chat(f"Use {token} for the release.")
    assert token.encode() in provider.last.content
    assert site.said()[0] == ("user", "Use [REDACTED] for the release.")


def test_a_failed_recall_lets_the_request_through_and_says_so(site, provider, monkeypatch):
    def broken(*arguments, **options):
        raise StorageError("The disk failed.")

    monkeypatch.setattr(Vault, "recall", broken)
    response = site.chat(QUESTION)
    assert (response.status_code, response.headers["x-memory-recall"]) == (200, "failed")
    assert (failures.recent()[0].part, failures.recent()[0].cause) == (
        "proxy recall",
        "The disk failed.",
    )
    assert site.said()[0] == ("user", QUESTION)


def test_a_slow_recall_is_left_behind_and_its_block_never_appears(own_site, provider, monkeypatch):
    release = held_up(monkeypatch, "recall")
    with own_site(recall_timeout_s=0.2) as site:
        site.remember(FACT)
        response = site.chat(QUESTION)
        release.set()
    history = [*provider.last.entries, response.json()["choices"][0]["message"]]
    with own_site() as site:
        site.chat("", body={"messages": [*history, {"role": "user", "content": "thanks"}]})
    assert response.headers["x-memory-recall"] == "timeout"
    assert [seen.blocks for seen in provider.seen] == [{}, {}]


def test_recalls_that_hang_do_not_keep_another_vault_from_its_memory(site, provider, monkeypatch):
    site.remember(FACT)
    release, hanging, recall = threading.Event(), [], Vault.recall

    def hangs_for_some(vault, prompt, **options):
        if prompt != QUESTION:
            hanging.append(prompt)
            release.wait(200)
        return recall(vault, prompt, **options)

    monkeypatch.setattr(Vault, "recall", hangs_for_some)
    key = site.server.key(f"{site.name}-other")
    with ThreadPoolExecutor(4) as pool:
        pool.map(lambda number: site.chat(f"Question {number}?", key=key), range(4))
        wait_until(lambda: len(hanging) == 4)
        response = site.chat(QUESTION)
        release.set()
    assert response.headers["x-memory-recall"] == "injected"


def test_late_captures_land_even_if_they_wait_for_a_thread_while_the_server_stops(
    own_site, provider, monkeypatch
):
    monkeypatch.setattr("aforesaid.server.proxy.exchange._STORE_TIMEOUT_S", 0.05)
    monkeypatch.setattr("aforesaid.server.proxy.workers._THREADS", 1)
    release = held_up(monkeypatch, "capture")
    with own_site(embedding="off") as site:
        for text in ("One.", "Two.", "Three."):
            assert site.chat(text, headers={"X-Memory-Mode": "write"}).is_success
        release.set()
    with own_site(embedding="off") as site:
        assert [text for role, text in site.said() if role == "user"] == ["One.", "Two.", "Three."]


def test_a_failed_capture_still_gives_the_answer(site, provider, monkeypatch):
    monkeypatch.setattr(Vault, "capture", lambda *arguments, **options: 1 / 0)
    provider.script.append(Say("Noted."))
    assert site.chat(FACT).json()["choices"][0]["message"]["content"] == "Noted."
    assert failures.recent()[0].part == "proxy capture"
