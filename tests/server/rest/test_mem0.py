"""mem0's published client, unchanged."""

import pytest


@pytest.fixture(scope="module")
def mem0(tmp_path_factory):
    """On import it reports to its makers and writes to the home folder, unless told otherwise."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEM0_TELEMETRY", "False")
        patch.setenv("MEM0_DIR", str(tmp_path_factory.mktemp("mem0")))
        import mem0.exceptions

        yield mem0


@pytest.fixture
def client(mem0, server, name):
    client = mem0.MemoryClient(api_key=server.key(name), host=server.url)
    yield client
    client.client.close()


def texts(answer):
    return sorted(row["memory"] for row in answer["results"])


def test_a_fact_is_found_by_its_meaning_in_another_run(mem0, full_server, name):
    def connect():
        return mem0.MemoryClient(api_key=full_server.key(name), host=full_server.url)

    for text in ("I am allergic to peanuts.", "My bicycle is green."):
        connect().add(text, user_id="ann", run_id="one")
    full_server.settle(name)
    best = connect().search("Which foods must she avoid?", filters={"user_id": "ann"})["results"][0]
    assert best["memory"] == "I am allergic to peanuts."
    assert 0 < best["score"] <= 1


def test_a_fact_is_found_by_its_meaning_straight_after_it_is_added(mem0, full_server, name):
    client = mem0.MemoryClient(api_key=full_server.key(name), host=full_server.url)
    client.add("Load the model.", user_id="bob")
    full_server.settle(name)
    full_server.vault(name)._runtime.worker.stop()
    client.add("I'm a vegetarian and allergic to nuts.", user_id="ann")
    assert client.search("What are my dietary restrictions?", filters={"user_id": "ann"})["results"]


@pytest.mark.parametrize("entity", ["agent_id", "run_id", "app_id"])
def test_an_agent_run_or_app_is_deleted_for_every_user(mem0, server, name, client, entity):
    for user in ("ann", "bob"):
        client.add("Goes.", user_id=user, **{entity: "a"})
        client.add("Stays.", user_id=user, **{entity: "b"})
    bound = mem0.MemoryClient(api_key=server.key(name, user="ann"), host=server.url)
    bound.delete_users(**{entity: "b"})
    client.delete_users(**{entity: "a"})
    left = [texts(client.get_all(filters={"user_id": user})) for user in ("ann", "bob")]
    assert left == [[], ["Stays."]]


def test_the_profile_is_the_users_own(client):
    client.add("I live in Turin. I prefer trains to planes.", user_id="ann")
    answer = client.get_profile("ann")
    assert (answer["status"], answer["entity_id"]) == ("succeeded", "ann")
    expected = {"facts": ["I live in Turin."], "preferences": ["I prefer trains to planes."]}
    assert answer["profile"] == expected
    assert client.get_profile("bob")["status"] == "insufficient_data"


def test_a_wrong_key_fails_in_the_constructor(mem0, server):
    with pytest.raises(ValueError, match="401"):
        mem0.MemoryClient(api_key="mk_0", host=server.url)


def test_a_memory_is_read_changed_and_deleted_by_its_id_alone(mem0, client):
    added = client.add("My desk is on floor 2.", user_id="ann", app_id="hr", metadata={"a": 1})
    id = added["results"][0]["id"]
    row = client.get(id)
    assert (row["user_id"], row["app_id"], row["metadata"]) == ("ann", "hr", {"a": 1})
    row = client.update(id, text="My desk is on floor 3.", metadata={"b": 2})
    assert (row["app_id"], row["metadata"]) == ("hr", {"b": 2})
    assert [(e["event"], e["old_memory"], e["new_memory"]) for e in client.history(id)] == [
        ("ADD", None, "My desk is on floor 2."),
        ("UPDATE", "My desk is on floor 2.", "My desk is on floor 3."),
    ]
    client.delete(id)
    with pytest.raises(mem0.exceptions.MemoryNotFoundError):
        client.get(id)


def test_a_stated_preference_is_one_row_and_expires_with_its_note(server, client, name):
    text = "From now on, always answer in French."
    client.add(text, user_id="ann", expiration_date="2999-01-31")
    (row,) = client.get_all(filters={"user_id": "ann"})["results"]
    assert (row["memory"], row["expiration_date"]) == (text, "2999-01-31")
    message, note = server.vault(name).list(user="ann")
    assert note.expires_at == message.expires_at


def test_filters_narrow_listing_and_search(client):
    client.add("Desk one.", user_id="ann", agent_id="a", timestamp=1709294400)
    client.add("Desk two.", filters={"user_id": "ann", "run_id": "r"}, metadata={"floor": 2})
    client.add("Desk three.", user_id="bob")
    for clause, expected in (
        ({"agent_id": {"in": ["a"]}}, ["Desk one."]),
        ({"run_id": "r"}, ["Desk two."]),
        ({"metadata": {"floor": 2}}, ["Desk two."]),
        ({"created_at": {"lte": "2024-03-01T12:00:00Z"}}, ["Desk one."]),
        ({"created_at": {"gt": "2024-03-01T12:00:00Z"}}, ["Desk two."]),
        ({"app_id": "none"}, []),
    ):
        filters = {"AND": [{"user_id": "ann"}, clause]}
        assert texts(client.get_all(filters=filters)) == expected
        assert texts(client.search("desk", filters=filters)) == expected
    assert texts(client.search("desk", filters={"user_id": "nobody"})) == []
    page = client.get_all(filters={"user_id": "ann"}, page=1, page_size=1)
    assert (page["count"], len(page["results"]), page["previous"]) == (2, 1, None)
    assert "page=2" in page["next"]


@pytest.mark.parametrize(
    "filters",
    [
        {"userid": "ann"},
        {"user_id": "*"},
        {"user_id": ""},
        {"user_id": None},
        {"user_id": {"ne": "ann"}},
        {"OR": [{"user_id": "ann"}, {"user_id": "bob"}]},
        {"AND": [{"user_id": "ann"}, {"user_id": "bob"}]},
        {"user_id": "ann", "NOT": [{"run_id": "r"}]},
        {"user_id": "ann", "categories": {"contains": "food"}},
        {"user_id": "ann", "metadata": {"floor": {"gt": 1}}},
    ],
)
def test_a_filter_that_is_not_implemented_is_refused(mem0, server, client, name, filters):
    client.add("Desk.", user_id="ann")
    for call in (client.get_all, client.delete_all, lambda **given: client.search("desk", **given)):
        with pytest.raises(mem0.exceptions.ValidationError):
            call(filters=filters)
    assert server.vault(name).count(user="ann") == 1


@pytest.mark.parametrize("scope", [{}, {"filters": {}}, {"filters": {"AND": []}}, {"usr": "ann"}])
def test_an_unscoped_delete_is_refused(mem0, server, client, name, scope):
    server.vault(name).remember("The owner's.")
    with pytest.raises(mem0.exceptions.ValidationError):
        client.delete_all(**scope)
    assert server.vault(name).count() == 1


def test_deleting_one_user_leaves_the_others(client):
    for user in ("u1", "u2", "u/3", "u4"):
        client.add("Hello.", user_id=user)
    client.delete_all(user_id="u1")
    client.delete_all(filters={"user_id": "u2"})
    client.delete_users(user_id="u/3")
    assert [user["name"] for user in client.users()["results"]] == ["u4"]
    client.reset()
    assert client.users()["count"] == 0


def test_the_routes_of_older_clients_give_bare_lists(http):
    account = {"org_id": "aforesaid", "project_id": "p"}
    messages = [{"role": "user", "content": "Desk."}]
    http.post("/v1/memories/", json={"messages": messages, "user_id": "ann", **account})
    for answer in (
        http.get("/v1/memories/", params={"user_id": "ann", **account}),
        http.post("/v2/memories/", json={"filters": {"user_id": "ann"}, **account}),
        http.post("/v1/memories/search/", json={"query": "desk", "user_id": "ann", "limit": 3}),
    ):
        assert [row["memory"] for row in answer.json()] == ["Desk."]
