import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import aforesaid
from aforesaid.engine.background import Worker
from aforesaid.home.settings import Settings
from aforesaid.server.config import Limits
from tests.support.machine import wait_until
from tests.support.server import running_server


def workers():
    return sum(thread.name == "aforesaid-work" for thread in threading.enumerate())


def is_embedded(server, name):
    """Looks from outside, since asking the server would open the vault and so set it working."""
    with closing(server.catalogue.open_database(name)) as database:
        settings = Settings(home=server.server.config.settings.home, embedding="off")
        with aforesaid.open(database.location, settings=settings) as vault:
            index = vault.admin.status().index
    return index.embedded == index.passages > 0


def test_many_vaults_share_a_few_open_ones_and_all_get_embedded(tmp_path):
    before, names = workers(), [f"vault {number}" for number in range(10)]
    with running_server(tmp_path, limits=Limits(open_vaults=2)) as server:

        def use(name):
            with aforesaid.open(server.url, key=server.key(name)) as vault:
                for number in range(3):
                    vault.remember(f"Note {number} of {name}")
                return len(list(vault.export(format="markdown"))) > 3 and vault.count()

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(use, names)) == [3] * 10
        wait_until(lambda: workers() <= before + 2)
        wait_until(lambda: all(is_embedded(server, name) for name in names))
    assert workers() <= before


def test_what_is_written_to_a_vault_after_it_was_let_go_gets_embedded(tmp_path, monkeypatch):
    monkeypatch.setattr(Worker, "start", lambda worker: None)
    with running_server(tmp_path, limits=Limits(open_vaults=1)) as server:
        held = server.vault("first")
        server.vault("second").remember("Embedded after the first vault was let go.")
        server.vault("third")
        wait_until(lambda: is_embedded(server, "second"))
        held.remember("Written by a request that was still in hand.")
        del held
        wait_until(lambda: is_embedded(server, "first"))


def test_an_event_loop_that_drops_a_vault_does_not_wait_for_it_to_close(tmp_path, monkeypatch):
    with running_server(tmp_path, embedding="off", limits=Limits(open_vaults=1)) as server:
        held, closers = [server.vault("first")], []
        server.vault("second")
        database = held[0].core.database

        def close(real=database.close):
            closers.append(threading.current_thread())
            real()

        async def drop():
            held.clear()
            await asyncio.to_thread(wait_until, lambda: closers)

        monkeypatch.setattr(database, "close", close)
        asyncio.run(drop())
        assert closers != [threading.current_thread()]


def test_where_the_model_is_and_why_it_fails_is_for_the_log_alone(tmp_path, caplog):
    (folder := tmp_path / "quillfern" / "encoder").mkdir(parents=True)
    settings = Settings(home=tmp_path, model=str(folder))
    with (
        running_server(tmp_path, settings=settings) as server,
        aforesaid.open(server.url, key=server.key()) as vault,
    ):
        vault.remember("Invoices are rounded half-even.")
        wait_until(lambda: vault.admin.status().index.degraded)
        recall, index = vault.recall("How are invoices rounded?"), vault.admin.status().index
    assert recall.hits
    assert index.model == "encoder"
    assert recall.degraded == index.degraded
    assert "log says why" in index.degraded
    assert f"{folder} holds no model" in caplog.text


def test_work_that_an_earlier_run_left_is_done_without_a_request(tmp_path):
    with running_server(tmp_path, embedding="off") as server:
        server.key("quiet")
        server.vault("quiet").remember("Invoices are rounded half-even.")
        assert not is_embedded(server, "quiet")
    with running_server(tmp_path) as server:
        wait_until(lambda: is_embedded(server, "quiet"))
        assert len(server.server.gate.vaults) == 0


def test_the_default_vault_is_the_users_own(tmp_path):
    with aforesaid.open(settings=Settings(home=tmp_path, embedding="off")) as own:
        note = own.remember("Shared with the library.")
        with (
            running_server(tmp_path, embedding="off") as server,
            aforesaid.open(server.url, key=server.key()) as remote,
        ):
            assert remote.get(note.id) == note


def test_two_servers_on_postgresql_share_keys_and_keep_vaults_apart(postgres, tmp_path):
    shared = {"location": postgres.url(postgres.new_database()), "embedding": "off"}
    with (
        running_server(tmp_path / "one", **shared) as one,
        running_server(tmp_path / "two", **shared) as two,
    ):
        with one.http(one.key(rights="admin")) as admin:
            made = admin.post("/api/v1/keys", json={"vault": "team%"}).json()
            other = admin.post("/api/v1/keys", json={"vault": "team_"}).json()
            assert len(admin.get("/api/v1/keys").json()["items"]) == 3
            assert len(admin.get("/api/v1/vaults").json()["items"]) == 3
        with aforesaid.open(one.url, key=made["key"]) as vault:
            note = vault.remember("Tulips need cold soil.", user="ann")
        with two.http(made["key"]) as same, two.http(other["key"]) as stranger:
            assert same.get(f"/v1/memories/{note.id}/").json()["user_id"] == "ann"
            assert stranger.get(f"/v1/memories/{note.id}/").status_code == 404
            one.catalogue.revoke(made["id"])
            assert same.get("/api/v1/count").status_code == 401
    assert not list(tmp_path.rglob("*.db"))


def test_a_vault_on_postgresql_is_backed_up_and_restored_over_http(postgres, tmp_path):
    location, file = postgres.url(postgres.new_database()), tmp_path / "laptop/copy.db"
    with (
        running_server(tmp_path / "server", location=location, embedding="off") as server,
        aforesaid.open(server.url, key=server.key("team", rights="admin")) as vault,
    ):
        neighbours = server.vault("neighbours").remember("Not ours.")
        kept, erased = vault.remember("Tulips need cold soil."), vault.remember("Erased since.")
        vault.admin.backup(file)
        vault.forget(erased.id)
        vault.remember("Later.")
        vault.admin.restore(file)
        assert vault.list() == [hit.memory for hit in vault.search("tulips")] == [kept]
        assert server.vault("neighbours").list() == [neighbours]

        (cut := tmp_path / "cut.db").write_bytes(file.read_bytes()[:9000])
        with pytest.raises(aforesaid.StorageError, match=r"The backup \(the upload\) is damaged"):
            vault.admin.restore(cut)
    assert not list((tmp_path / "server").rglob("*.db"))
    with aforesaid.open(file, settings=Settings(home=tmp_path, embedding="off")) as copy:
        assert copy.list() == [erased, kept]
