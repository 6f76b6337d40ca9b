"""What is derived from the text follows the code that derives it."""

import time
from contextlib import contextmanager
from itertools import count

import pytest

import aforesaid
from aforesaid.engine.index import analyser, indexing, passages, versions
from aforesaid.engine.lifecycle import reindex
from aforesaid.store import traces
from tests.support.talk import texts, user

FACTS = ["The interval is 40 s.", "I adopted a greyhound last spring.", "Tulips need cold soil."]
KEYWORDS = aforesaid.Settings(embedding="off")
_numbers = count()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path, monkeypatch):
    monkeypatch.setattr("aforesaid.engine.background.Worker.start", lambda _: None)
    monkeypatch.setattr(reindex, "_BATCH", 2)
    if request.param == "sqlite":
        return tmp_path / "vault.db"
    return f"{request.getfixturevalue('database')}?vault=v{next(_numbers)}"


@pytest.fixture(scope="module")
def database(postgres):
    return postgres.url(postgres.new_database())


@pytest.fixture
def process(monkeypatch):
    """For the length of a block, be a process that has just started, with some other code."""

    def forget():
        analyser._word_terms.cache_clear()
        versions._stemmer.cache_clear()

    @contextmanager
    def run(*changes, started_at=None):
        with monkeypatch.context() as patch:
            for change in [(versions, "_STARTED_AT", started_at or time.time()), *changes]:
                patch.setattr(*change)
            forget()
            try:
                yield
            finally:
                forget()

    return run


OTHER_STEMMER = (analyser, "_stem", lambda word: word[:4])
NEXT_INDEX = (versions, "INDEX", versions.INDEX + 1)


def fill(vault):
    for number, text in enumerate(FACTS * 2):
        step = {"run": "make", "error": "interval overflow"}
        vault.capture([user(text)], session=f"s{number}", user=f"u{number % 2}", steps=[step])


def derived(vault):
    columns = {
        "passages": "seq, start, stop, traits, novelty, terms",
        "term_counts": "partition_id, term, passages",
        "passage_totals": "partition_id, passages, terms, not_english",
        "trace_keys": "seq, key",
    }
    with vault._core.database.read() as tx:
        return [
            sorted(tx.rows(f"SELECT {names} FROM {table} WHERE vault = :vault"))
            for table, names in columns.items()
        ]


def vector_ids(vault):
    with vault._core.database.read() as tx:
        return set(tx.rows("SELECT id FROM vectors WHERE vault = :vault"))


def test_another_stemmer_is_noticed_and_the_rebuild_resumes_and_keeps_vectors(location, process):
    with process(OTHER_STEMMER), aforesaid.open(location) as vault:
        fill(vault)
        before = vector_ids(vault)
    with process():
        for left in (4, 2):
            with aforesaid.open(location, settings=KEYWORDS) as vault:
                assert vault.admin.status().index.outdated == left
                assert texts(vault.search("interval", user="u0")) == FACTS[:1]
        with aforesaid.open(location) as vault:
            vault.admin.work()
            assert (vault.admin.status().index.outdated, vector_ids(vault)) == (0, before)
            with vault._core.database.read() as tx:
                scope, keys = vault._core.scope(tx, "u1"), analyser.codes("interval")
                assert len(traces.with_keys(tx, scope, keys, limit=9)) == 3
            rebuilt = derived(vault)
            assert vault.admin.reindex() == 6
            assert derived(vault) == rebuilt


@pytest.mark.parametrize(
    "change", [(indexing, "traits_of", lambda text: 2), (passages, "PASSAGE_CHARS", 12)]
)
def test_a_raised_constant_gives_what_indexing_from_nothing_gives(location, process, change):
    with process(), aforesaid.open(location, settings=KEYWORDS) as vault:
        fill(vault)
        before = derived(vault)
    with process(change, NEXT_INDEX), aforesaid.open(location, settings=KEYWORDS) as vault:
        assert texts(vault.search("tulips", user="u1")) == FACTS[2:]
        vault.admin.work()
        rebuilt = derived(vault)
        vault.admin.reindex()
        assert before != rebuilt == derived(vault)


def test_old_vectors_serve_until_they_are_replaced(location, process):
    with process(), aforesaid.open(location) as vault:
        fill(vault)
        before = vector_ids(vault)
    with process((versions, "VECTORS", versions.VECTORS + 1)), aforesaid.open(location) as vault:
        for embedded in (0, 6):
            assert vault.admin.status().index.embedded == embedded
            assert texts(vault.recall("What breed is my dog?", user="u0").hits) == FACTS[1:2]
            vault.admin.work()
        assert len(vector_ids(vault) - before) == len(vector_ids(vault)) == 6


def test_an_older_process_leaves_what_it_writes_to_the_newer(location, process):
    with process(), aforesaid.open(location, settings=KEYWORDS) as vault:
        with process(OTHER_STEMMER, started_at=1.0):
            vault.remember(FACTS[0])
            assert vault.admin.work() == 0
        assert vault.search("interval") == []
        vault.admin.work()
        assert texts(vault.search("interval")) == FACTS[:1]


def test_the_background_finishes_a_reindex_that_was_cut_short(location, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    with aforesaid.open(location, settings=KEYWORDS) as vault:
        vault.remember("Tulips need cold soil.")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(reindex, "step", interrupted)
            vault.admin.reindex()
        vault.remember("Tulips like sun.")
        assert texts(vault.search("tulips")) == ["Tulips like sun."]
        vault.admin.work()
        assert len(vault.search("tulips")) == vault.admin.status().index.passages == 2
