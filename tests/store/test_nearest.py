"""The scan of sketches, against the plain arithmetic that it stands for."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import aforesaid
from aforesaid.store.sqlite import nearest


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    stored=st.sampled_from([1, 7, 900, 70_000]),
    dimensions=st.sampled_from([5, 64, 100]),
    count=st.integers(1, 300),
    is_narrow=st.booleans(),
)
def test_a_scan_finds_the_closest_signs_and_keeps_the_best_on_four_levels(
    seed, stored, dimensions, count, is_narrow
):
    chance = np.random.default_rng(seed)
    vectors = chance.integers(-127, 128, (stored + 1, dimensions), np.int8)
    asked, vectors = vectors[0], vectors[1:]
    among = np.arange(0, stored, 3 if is_narrow else 1)
    words = nearest._words(vectors.tobytes(), stored)
    scan = nearest.Scan(asked.tobytes(), np.arange(stored), words)

    found = scan.nearest(count, among.tolist() if is_narrow else None)

    distances = ((vectors > 0) != (asked > 0)).sum(axis=1)
    closest = among[np.lexsort((-among, distances[among]))[: max(count, len(among) // 200)]]
    sizes = np.abs(vectors[closest])
    is_large = sizes > np.minimum(1.23 * sizes.sum(axis=1, keepdims=True) / dimensions, 126)
    products = (np.where(vectors[closest] > 0, 1, -1) * np.where(is_large, 3, 1)) @ asked
    assert found == closest[np.argsort(-products, kind="stable")[:count]].tolist()


def test_a_search_in_an_older_snapshot_does_not_read_every_vector_again(tmp_path, monkeypatch):
    with aforesaid.open(tmp_path / "v.db") as vault:
        vault.remember("Tulips need cold soil.")
        with vault._core.database.read() as older:
            scope = vault._core.scope(older, None)
            [(model, vector)] = older.rows("SELECT model, vector FROM vectors")
            vault.remember("Roses are pruned in February.")
            assert len(vault.search("flowers")) == 2
            monkeypatch.delattr(nearest._Sketches, "_append")
            assert len(older.finder.by_vector(older, scope, model, vector, 10)) == 1
