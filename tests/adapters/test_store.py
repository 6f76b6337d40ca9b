"""`VaultStore`, with LangGraph's `InMemoryStore` as the oracle."""

import asyncio
import random

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from aforesaid import InvalidInputError
from aforesaid.adapters.langgraph import VaultStore
from tests.support.keys import github_token

LABELS = ["a", "ab", "a/b", "%2F", ":k", "é ไทย", "A"]
KEYS = ["k", "", "a/b", ":", "k%", " k"]
FILTERS = [
    None,
    {"n": 1},
    {"n": {"$gt": 0, "$lte": 2}},
    {"n": {"$ne": 1}, "tag": "x"},
    {"n": {"$gte": 2}},
    {"n": {"$lt": 2}, "tag": {"$eq": None}},
    {"deep": {"list": [1, {"b": True}]}},
    {"missing": None},
]


@pytest.fixture
def store(vault, user):
    return VaultStore(vault, user=user)


def plain(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_the_in_memory_store(store, seed):
    chance, oracle = random.Random(seed), InMemoryStore()
    namespaces = [tuple(chance.choices(LABELS, k=chance.randint(1, 3))) for _ in range(8)]
    for _ in range(60):
        namespace, key = chance.choice(namespaces), chance.choice(KEYS)
        value = {
            "n": chance.choice([0, 1, 2, 2.5]),
            "tag": chance.choice(["x", None, 'a "line"\n\0✓']),
            "deep": {"list": [1, {"b": chance.random() < 0.5}]},
        }
        put = PutOp(namespace, key, None if chance.random() < 0.2 else value)
        ops = [GetOp(namespace, key), put, GetOp(namespace, key)]
        assert plain(store.batch(ops)) == plain(oracle.batch(ops))
        prefix, wanted = namespace[: chance.randint(0, 3)], chance.choice(FILTERS)
        ours, theirs = (s.search(prefix, filter=wanted, limit=100) for s in (store, oracle))
        assert plain(ours) == plain(theirs)

    for namespace in namespaces:  # The oracle goes on listing a namespace that is empty.
        for each in (store, oracle):
            each.put(namespace, "last", {})
    for namespace in namespaces:
        for options in (
            {"prefix": namespace[:1]},
            {"suffix": namespace[-1:], "max_depth": 2},
            {"prefix": ("*", *namespace[1:]), "suffix": ("*",)},
            {"limit": 3, "offset": 2},
        ):
            assert store.list_namespaces(**options) == oracle.list_namespaces(**options)


def test_pages_add_up_to_the_whole(store):
    for number in range(7):
        store.put(
            ("notes",),
            f"k{number}",
            {"text": f"Note {number}"},
            index=None if number % 2 else False,
        )
    for query in (None, "note"):
        pages = [store.search(("notes",), query=query, limit=3, offset=at) for at in (0, 3, 6)]
        assert sorted(item.key for page in pages for item in page) == [f"k{n}" for n in range(7)]


def test_a_query_ranks_by_meaning_within_its_namespace_and_filter(store):
    store.put(("notes", "home"), "food", {"text": "I love pizza and pasta.", "year": 2024})
    store.put(("notes", "home"), "car", {"text": "The car needs new tyres.", "year": 2025})
    store.put(("notes", "home"), "raw", {"text": "Italian food I like to eat."}, index=False)
    store.put(("notesx",), "other", {"text": "What Italian food do I like to eat?"})
    found = store.search(("notes",), query="What food do I like to eat?")
    assert [(item.key, item.score is None) for item in found[::2]] == [
        ("food", False),
        ("raw", True),
    ]
    assert [i.key for i in store.search(("notes",), query="food", filter={"year": 2025})] == ["car"]


def test_items_are_versioned_found_by_recall_and_erased_by_delete(store, vault, user):
    async def write():
        await store.aput(("facts",), "desk", {"text": "My desk is on floor 9."})
        await store.aput(("facts",), "desk", {"text": "My desk is on floor 2."})
        return await store.aget(("facts",), "desk")

    item = asyncio.run(write())
    assert item.created_at < item.updated_at
    (hit,) = vault.recall("Which floor is my desk on?", user=user).hits
    assert len(vault.history(hit.memory.id, user=user)) == 2
    store.delete(("facts",), "desk")
    assert vault.count(user=user, state="any") == 0


def test_a_namespace_can_name_the_user_and_then_must(vault, user):
    store = VaultStore(vault, user=lambda namespace: namespace[1])
    store.put(("notes", user), "k", {"text": "Mine."})
    assert (vault.count(user=user), store.list_namespaces(prefix=("notes", user))) == (
        1,
        [("notes", user)],
    )
    with pytest.raises(InvalidInputError, match="function for user"):
        store.search(("notes",))


def test_projects_do_not_see_each_others_items(vault, user):
    stores = {project: VaultStore(vault, user=user, project=project) for project in (None, "shop")}
    for project, store in stores.items():
        store.put(("notes",), "k", {"text": "A note.", "project": project})
    for project, store in stores.items():
        assert [item.value["project"] for item in store.search((), query="note")] == [project]


@pytest.mark.parametrize(
    "value", [{"when": object()}, {"n": float("nan")}, {"text": github_token()}]
)
def test_a_value_that_would_not_come_back_as_it_is_is_refused(store, value):
    with pytest.raises(InvalidInputError):
        store.put(("notes",), "k", value)
    assert store.get(("notes",), "k") is None
