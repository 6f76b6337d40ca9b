import pytest

from aforesaid import InvalidInputError, NotFoundError, Retention
from tests.support.talk import assistant, at, texts, user

TTL = "What is the cache TTL?"


def test_an_edit_keeps_the_earlier_version_and_moves_the_index(vault):
    note = vault.remember("The mascot is a heron.", said_at=at(1, 1))
    edited = vault.edit(note.id, text="The mascot is an otter.", metadata={"sure": True})
    assert (edited.id, edited.version, vault.get(note.id)) == (note.id, 2, edited)
    assert [(v.number, v.change, v.text) for v in vault.history(note.id)] == [
        (1, "created", "The mascot is a heron."),
        (2, "edited", "The mascot is an otter."),
    ]
    assert "otter" in vault.recall("Which mascot is it, the otter?").text
    assert vault.list(metadata={"sure": True}) == [edited]
    assert texts(vault.list(as_of=at(2, 1))) == ["The mascot is a heron."]
    assert "heron" in vault.recall("What is the mascot?", as_of=at(2, 1)).text


@pytest.mark.parametrize("change", [{}, {"text": " "}, {"text": "<private>x</private>"}])
def test_an_edit_cannot_empty_a_memory(vault, change):
    note = vault.remember("Keep me")
    with pytest.raises(InvalidInputError):
        vault.edit(note.id, **change)
    assert vault.get(note.id) == note


def test_similar_facts_do_not_retire_each_other(vault):
    vault.remember("The billing service is written in Go.")
    vault.remember("The billing service is monitored by the night team.")
    assert len(vault.search("billing service")) == vault.count() == 2


def test_the_newer_value_leads_and_superseding_hides_the_older(vault):
    march = vault.remember("The cache TTL is 60 seconds.", said_at=at(3, 10))
    june = vault.remember("We raised the cache TTL to 300 seconds.", said_at=at(6, 10))
    block = vault.recall(TTL).text
    assert "2025-06-10" in block
    assert "60 seconds" not in block or block.index("300 seconds") < block.index("60 seconds")

    assert vault.supersede(march.id, by=june.id).superseded_by == june.id
    assert texts(vault.search(TTL)) == texts(vault.recall(TTL).hits) == [june.text]
    assert texts(vault.search(TTL, as_of=at(4, 1))) == [march.text]
    assert texts(vault.search(TTL, as_of=at(7, 1))) == [june.text]
    assert texts(vault.list(state="retired", superseded_by=june.id)) == [march.text]

    vault.reinstate(march.id)
    assert texts(vault.search(TTL)) == [march.text]
    assert [v.change for v in vault.history(march.id)] == ["created", "superseded", "reinstated"]


def test_a_successor_takes_the_kind_and_project_of_its_target(vault):
    old = vault.remember("Use the queue", kind="decision", project="p")
    new = vault.remember("Use direct writes", supersedes=old.id)
    assert (new.kind, new.project, vault.list()) == ("decision", "p", [new])


def test_a_note_for_every_project_is_not_superseded_for_just_one(vault):
    old = vault.remember("Indent with tabs")
    local = vault.remember("Indent with two spaces", project="p")
    with pytest.raises(InvalidInputError, match="every project"):
        vault.supersede(old.id, by=local.id)
    new = vault.remember("Indent with four spaces", supersedes=old.id, project="p")
    assert (new.project, vault.list(project="q", as_recalled=True)) == (None, [new])


def test_a_pin_passes_to_the_successor(vault):
    first = vault.remember("Deploy on Mondays", pinned=True)
    second = vault.remember("Deploy on Tuesdays", supersedes=first.id)
    assert (second.pinned, second.version, vault.get(second.id)) == (True, 1, second)
    vault.supersede(second.id, by=vault.remember("Deploy on any day").id)
    assert texts(vault.list(pinned=True)) == ["Deploy on any day"]


def test_supersession_makes_no_loop_and_no_half_change(vault):
    old = vault.remember("One")
    new = vault.remember("Two", supersedes=old.id)
    for id, by in ((new.id, old.id), (new.id, new.id)):
        with pytest.raises(InvalidInputError):
            vault.supersede(id, by=by)
    with pytest.raises(InvalidInputError, match=new.id):
        vault.remember("Three", supersedes=old.id)
    with pytest.raises(NotFoundError):
        vault.remember("Three", supersedes="0" * 16)
    assert vault.list() == [new]


def test_rejecting_a_model_written_note_brings_back_what_it_superseded(vault):
    old = vault.remember("Deploys are on Friday.")
    guess = vault.remember("Deploys are on Monday.", origin="model", supersedes=old.id)
    assert vault.list(origin="model", reviewed=False) == [guess]
    assert vault.review(guess.id, accept=False).reviewed
    assert texts(vault.list()) == [old.text]


def test_a_decision_is_recalled_with_its_reason_and_outcome(vault):
    decision = vault.remember("Use the queue", kind="decision", because="direct writes deadlock")
    assert vault.list(kind="decision", has_outcome=False) == [decision]
    vault.record_outcome(decision.id, "Latency halved.")
    block = vault.recall("Why do we use the queue?").text
    assert "direct writes deadlock" in block
    assert "Latency halved." in block
    assert vault.list(kind="decision", has_outcome=False) == []


def test_a_lesson_comes_up_with_a_similar_task(vault):
    vault.remember(
        "Backfill the orders table in batches next time.",
        kind="lesson",
        because="one big backfill locked the orders table for an hour",
    )
    assert "locked the orders table" in vault.recall("Backfill a column in the orders table").text


def test_an_identity_makes_remember_idempotent_until_erased(vault):
    first = vault.remember("From a file", identity="notes.md#1")
    assert vault.remember("From a file", identity="notes.md#1") == first
    vault.forget(first.id)
    with pytest.raises(NotFoundError, match="erased"):
        vault.remember("From a file", identity="notes.md#1")


def test_an_expired_memory_leaves_at_once_and_is_swept(vault):
    note = vault.remember("The guest code is lantern.", expires_at=at(1, 1, year=2999))
    assert texts(vault.search("guest code")) == [note.text]
    vault.edit(note.id, expires_at=at(1, 1))
    assert (vault.search("guest code"), vault.get(note.id), vault.count()) == ([], None, 0)
    swept(vault)
    assert vault.log(action="expired")[0].memory_ids == [note.id]


def test_retention_goes_by_kind_project_and_age_and_spares_pins(vault):
    old = at(1, 1, year=2020)
    for project in ("scratch", "kept"):
        message = vault.capture([user(f"old {project}")], project=project, said_at=old).memories[0]
    vault.capture([user("new scratch")], project="scratch")
    vault.remember("old note", project="scratch", said_at=old)
    vault.edit(message.id, pinned=True)
    vault.admin.set_policy(
        retention=[Retention(days=30, kind="message"), Retention(days=9, project="elsewhere")]
    )
    kept = {"old kept", "new scratch", "old note"}
    assert set(texts(vault.list())) == kept
    swept(vault)
    vault.admin.set_policy(retention=[])
    assert set(texts(vault.list())) == kept


def swept(vault):
    """Another thread or server may hold the lease, so work until the sweep is on record."""
    while not vault.log(action="expired"):
        vault.admin.work()


def test_a_stored_secret_is_masked_on_the_way_out_and_scrubbed(vault):
    vault.admin.set_policy(mask_secrets=False)
    url = "postgres://app:not-a-real-pw@db.example.test/shop"
    note = vault.remember(f"The database is at {url}")
    vault.edit(note.id, text=f"The shop database is at {url}")
    vault.admin.set_policy(mask_secrets=True)
    block = vault.recall("Where is the shop database?").text
    assert "db.example.test" in block
    assert "not-a-real-pw" not in block
    assert (vault.admin.scrub(), vault.admin.scrub()) == (1, 0)
    assert "not-a-real-pw" not in "".join(vault.export())
    assert len(vault.search("shop database")) == 1


def test_reindex_finds_the_same(vault):
    vault.capture([user("Tulips need cold soil."), assistant("Plant them in autumn.")])
    vault.remember("Roses need sun.", user="u")
    assert vault.admin.reindex() == 3
    assert texts(vault.search("tulips"))[0] == "Tulips need cold soil."
    assert texts(vault.search("roses", user="u")) == ["Roses need sun."]
    assert (vault.admin.status().index.passages, vault.admin.verify()) == (3, [])


def test_the_log_holds_ids_and_stand_ins_but_no_text(vault):
    ann = {"user": "ann@example.test"}
    note = vault.remember("The vault door is green.", **ann)
    vault.edit(note.id, text="The vault door is teal.", **ann)
    vault.recall("What colour is the vault door?", **ann)
    list(vault.export(**ann))
    vault.forget(note.id, **ann)
    entries = vault.log(id=note.id, **ann)
    assert [e.action for e in entries] == ["erased", "exported", "injected", "edited", "created"]
    assert vault.log(limit=1, before=entries[1].number, **ann) == entries[2:3]
    assert vault.log() == []
    everything = repr(vault.admin.log())
    assert entries[0].user_tag in everything
    assert "ann@" not in everything
    assert "door" not in everything


def test_an_injection_shows_its_prompt_and_signals(vault):
    note = vault.remember("The vault door is teal.")
    prompt = "What colour is the vault door?"
    vault.capture([user(prompt)], session="s", turn="t")
    recall = vault.recall(prompt, session="s", turn="t")
    (injection,) = vault.injections(id=note.id)
    assert (injection.prompt.text, injection.tokens) == (prompt, recall.tokens)
    assert [(item.memory, set(item.signals)) for item in injection.items] == [
        (note, set(recall.hits[0].signals))
    ]


def test_retention_spares_a_pinned_note_on_an_old_message(vault):
    message = vault.capture([user("Old")], said_at=at(1, 1)).memories[0]
    vault.remember("Unpinned", cites=[message.id])
    pinned = vault.remember("Pinned", cites=[message.id], pinned=True)
    vault.remember("On the pinned one", cites=[pinned.id])
    vault.admin.set_policy(retention=[Retention(days=30)])
    swept(vault)
    assert texts(vault.list(oldest_first=True)) == ["Pinned", "On the pinned one"]


def test_a_note_that_outlived_its_message_outlives_a_restore(vault, tmp_path):
    message = vault.capture([user("Old")], said_at=at(1, 1)).memories[0]
    vault.remember("Its gist", cites=[message.id])
    vault.admin.backup(tmp_path / "backup")
    vault.admin.set_policy(retention=[Retention(days=30, kind="message")])
    swept(vault)
    vault.admin.restore(tmp_path / "backup")
    assert texts(vault.list(state="any")) == ["Its gist"]


@pytest.mark.parametrize("wrong", [5, "kind", [None]], ids=str)
def test_citations_and_filters_of_the_wrong_shape_are_refused(vault, wrong):
    with pytest.raises(InvalidInputError):
        vault.remember("A note", cites=wrong)
    with pytest.raises(InvalidInputError):
        vault.recall("A prompt", filters=wrong)


@pytest.mark.parametrize("project", ["kept", None])
def test_a_merge_does_not_bring_a_stricter_retention_rule_upon_a_project(vault, project):
    vault.remember("Old and wanted", project="kept", said_at=at(1, 1))
    rule = Retention(days=30, kind="message", project="scratch")
    vault.admin.set_policy(retention=[rule, Retention(days=9000, project=project)])
    with pytest.raises(InvalidInputError, match="retention rule"):
        vault.admin.merge_projects("scratch", "kept")
    vault.admin.set_policy(retention=[rule, Retention(days=30, kind="message", project=project)])
    vault.admin.merge_projects("scratch", "kept")
    assert texts(vault.list(project="scratch")) == ["Old and wanted"]


@pytest.mark.parametrize("call", ["sessions", "injections", "preview_forget"])
def test_whatever_returns_stored_text_is_audited(vault, call):
    [said] = vault.capture([user("The locker word is quillfern.")], session="s").memories
    vault.recall("What is the locker word?")
    assert vault.log(action="read") == []
    getattr(vault, call)(**{"session": "s"} if call == "preview_forget" else {})
    assert [entry.memory_ids for entry in vault.log(action="read")] == [[said.id]]
