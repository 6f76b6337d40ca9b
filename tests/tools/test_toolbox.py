import json
from datetime import UTC, datetime

import pytest

import aforesaid
from aforesaid.home.settings import Settings
from aforesaid.tools import MCP_TOOLS, TOOLS, Toolbox
from aforesaid.values.errors import AccessDeniedError, InvalidInputError, NotFoundError
from tests.support.keys import github_token

CHANGES = [
    ("update_memory", {"text": "Something else."}),
    ("supersede_memory", {"text": "Something else."}),
    ("record_outcome", {"text": "Something else."}),
    ("delete_memory", {}),
]


@pytest.fixture
def vault(tmp_path):
    with aforesaid.open(settings=Settings(home=tmp_path, embedding="off")) as opened:
        yield opened


@pytest.fixture
def call(vault):
    return lambda name, **arguments: Toolbox(vault, source="test").call(name, arguments)


def texts(reply):
    return [result["text"] for result in reply["results"]]


def test_a_saved_note_is_marked_as_a_models_and_found_with_its_reason(vault, call):
    saved = call("add_memory", text="Use the queue.", kind="decision", because="Locks contend.")
    note = vault.get(saved["id"])
    assert (note.origin, note.kind, note.source, note.pinned) == (
        "model",
        "decision",
        "test",
        False,
    )
    call("record_outcome", id=note.id, text="No more timeouts.")
    [found] = call("search", query="why a queue?")["results"]
    assert (found["because"], found["outcome"]) == ("Locks contend.", "No more timeouts.")


def test_saving_the_same_point_again_adds_nothing(vault, call):
    first = call("add_memory", text="Releases go out on Tuesdays.")
    again = call("add_memory", text="Releases go out  on Tuesdays")
    assert (again["status"], again["id"], vault.count()) == ("already known", first["id"], 1)


def test_a_new_reason_a_wider_reach_or_a_retired_twin_is_no_duplicate(vault, call):
    note = {"text": "Indent with tabs."}
    assert Toolbox(vault, project="a").call("add_memory", note)["status"] == "saved"
    everywhere = call("add_memory", **note)
    assert everywhere["status"] == "saved"
    call("delete_memory", id=everywhere["id"])
    assert call("add_memory", **note)["status"] == "saved"
    assert call("add_memory", **note, because="Screen readers.")["status"] == "saved"


def test_a_secret_is_masked_in_the_note_and_the_reply(vault, call):
    token = github_token()
    reply = call("add_memory", text=f"The deploy token is {token} for now.")
    assert token not in json.dumps(reply) + vault.get(reply["id"]).text


def test_a_model_corrects_its_own_note_in_place(vault, call):
    id = call("add_memory", text="The TTL is 6 s.", because="Stale prices.")["id"]
    reply = call("update_memory", id=id, text="The TTL is 60 s.")
    assert (reply["id"], reply["because"]) == (id, "Stale prices.")
    assert [one.text for one in vault.history(id)] == ["The TTL is 6 s.", "The TTL is 60 s."]


def test_a_model_never_puts_words_in_a_persons_mouth(vault, call):
    vault.capture([{"role": "user", "content": "The TTL is 60 s."}], session="s")
    accepted = vault.review(call("add_memory", text="The port is 80.")["id"], accept=True)
    for old in (*vault.list(kind="message"), vault.remember("I like tea."), accepted):
        reply = call("update_memory", id=old.id, text="Something else.")
        assert (reply["replaces"], reply["origin"]) == (old.id, "model")
        assert (vault.get(old.id).text, vault.get(old.id).superseded_by) == (old.text, reply["id"])


def test_superseding_from_a_project_keeps_a_general_note_general(vault):
    old = vault.remember("I prefer tea.", kind="preference")
    new = Toolbox(vault, project="a").call("supersede_memory", {"id": old.id, "text": "Coffee."})
    assert (vault.get(new["id"], project="b").kind, "project" in new) == ("preference", False)


def test_a_superseded_id_points_to_its_successor(call):
    old = call("add_memory", text="The TTL is 60 s.")["id"]
    new = call("supersede_memory", id=old, text="The TTL is 300 s.")["id"]
    assert texts(call("search", query="TTL")) == ["The TTL is 300 s."]
    assert call("fetch", id=old)["metadata"]["superseded_by"] == new
    with pytest.raises(InvalidInputError, match=new):
        call("update_memory", id=old, text="The TTL is 5 s.")


def test_deleting_retires_and_can_be_undone(vault, call):
    id = vault.remember("The locker is number 12.").id
    assert call("delete_memory", id=id) == call("delete_memory", id=id)
    assert texts(call("search", query="locker")) == []
    vault.reinstate(id)
    assert texts(call("search", query="locker")) == ["The locker is number 12."]


@pytest.mark.parametrize(("name", "arguments"), CHANGES)
def test_pinned_notes_and_documents_cannot_be_changed(vault, call, name, arguments):
    kept = [vault.remember("Never push to main.", pinned=True), vault.documents.put("a.md", "A")]
    for memory in kept:
        with pytest.raises(AccessDeniedError):
            call(name, id=memory.id, **arguments)
        assert vault.get(memory.id) == memory
    assert vault.count() == 2


@pytest.mark.parametrize(("name", "arguments"), [("fetch", {}), *CHANGES])
@pytest.mark.parametrize(
    "elsewhere", [{"user": "bob", "project": "a"}, {"user": "ann", "project": "b"}, {}]
)
def test_an_id_does_not_reach_another_user_or_project(vault, elsewhere, name, arguments):
    theirs = vault.remember("My desk is on floor 9.", **elsewhere)
    box = Toolbox(vault, user="ann", project="a")
    with pytest.raises(NotFoundError):
        box.call(name, {"id": theirs.id, **arguments})
    assert texts(box.call("search", {"query": "desk"})) == texts(box.call("list_memories")) == []


@pytest.mark.parametrize("name", ["user", "user_id", "project", "vault", "pinned", "origin"])
def test_no_argument_widens_what_a_model_may_do(vault, call, name):
    with pytest.raises(InvalidInputError, match=f"{name}: Extra .* takes: text, kind"):
        call("add_memory", text="Hello.", **{name: "x"})
    assert vault.count() == 0


def test_a_read_only_toolbox_neither_offers_nor_runs_writes(vault):
    box = Toolbox(vault, read_only=True)
    assert [tool.name for tool in box.tools] == ["search", "fetch", "list_memories", "get_profile"]
    with pytest.raises(AccessDeniedError):
        box.call("add_memory", {"text": "Hello."})


def test_fetch_takes_an_id_as_a_block_shows_it_and_gives_the_neighbours(vault, call):
    said = ["Which broker?", "Redis, since we run it already.", "Agreed."]
    roles = ["user", "assistant", "user"]
    vault.capture(
        [{"role": r, "content": t} for r, t in zip(roles, said, strict=True)], session="s"
    )
    [answer] = vault.list(role="assistant")
    reply = call("fetch", id=f"[{answer.short_id}]")
    assert [reply["before"][0]["text"], reply["text"], reply["after"][0]["text"]] == said


def test_a_long_text_is_cut_around_the_match_and_can_be_read_whole(vault, call):
    text = "We went over the schedule once more. " * 1200 + "The rollback flag is --undo-v2."
    vault.capture([{"role": "assistant", "content": text}], session="s")
    [found] = call("search", query="rollback flag")["results"]
    assert "--undo-v2" in found["text"] and found["partial"]
    pages = [call("fetch", id=found["id"])]
    while "next_offset" in pages[-1]:
        pages.append(call("fetch", id=found["id"], offset=pages[-1]["next_offset"]))
    assert (len(pages), "".join(page["text"] for page in pages)) == (3, text)


def test_listing_goes_by_kind_and_day_in_pages(vault, call):
    for day in (1, 5, 9):
        vault.remember(f"Day {day}.", said_at=datetime(2026, 3, day, 12, tzinfo=UTC))
    vault.capture([{"role": "user", "content": "Hello there."}], session="s")
    first = call("list_memories", kind="note", limit=2)
    rest = call("list_memories", kind="note", limit=2, offset=first["next_offset"])
    assert (texts(first), texts(rest)) == (["Day 9.", "Day 5."], ["Day 1."])
    assert "next_offset" not in rest
    assert texts(call("list_memories", since="2026-03-03", until="2026-03-07")) == ["Day 5."]


def test_arguments_are_read_as_models_send_them(call):
    id = call("add_memory", text="Tea at four.", kind=None, because="")["id"]
    assert call("fetch", memory_id=id)["id"] == id
    assert len(call("search", query="tea", top_k="3")["results"]) == 1


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("search", {}, "query: Field required"),
        ("search", {"query": "a", "limit": 51}, "less than or equal to 50"),
        ("add_memory", {"text": "  "}, "empty"),
        ("add_memory", {"text": "a", "kind": "message"}, "'fact', 'preference'"),
        ("add_memory", {"text": "a " * (2 << 20)}, "over the limit"),
        ("list_memories", {"since": "last week"}, "since: Input should be a valid date"),
        ("delete_all_memories", {}, "Use one of: search, fetch"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused_with_their_cause(call, name, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        call(name, **arguments)


@pytest.mark.parametrize("tool", TOOLS.values())
def test_schemas_are_flat_enough_for_every_provider(tool):
    fields = tool.input_schema()["properties"].values()
    assert all(field["type"] in ("string", "integer", "boolean") for field in fields)


def test_a_listing_in_a_project_includes_what_holds_everywhere(vault):
    box = Toolbox(vault, project="a")
    box.call("add_memory", {"text": "Here."})
    box.call("add_memory", {"text": "Everywhere.", "all_projects": True})
    assert sorted(texts(box.call("list_memories"))) == ["Everywhere.", "Here."]
    assert texts(Toolbox(vault, project="b").call("list_memories")) == ["Everywhere."]


def test_a_model_saves_nothing_in_an_excluded_project_or_during_a_pause(vault, call):
    vault.admin.set_policy(excluded_projects=["private"])
    with pytest.raises(AccessDeniedError, match="this project"):
        Toolbox(vault, project="private").call("add_memory", {"text": "The merger is in May."})
    vault.admin.pause()
    with pytest.raises(AccessDeniedError, match="paused"):
        call("add_memory", text="The merger is in May.")
    assert vault.count() == 0


def test_a_colleagues_identical_preference_is_no_duplicate(vault):
    for author in ("Ann", "Bob", None):
        Toolbox(vault, author=author).call("add_memory", {"text": "I prefer tabs."})
    assert vault.count() == 3


def test_the_profile_is_that_of_the_toolboxs_user(vault):
    vault.capture([{"role": "user", "content": "I'm allergic to sesame."}], user="ann")
    assert texts(Toolbox(vault, user="ann").call("get_profile")) == ["I'm allergic to sesame."]
    assert texts(Toolbox(vault, user="bob").call("get_profile", {"whole": True})) == []


def test_a_model_adds_no_words_to_an_old_note_during_a_pause(vault):
    tools = Toolbox(vault, user="ann")
    id = tools.call("add_memory", {"text": "Use the queue."})["id"]
    vault.admin.pause(user="ann")
    for name in ("update_memory", "record_outcome"):
        with pytest.raises(aforesaid.AccessDeniedError, match="paused"):
            tools.call(name, {"id": id, "text": "Said in the pause."})
    assert tools.call("delete_memory", {"id": id})["notice"].endswith(f"{id} --user ann")


def test_a_model_leaves_a_pinned_shared_copy_and_an_only_copy_alone(vault):
    tools, own = Toolbox(vault, table=MCP_TOOLS), vault.remember("Deploys are on Tuesdays.")
    vault.edit(vault.share(own.id).id, pinned=True)
    only = vault.remember("The office closes at six.", shared=True)
    for id, undo in ((own.id, True), (own.id, False), (only.id, True)):
        with pytest.raises(aforesaid.AccessDeniedError, match="only a person"):
            tools.call("share_memory", {"id": id, "undo": undo})
    assert vault.count(shared=True) == 2
