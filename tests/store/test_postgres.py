"""What only PostgreSQL can get wrong. The contract suite covers all that both databases share."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid import InvalidInputError, Settings, StorageError, UnavailableError
from aforesaid.cli import cli
from aforesaid.store import vectors
from aforesaid.store.opening import open_database
from aforesaid.store.postgres import finder
from aforesaid.store.postgres.cluster import Cluster
from tests.support.machine import free_port
from tests.support.talk import assistant, at, texts, user

KEYWORDS = Settings(embedding="off")
PARAPHRASE = "Which flowers like a chilly garden bed?"


@pytest.fixture
def url(postgres):
    return postgres.url(postgres.new_database())


def fill(vault):
    turn = [user("Tulips need cold soil."), assistant("Plant them in autumn.")]
    request = vault.capture(turn, session="s", turn="t", said_at=at(1, 1)).memories[0]
    note = vault.remember("Buy bulbs", cites=[request.id], metadata={"shop": "local"})
    vault.edit(note.id, text="Buy forty bulbs")
    vault.remember("The merger closes in May.", user="u")
    vault.forget(vault.remember("Erased").id)


def test_both_databases_have_the_same_tables_and_columns(postgres, tmp_path):
    name = postgres.new_database()
    open_database(postgres.url(name)).close()
    ours = postgres.run(
        """SELECT table_name, column_name FROM information_schema.columns
           WHERE table_schema = 'aforesaid' AND table_name NOT IN ('postings', 'vector_signs')""",
        name,
    )
    with closing(open_database(str(tmp_path / "vault.db"))) as file, file.read() as tx:
        theirs = tx.rows(
            """SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"""
        )
    assert sorted(ours) == sorted(theirs)


def test_every_key_and_ordered_index_of_a_vaults_tables_leads_with_the_vault(postgres):
    name = postgres.new_database()
    open_database(postgres.url(name)).close()
    indexes = postgres.run(
        """SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%USING btree%' AND tablename IN (
               SELECT table_name FROM information_schema.columns WHERE column_name = 'vault')""",
        name,
    )
    assert len(indexes) > 20
    assert [sql for (sql,) in indexes if "(vault, " not in sql] == []


def test_servers_that_start_at_once_migrate_once(url):
    with ThreadPoolExecutor(6) as pool:
        clusters = list(pool.map(Cluster, [url] * 6))
    for cluster in clusters:
        cluster._close()
    with aforesaid.open(url, settings=KEYWORDS) as vault:
        assert vault.remember("Ready").text == "Ready"


def test_one_vaults_words_and_rows_never_reach_another(url):
    with aforesaid.open(f"{url}?vault=a") as a, aforesaid.open(f"{url}?vault=b") as b:
        fill(a)
        before = [(hit.memory, hit.score) for hit in a.search("tulips in autumn")]
        b.capture([user(f"Tulips, tulips, number {number}") for number in range(50)])
        fill(b)  # The same session and turn, and so the same ids.
        assert [(hit.memory, hit.score) for hit in a.search("tulips in autumn")] == before
        b.forget(everything=True)
        assert (a.count(), b.count(), a.admin.verify(), b.admin.verify()) == (3, 0, [], [])


def test_a_small_user_or_project_in_a_large_graph_gets_all_its_neighbours(url, monkeypatch):
    monkeypatch.setattr(finder, "SCANNED", 0)  # Everybody is in the graph.
    chance, query = random.Random(1), bytes([1] * 384)
    with aforesaid.open(url, settings=KEYWORDS) as vault:
        vault.capture([user(f"crowd {n}") for n in range(1500)], user="big", project="crowd")
        vault.capture([user(f"few {n}") for n in range(12)], user="big", project="few")
        vault.capture([user(f"few {n}") for n in range(12)], user="small")
        core = vault._core
        with core.database.write() as tx:
            for passage in vectors.waiting(tx, 2000, None, None):
                # The crowd is near the query, and the few are far from it.
                weights = (9, 1) if passage.seq <= 1500 else (1, 9)
                vector = bytes(chance.choices((1, 255), weights, k=384))
                vectors.put(tx, passage.partition, 7, {passage.id: vectors.Encoded(vector, b"")})
            tx.run("ANALYZE")
        with core.database.read() as tx:
            tx.run("SET LOCAL enable_sort = off; SET LOCAL hnsw.max_scan_tuples = 100")
            tx.run("SET LOCAL hnsw.iterative_scan = relaxed_order")
            through_graph = tx.rows(
                """SELECT passage FROM vector_signs WHERE in_graph AND passage + 0 > 1500
                   ORDER BY signs <~> CAST(:signs AS BIT(768)) LIMIT 24""",
                signs=finder._signs(query),
            )
            assert len(through_graph) < 24, "The graph alone should come back short."
            for scope, count in [(("small",), 12), (("big", "few"), 12), (("big", "crowd"), 60)]:
                assert len(tx.finder.by_vector(tx, core.scope(tx, *scope), 7, query, 60)) == count


def test_search_by_meaning_spans_the_scanned_part_and_the_graph(url, monkeypatch):
    monkeypatch.setattr(finder, "SCANNED", 3)
    with aforesaid.open(url) as vault:
        vault.remember("Tulips need cold soil.")
        vault.capture([user(f"Invoice {number} is overdue") for number in range(10)])
        vault.remember("The spaniel barks at the postman.")
        assert texts(vault.search(PARAPHRASE))[0] == "Tulips need cold soil."
        assert "spaniel" in texts(vault.search("noisy dog"))[0]


def test_it_works_behind_a_transaction_pooler(postgres):
    with postgres.pooler(postgres.new_database()) as url, aforesaid.open(url) as vault:
        fill(vault)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: vault.capture([user(f"Turn {n}")], session="x"), range(12)))
        assert "Tulips need cold soil." in texts(vault.search(PARAPHRASE, limit=2))
        assert vault.count(session="x") == 12


def test_copy_goes_both_ways_with_history_and_vectors(url, tmp_path):
    first, last = str(tmp_path / "first.db"), str(tmp_path / "last.db")
    with aforesaid.open(first) as vault:
        fill(vault)
        hits = [(hit.memory, hit.score) for hit in vault.search(PARAPHRASE)]
        export, log = list(vault.admin.export()), vault.admin.log()
    for source, target in ((first, url), (url, last)):
        result = CliRunner().invoke(cli, ["copy", source, target])
        assert "Copied 4 memories and 4 vectors" in result.output
    for location in (url, last):
        with aforesaid.open(location) as vault:
            assert vault.admin.log() == log
            assert vault.admin.status().index.embedded == 4
            assert list(vault.admin.export()) == export
            assert [(hit.memory, hit.score) for hit in vault.search(PARAPHRASE)] == hits
            assert vault.capture([user("New")], user="newcomer").added == 1
            assert texts(vault.search("merger", user="u")) == ["The merger closes in May."]
    assert "used already" in CliRunner().invoke(cli, ["copy", first, url]).output
    assert "no vault at" in CliRunner().invoke(cli, ["copy", str(tmp_path / "no.db"), url]).output


def test_a_copy_reaches_a_target_that_is_open_already(url, tmp_path):
    source = str(tmp_path / "source.db")
    with aforesaid.open(source, settings=KEYWORDS) as vault:
        fill(vault)
    with aforesaid.open(url, settings=KEYWORDS) as early:
        assert early.search("merger", user="u") == []
        assert CliRunner().invoke(cli, ["copy", source, url]).exit_code == 0
        assert texts(early.search("merger", user="u")) == ["The merger closes in May."]
        with aforesaid.open(url, settings=KEYWORDS) as late:
            assert early.log(user="u") == late.log(user="u")
            assert [entry.action for entry in late.log(user="u")] == ["searched", "created"]


def test_a_backup_is_a_file_that_restores_without_reviving_erasures(url, tmp_path):
    with aforesaid.open(url) as vault:
        fill(vault)
        vault.admin.backup(tmp_path / "backup.db")
        vault.forget(user="u")
        vault.remember("Later")
        vault.admin.restore(tmp_path / "backup.db")
        assert (vault.count(), vault.count(user="u"), vault.admin.verify()) == (3, 0, [])
        assert texts(vault.search(PARAPHRASE))[0] == "Tulips need cold soil."
    assert [file.name for file in tmp_path.iterdir()] == ["backup.db"]


def test_a_missing_extension_or_privilege_names_its_fix(postgres):
    name = postgres.new_database()
    postgres.run(f"CREATE ROLE {name}_app LOGIN")
    url = postgres.url(name, f"{name}_app")
    with pytest.raises(StorageError, match="run there: CREATE EXTENSION vector;"):
        aforesaid.open(url)
    postgres.run("CREATE EXTENSION vector", name)
    with pytest.raises(StorageError, match="run there: CREATE SCHEMA") as refusal:
        aforesaid.open(url)
    postgres.run(str(refusal.value).split("run there: ")[1].replace("<role>", f"{name}_app"), name)
    with aforesaid.open(url, settings=KEYWORDS) as vault:
        assert vault.remember("Allowed").text == "Allowed"


def test_a_newer_schema_or_another_encoding_is_refused(postgres):
    name = postgres.new_database()
    open_database(postgres.url(name)).close()
    postgres.run("INSERT INTO aforesaid.migrations VALUES ('9999_future.sql')", name)
    with pytest.raises(StorageError, match="newer version"):
        aforesaid.open(postgres.url(name))
    with pytest.raises(StorageError, match="UTF8"):
        aforesaid.open(postgres.url(postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")))


def test_errors_never_show_the_password():
    for error, url in [
        (UnavailableError, f"postgresql://app:hunter2@127.0.0.1:{free_port()}/shop"),
        (InvalidInputError, "postgresql://app:hunter2%zz@127.0.0.1/shop"),
        (InvalidInputError, "mysql://app:hunter2@127.0.0.1/shop"),
    ]:
        with pytest.raises(error) as refusal:
            aforesaid.open(url)
        assert "hunter2" not in str(refusal.value)
