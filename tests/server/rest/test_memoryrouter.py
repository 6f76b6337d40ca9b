"""MemoryRouter's published clients, unchanged, and the routes that they do not call."""

import json
from datetime import UTC, datetime

import pytest
from hermes_memoryrouter.provider import MemoryRouterMemoryProvider
from langchain_core.messages import AIMessage, HumanMessage
from langchain_memoryrouter import (
    MemoryRouterClient,
    MemoryRouterStore,
    create_recall_node,
    create_retain_node,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from tests.support.machine import wait_until

FACT = "Our staging database is called heron-seven."
QUESTION = "What is the name of our staging database?"


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


class State(MessagesState):
    memory_context: str | None


def test_a_langgraph_agent_recalls_in_a_new_thread(full_server, name):
    graph = StateGraph(State).add_sequence(
        [
            ("recall", create_recall_node(base_url=full_server.url)),
            ("answer", lambda state: {"messages": [AIMessage("Noted.")]}),
            ("retain", create_retain_node(base_url=full_server.url)),
        ]
    )
    agent, key = graph.add_edge(START, "recall").compile(InMemorySaver()), full_server.key(name)

    def ask(thread, text):
        config = {"configurable": {"thread_id": thread, "memory_key": key}}
        return agent.invoke({"messages": [HumanMessage(text)]}, config)["memory_context"]

    for text in (FACT, "yes", "yes"):
        assert ask("one", text) is None
    assert full_server.vault(name).count(kind="message") == 6
    full_server.settle(name)
    assert "heron-seven" in ask("two", QUESTION)
    assert "heron-seven" not in (ask("one", QUESTION) or ""), "That thread holds it already."
    assert ask("three", "Reverse a linked list in C.") is None


def test_langchains_store_finds_what_it_was_given(server, name):
    store = MemoryRouterStore(server.key(name), base_url=server.url)
    store.mset([("colour", "teal"), ("city", "Porto")])
    assert store.mget(["city"]) == ["city: Porto"]


def test_hermes_recalls_in_a_new_session(full_server, name, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMORYROUTER_BASE_URL", full_server.url)
    monkeypatch.setenv("MEMORYROUTER_API_KEY", full_server.key(name))
    (tmp_path / "memoryrouter.json").write_text('{"recall_timeout": 15, "store_timeout": 60}')

    def session(id):
        provider = MemoryRouterMemoryProvider()
        provider.initialize(id, hermes_home=str(tmp_path))
        return provider

    first = session("one")
    first.sync_turn(FACT, "I will keep that in mind.")
    first.shutdown()
    wait_until(full_server.vault(name).count)
    full_server.settle(name)
    second = session("two")
    assert "heron-seven" in wait_until(lambda: second.prefetch(QUESTION))
    second.shutdown()


def test_a_suffix_turns_recall_or_capture_off_without_an_error(server, name):
    key = server.key(name)
    client = MemoryRouterClient(base_url=server.url)
    for suffix in (":read", ":off"):
        assert client.ingest(said(FACT), memory_key=key + suffix)["stored"] == 0
    assert client.ingest(said(FACT), memory_key=f"{key}:write")["stored"] == 1
    for suffix, found in ((":write", 0), (":off", 0), (":read", 1)):
        assert client.prepare(said(QUESTION), memory_key=key + suffix)["memories_found"] == found


@pytest.mark.parametrize("header", ["X-API-Key", "X-Memory-Key"])
def test_the_key_may_come_in_another_header(server, name, header):
    with server.http() as http:
        assert http.post("/v1/memory/warmup", headers={header: server.key(name)}).is_success


def test_context_limit_counts_memories_in_the_block_and_in_the_log(server, http, name):
    for city in ("Porto", "Lille", "Ghent", "Turin"):
        server.vault(name).remember(f"The {city} staging database runs on its own rack.")
    body = {"messages": said("Where does the staging database run?")}
    assert http.post("/v1/memory/prepare", json=body).json()["memories_found"] > 2
    limited = http.post("/v1/memory/prepare", json=body | {"context_limit": 2}).json()
    assert limited["memories_found"] == limited["context"].count("staging") == 2
    assert len(server.vault(name).injections()[0].items) == 2


def test_users_are_kept_apart_and_a_misspelt_one_is_refused(http):
    for user, floor in (("u1", 2), ("ü2", 9)):
        body = {"messages": said(f"My desk is on floor {floor}.")}
        http.post("/v1/memory/ingest", json=body, headers={"X-Memory-User": user.encode()})

    def search(**scope):
        return http.post("/v1/memory/search", json={"query": "desk", **scope})

    assert [m["content"] for m in search(user="ü2").json()["memories"]] == [
        "My desk is on floor 9."
    ]
    assert search(user="u3").json()["memories"] == search().json()["memories"] == []
    assert search(usr="u1").status_code == 400


def test_half_an_emoji_is_stored_and_searched(http):
    def post(route, body):
        headers = {"Content-Type": "application/json"}
        return http.post(f"/v1/memory/{route}", content=json.dumps(body), headers=headers)

    assert post("ingest", {"messages": said("deploy ok \ud83c")}).json()["stored"] == 1
    assert len(post("search", {"query": "deploy ok \ud83c"}).json()["memories"]) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_upload_keeps_its_good_lines_and_names_the_bad(server, http, name, encoding):
    lines = [
        '{"content": "Café at nine.", "timestamp": 1709251200000}',
        "",
        "{broken",
        '{"content": "Noted.", "role": "assistant", "timestamp": 1709251260000}',
        '{"content": "When?", "timestamp": "soon"}',
    ]
    for _ in range(2):
        answer = http.post("/v1/memory/upload", content="\r\n".join(lines).encode(encoding)).json()
        assert answer["stats"] == {"total": 4, "processed": 2, "failed": 2}
        assert [error["line"] for error in answer["errors"]] == [3, 5]
    first, _ = server.vault(name).list(oldest_first=True)
    assert (first.text, first.said_at) == ("Café at nine.", datetime(2024, 3, 1, tzinfo=UTC))
    stats = http.get("/v1/memory/stats").json()
    assert (stats["memories"], stats["oldest"][:10]) == (2, "2024-03-01")


def test_an_upload_past_its_limit_stores_nothing(server, http, name):
    assert http.post("/v1/memory/upload", content='{"content": "a"}\n' * 10_001).status_code == 413
    assert server.vault(name).count() == 0


def test_a_wipe_takes_one_session_or_one_partition(server, http, name):
    vault = server.vault(name)
    for user, session in ((None, "a"), (None, "b"), ("ann", "a")):
        vault.capture(said("Hello."), user=user, session=session)
    assert http.delete("/v1/memory", headers={"X-Session-ID": ""}).status_code == 400
    assert http.delete("/v1/memory?session=a").status_code == 400
    assert http.delete("/v1/memory", headers={"X-Session-ID": "a"}).json()["deleted"] == 1
    assert http.delete("/v1/memory?reset=true").json()["deleted"] == 1
    assert (vault.count(), vault.count(user="ann")) == (0, 1)


def test_each_minted_key_has_a_vault_of_its_own(server):
    with server.http(server.key(rights="admin")) as admin:
        one, two = (admin.post("/v1/keys", json={"name": "same"}).json()["key"] for _ in range(2))
    client = MemoryRouterClient(base_url=server.url)
    client.ingest(said(FACT), memory_key=one)
    assert client.search("staging", memory_key=one)["memories"]
    assert not client.search("staging", memory_key=two)["memories"]
