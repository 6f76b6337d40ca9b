"""Blocks go back in where they were, so that prompt caches and thinking signatures stay valid."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from aforesaid.api.vault import Vault
from aforesaid.server.proxy.replay import Replay
from aforesaid.values.errors import StorageError
from tests.server.proxy.clients import TALKS, ChatTalk, MessagesTalk
from tests.support.provider import Raw, Say, assert_each_extends_the_last
from tests.support.talk import files_holding

FACTS = {
    "Which port does the staging database listen on?": "The staging database listens on port 6543.",
    "What is the locker word?": "The locker word is quillfern.",
    "How are invoices rounded?": "Invoices are rounded half-even.",
    "When do releases go out?": "Releases go out on Tuesdays.",
    "Which tool does the build use?": "The build uses Bazel.",
}
PORT, LOCKER, INVOICES, RELEASES, BUILD = FACTS
each_talk = pytest.mark.parametrize("talk", TALKS)


def seed(site):
    notes = {question: site.vault.remember(fact) for question, fact in FACTS.items()}
    site.settle()
    return notes


def thinking(seen):
    """The places of the messages that hold thinking."""
    return [at for at, entry in enumerate(seen.entries) if "'thinking'" in str(entry["content"])]


def stored_blocks(site):
    with site.vault._core.database.read() as tx:
        return [block for (block,) in tx.rows("SELECT block FROM replay_turns") if block]


@each_talk
def test_ten_turns_with_tools_and_a_restart_each_extend_the_last(own_site, provider, talk):
    prompts = [PORT, "thanks", LOCKER, "yes", INVOICES, "yes", RELEASES, "Go on.", BUILD, "Bye."]

    def converse(conversation, numbers):
        for number in numbers:
            provider.script += [Say("Looking.", call=True)] * (number % 3)
            conversation.stream = number % 2 == 0
            conversation.ask(prompts[number])

    with own_site() as site:
        seed(site)
        conversation = talk(site.url, site.key)
        converse(conversation, range(5))
        provider.script.append(Say("Looking.", call=True))
        conversation.history.append({"role": "user", "content": prompts[5]})
        conversation.history += conversation.step()
    with own_site() as site:
        conversation.client = conversation.connect(site.url, api_key=site.key, max_retries=0)
        conversation.step()
        converse(conversation, range(6, 10))
        assert [text for role, text in site.said() if role == "user"] == prompts
        assert (len(site.said()), len(site.vault.sessions())) == (20, 1)

    assert_each_extends_the_last(provider.seen)
    assert {seen.status for seen in provider.seen} == {200}
    assert all(str(provider.last.blocks).count(fact) == 1 for fact in FACTS.values())
    if talk is MessagesTalk:
        assert len(thinking(provider.last)) == len(provider.seen) - 1


def test_the_prefix_and_its_cache_markers_stay_byte_for_byte(site, provider):
    seed(site)
    marker = {"cache_control": {"type": "ephemeral"}}
    system = [{"type": "text", "text": "Be careful, señor. " * 300, **marker}]
    history = []
    for number, prompt in enumerate([*FACTS, *FACTS]):
        part = {"type": "text", "text": prompt, **(marker if number < 3 else {})}
        history.append({"role": "user", "content": [part]})
        reply = site.post("/v1/messages", {"system": system, "messages": history}).json()
        history.append({"role": "assistant", "content": reply["content"]})
    for earlier, later in zip(provider.seen, provider.seen[1:], strict=False):
        assert later.content.startswith(earlier.content.removesuffix(b"]}"))
    assert provider.last.content.count(b"cache_control") == 4
    assert provider.last.body["system"] == system


@each_talk
def test_two_users_who_open_alike_each_get_their_own_block(site, provider, talk):
    talks = {}
    for user, floor in (("ann", 2), ("bob", 9)):
        site.remember(f"My desk is on floor {floor}.", user=user)
        talks[floor] = talk(site.url, site.key, headers={"X-Memory-User": user})
    for prompt in ("Which floor is my desk on?", "thanks"):
        for floor, conversation in talks.items():
            provider.script.append(Say("The same reply."))
            conversation.ask(prompt)
            (block,) = provider.last.blocks.values()
            assert f"floor {floor}" in block
            assert f"floor {11 - floor}" not in block


@each_talk
@pytest.mark.parametrize("told_apart_by", ["reply", "session"])
def test_two_conversations_that_open_alike_each_keep_their_own_block(
    site, provider, talk, told_apart_by
):
    conversations, requests = [], []
    for number, fact in enumerate([None, FACTS[PORT], "The staging database moved to port 7000."]):
        if fact:
            site.remember(fact)
        headers = {"X-Memory-Mode": "read"}
        if told_apart_by == "session":
            headers["X-Session-ID"] = f"s{number}"
            provider.script.append(Say("The same reply."))
        conversations.append(talk(site.url, site.key, headers=headers))
        conversations[-1].ask(PORT)
        requests.append([provider.last])
    for prompt in ("thanks", "Bye."):
        for conversation, own in zip(conversations, requests, strict=True):
            provider.script.append(Say("The same again."))
            conversation.ask(prompt)
            own.append(provider.last)
    assert len({str(own[0].blocks) for own in requests}) == 3
    for own in requests:
        assert_each_extends_the_last(own)


def test_conversations_that_open_alike_are_captured_apart(site, provider):
    for _ in range(2):
        ChatTalk(site.url, site.key).ask("hello")
    assert [session.messages for session in site.vault.sessions()] == [2, 2]


def test_a_past_message_that_had_no_block_never_gets_one(site, provider):
    seed(site)
    ChatTalk(site.url, site.key).ask(PORT)
    elsewhere = ChatTalk(site.url, site.key)
    elsewhere.history += [
        {"role": "user", "content": PORT},
        {"role": "assistant", "content": "No idea."},
    ]
    elsewhere.ask("thanks")
    assert provider.last.blocks == {}


def test_a_client_that_drops_tool_steps_from_its_history_keeps_its_blocks(site, provider):
    seed(site)
    talk = ChatTalk(site.url, site.key)
    provider.script.append(Say("Looking.", call=True))
    talk.ask(PORT)
    del talk.history[1:-1]
    talk.ask("thanks")
    assert provider.last.blocks == provider.seen[0].blocks != {}


@pytest.mark.parametrize("how", ["header", "suffix", "recall is down"])
def test_blocks_are_replayed_when_recall_is_off(site, provider, how, monkeypatch):
    seed(site)
    talk = MessagesTalk(site.url, site.key)
    talk.ask(PORT)
    if how == "header":
        talk.options = {"extra_headers": {"X-Memory-Mode": "off"}}
    elif how == "suffix":
        talk.client.api_key = f"{site.key}:off"
    else:
        monkeypatch.setattr(Vault, "recall", lambda *arguments, **options: 1 / 0)
    talk.ask(LOCKER)
    talk.ask(INVOICES)
    assert_each_extends_the_last(provider.seen)
    assert list(provider.last.blocks) == [0]


def test_a_key_that_cannot_read_is_not_given_another_keys_blocks(site, provider):
    seed(site)
    talk = MessagesTalk(site.url, site.key)
    talk.ask(PORT)
    talk.client.api_key = site.server.key(site.name, rights="write")
    talk.ask(LOCKER)
    assert (provider.last.blocks, provider.last.status, len(provider.seen)) == ({}, 200, 2)


@each_talk
def test_forgetting_in_mid_conversation_does_not_break_it(site, provider, talk):
    notes = seed(site)
    conversation = talk(site.url, site.key, stream=True)
    for prompt in (PORT, LOCKER, INVOICES):
        conversation.ask(prompt)
    assert b"quillfern" in provider.last.content
    site.vault.forget(notes[LOCKER].id)
    provider.script.append(Say("Looking.", call=True))
    for prompt in (RELEASES, BUILD):
        conversation.ask(prompt)

    after = provider.seen[3:]
    assert {seen.status for seen in provider.seen} == {200}
    assert not any(b"quillfern" in seen.content for seen in after)
    assert_each_extends_the_last(after)
    assert FACTS[PORT] in str(provider.last.blocks)
    if talk is MessagesTalk:
        assert thinking(provider.last) == [1, 7, 9]


def test_on_postgresql_two_servers_replay_and_erase_each_others_blocks(
    own_site, provider, postgres
):
    location = postgres.url(postgres.new_database())
    with own_site(location=location) as first, own_site(location=location) as second:
        notes = seed(first)
        talk = MessagesTalk(first.url, first.key)
        for prompt, site in ((PORT, first), (LOCKER, second), (PORT, first)):
            talk.client.base_url = site.url
            talk.ask(prompt)
        assert_each_extends_the_last(provider.seen)
        second.vault.forget(notes[LOCKER].id)
        talk.ask("thanks")
        assert (len(first.said()), len(first.vault.sessions())) == (8, 1)
        assert "quillfern" not in str(stored_blocks(first))
    assert {seen.status for seen in provider.seen} == {200}
    assert (str(provider.last.blocks).count(FACTS[PORT]), thinking(provider.last)) == (1, [1])


def test_a_forgotten_user_leaves_no_trace_in_any_file(own_site, provider, tmp_path):
    with own_site() as site:
        site.remember("The locker word is zephyrmarl42.", user="ann-quillfern")
        headers = {"X-Memory-User": "ann-quillfern", "X-Session-ID": "quillfern-session"}
        MessagesTalk(site.url, site.key, headers=headers).ask(LOCKER)
        assert "zephyrmarl42" in stored_blocks(site)[0]
        site.settle()
        site.vault.forget(user="ann-quillfern")
        for trace in ("zephyrmarl42", "quillfern", "locker word"):
            assert files_holding(tmp_path, trace) == []


def test_a_memory_erased_while_it_is_being_recalled_is_neither_sent_nor_kept(
    site, provider, monkeypatch
):
    note, recall = site.remember(FACTS[LOCKER]), Vault.recall

    def overtaken(vault, *arguments, **options):
        found = recall(vault, *arguments, **options)
        vault.forget(note.id)
        return found

    monkeypatch.setattr(Vault, "recall", overtaken)
    site.chat(LOCKER)
    assert (provider.last.blocks, stored_blocks(site)) == ({}, [])


def test_a_request_that_the_provider_refused_leaves_no_block(site, provider):
    seed(site)
    provider.script.append(Raw(401, b"{}"))
    site.chat(PORT)
    site.drain(1)
    assert provider.last.blocks
    assert stored_blocks(site) == []


@pytest.mark.parametrize("in_tool_step", [False, True])
def test_a_conversation_goes_on_while_its_blocks_cannot_be_read(
    site, provider, monkeypatch, in_tool_step
):
    def unreadable(replay):
        raise StorageError("The vault is damaged.")

    seed(site)
    talk = MessagesTalk(site.url, site.key)
    talk.ask(PORT)
    talk.history.append({"role": "user", "content": LOCKER})
    if in_tool_step:
        provider.script.append(Say("Looking.", call=True))
        talk.history += talk.step()
    with monkeypatch.context() as patch:
        patch.setattr(Replay, "find", unreadable)
        talk.step()
    talk.ask(INVOICES)
    talk.ask(RELEASES)
    assert {seen.status for seen in provider.seen} == {200}
    assert_each_extends_the_last(provider.seen[-2:])


def test_blocks_lost_with_a_restore_cost_one_retry_that_the_client_never_sees(
    site, provider, tmp_path
):
    seed(site)
    site.vault.admin.backup(tmp_path / "before.db")
    talk = MessagesTalk(site.url, site.key, stream=True)
    talk.ask(PORT)
    site.vault.admin.restore(tmp_path / "before.db")
    for prompt in (LOCKER, INVOICES, RELEASES):
        talk.ask(prompt)
    assert [seen.status for seen in provider.seen] == [200, 400, 200, 200, 200]
    assert_each_extends_the_last(provider.seen[2:])
    assert thinking(provider.last) == [3, 5]


def test_blocks_last_while_their_conversation_does_and_then_go(own_site, provider):
    now = [datetime.now(UTC)]
    with own_site(clock=lambda: now[0]) as site:
        seed(site)
        idle, active = MessagesTalk(site.url, site.key), MessagesTalk(site.url, site.key)
        idle.ask(LOCKER)
        active.ask(PORT)
        for _ in range(3):
            now[0] += timedelta(days=20)
            active.ask("thanks")
        assert_each_extends_the_last(provider.seen[1:])
        assert stored_blocks(site) == [provider.last.blocks[0]]
        idle.ask("thanks")
        assert provider.last.status == 200


@pytest.mark.parametrize("seed_number", range(3))
def test_no_run_of_branches_erasures_and_errors_sends_a_void_signature(site, provider, seed_number):
    chance, notes = random.Random(seed_number), seed(site)
    talks = [MessagesTalk(site.url, site.key) for _ in range(2)]
    for _ in range(25):
        talk, roll = chance.choice(talks), chance.random()
        if roll < 0.2:
            question = chance.choice(list(FACTS))
            site.vault.forget(notes[question].id)
            notes[question] = site.remember(FACTS[question])
        elif roll < 0.4:
            source = chance.choice(talks).history
            turns = [at for at, entry in enumerate(source) if isinstance(entry["content"], str)]
            talk.history = source[: chance.choice([*turns, len(source)])]
        provider.script += [Say("Looking.", call=True)] * chance.randrange(2)
        provider.script.append(Say("The same reply.", cut_short=chance.random() < 0.2))
        talk.stream = chance.random() < 0.5
        talk.ask(chance.choice([*FACTS, "yes"]))
    assert {seen.status for seen in provider.seen} == {200}
    assert any(seen.blocks and thinking(seen) for seen in provider.seen)
