"""Vaults that sync through a server, within the bounds of their keys."""

from contextlib import ExitStack

import pytest

import aforesaid
from aforesaid.api.syncing import name_of
from aforesaid.engine.lifecycle import export
from aforesaid.server import app
from tests.support.server import running_server
from tests.support.syncing import KEYWORDS, said, state, turn
from tests.support.talk import files_holding


@pytest.fixture
def device(server, name, tmp_path):
    """Opens a vault in a folder of its own, whose `sync()` uses a key with these options."""
    with ExitStack() as stack:

        def open_vault(folder, **options):
            path = tmp_path / folder / "vault.db"
            vault = stack.enter_context(aforesaid.open(path, settings=KEYWORDS))
            vault.key = server.key(name, **options)
            vault.sync = lambda: aforesaid.sync(vault, server.url, key=vault.key)
            return vault

        yield open_vault


def test_a_key_to_the_whole_vault_carries_every_user(device, server, name):
    laptop = device("laptop")
    turn(laptop, "The owner's.")
    laptop.remember("Ann's.", user="ann")
    laptop.sync()
    server.vault(name).remember("Bo's.", user="bo")
    server.vault(name).forget(user="ann")
    assert laptop.sync().received == {"added": 1, "erased": 1}
    assert state(laptop) == state(server.vault(name))
    assert {one.name for one in laptop.admin.users()} == {None, "bo"}


def test_a_users_key_carries_the_owners_memories_as_that_users_and_no_others(
    device, server, name, tmp_path
):
    laptop, desktop = device("laptop", user="ann"), device("desktop", user="ann")
    central = server.vault(name)
    central.remember("Bo's quillfern.", user="bo")
    central.remember("The server owner's quillfern.")
    laptop.remember("A customer's.", user="cy")
    request, _ = turn(laptop, "Ann's.", steps=[{"edit": "a.py"}])
    assert laptop.sync().user == "ann"
    desktop.sync()
    assert state(laptop, "") == state(central, "ann") == state(desktop, "") != {}
    assert (central.count(user="cy"), files_holding(tmp_path, "quillfern")) == (0, [])
    assert turn(desktop, "Ann's.") == []
    central.forget(request.id, user="ann")
    laptop.sync()
    assert said(laptop) == ["Done."]


def test_a_vault_that_has_the_keys_user_syncs_that_user(device, server, name):
    product = device("product", user="ann")
    product.remember("The owner's.")
    note = product.remember("Ann's.", user="ann")
    product.sync()
    assert said(server.vault(name), user="ann") == ["Ann's."]
    product.forget(note.id, user="ann")
    product.sync()
    assert said(server.vault(name), user="ann") == []


def test_two_members_who_make_the_same_ids_neither_lose_nor_touch_anything(device, server, name):
    ann, bo, bos_other = (device(f, user=f[:2]) for f in ("an", "bo", "bo's other"))
    for member, text in ((ann, "Ann's."), (bo, "Bo's.")):
        request, _ = turn(member, text)
        member.remember(f"On {text}", cites=[request.id], identity="same")
        member.sync()
    bos_other.sync()
    assert (bo.sync().received, state(bos_other)) == ({}, state(bo))
    central = server.vault(name)
    assert said(central, user="bo") == ["Bo's.", "Done.", "On Bo's."]
    bo.forget(request.id)
    for member in (bo, bos_other, ann):
        member.sync()
    assert said(central, user="bo") == said(bos_other) == ["Done."]
    assert said(central, user="an") == said(ann) == ["Ann's.", "Done.", "On Ann's."]


@pytest.mark.parametrize("options", [{"rights": "read"}, {"author": "Ann"}])
def test_a_key_that_may_not_write_only_takes(device, server, name, options):
    laptop = device("laptop", **options)
    laptop.remember("Stays here.")
    server.vault(name).remember("From the server.")
    assert (laptop.sync().is_one_way, laptop.count(), server.vault(name).count()) == (True, 2, 1)
    assert exchange(server, laptop.key, [{"type": "alias"}]).status_code == 403


def exchange(server, key, records):
    with server.http(key) as http:
        checkpoint = http.post("/api/v1/sync", json={"run": "r"}).json()["checkpoint"]
        body = {"run": "r", "checkpoint": checkpoint, "records": records}
        return http.post("/api/v1/sync", json=body)


def test_records_that_name_another_user_or_are_malformed_change_nothing_of_theirs(server, name):
    central, key = server.vault(name), server.key(name, user="ann")
    note = central.remember("Bo's.", user="bo")
    [record] = state(central).values()
    stone = {"type": "tombstone", "user": "bo", "id": note.id, "thread": "1", "place": None}
    stone |= {"hint": 0, "said_at": record["said_at"], "outlived_by": []}
    for records in ([record | {"text": "Ann's."}], [stone]):
        answer = exchange(server, key, records)
        assert (answer.status_code, "Bo's" in answer.text) == (200, False)
        assert central.history(note.id, user="bo")[-1].text == "Bo's."
    for wrong in ({"id": 7}, {"versions": [1]}, {"cites": None}, {"changed_at": {"text": "x"}}):
        answer = exchange(server, key, [record | wrong])
        assert (answer.status_code, "record" in answer.json()["error"]) == (400, True)


def test_a_server_from_before_sync_is_named_and_sent_no_text(tmp_path, monkeypatch):
    monkeypatch.setattr(app, "_PARTS", [part for part in app._PARTS if part != "sync"])
    monkeypatch.setattr(export, "memory_record", None)
    with (
        running_server(tmp_path / "server", embedding="off") as old,
        aforesaid.open(tmp_path / "vault.db", settings=KEYWORDS) as vault,
    ):
        vault.remember("Stays here.")
        with pytest.raises(aforesaid.AforesaidError, match=r"too old for this\. Upgrade"):
            aforesaid.sync(vault, old.url, key=old.key())
        [status] = vault.admin.status().syncs
    assert (status.other, status.synced_at, "too old" in status.failure) == (old.url, None, True)


def test_what_is_shared_reaches_every_member_and_only_its_author_changes_it(device, server, name):
    ann, bo = device("ann", user="ann", may_share=True), device("bo", user="bo", may_share=True)
    cy = device("cy", user="cy")
    turn(ann, "A private quillfern.")
    note = ann.remember("Deploys go out on Tuesdays.", shared=True)
    cy.remember("Cy may not share.", shared=True)
    for vault in (ann, cy, bo, ann):
        vault.sync()
    for vault in (ann, bo, server.vault(name)):
        assert [(m.text, m.author) for m in vault.list(shared=True)] == [(note.text, "ann")]
    assert said(bo) == []
    assert ann.sync().sent == ann.sync().received == {}

    bo.edit(note.id, text="Forged.")
    bo.sync()
    bo.forget(note.id)
    assert bo.sync().sent == {"not theirs to share": 1}
    assert said(server.vault(name), shared=True) == [note.text]
    ann.unshare(note.id)
    ann.sync()
    cy.sync()
    assert said(cy, shared=True) == ["Cy may not share."]


def test_a_member_takes_no_others_key_and_an_erasure_reaches_a_copy_unseen(device, server, name):
    central, bo = server.vault(name), device("bo", user="bo", may_share=True)
    page = central.documents.put("leave.md", "Sixteen weeks.", shared=True)
    bo.documents.put("leave.md", "None.", shared=True)
    note = bo.remember("Bo's own.")
    bo.sync()
    central.share(note.id, user="bo")
    bo.forget(note.id)
    assert bo.sync().sent["erased"] == 1
    assert central.list(shared=True, state="any")[-1].text == page.text
    assert "Bo's own." not in said(central, shared=True) + said(bo, shared=True)
    assert "None." not in said(central, shared=True)


@pytest.mark.parametrize("rest", ["me:s3/cret@db/m", "db/m?user=me@srv&password=s3@cret"])
def test_the_name_of_the_other_vault_holds_no_password(rest):
    assert name_of(f"postgresql://{rest}") == "postgresql://db/m"
