"""The scan of sign bits, against the plain arithmetic that it stands for."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aforesaid.store.sqlite import nearest


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    stored=st.sampled_from([1, 7, 900, 70_000]),
    dimensions=st.sampled_from([5, 64, 100]),
    count=st.integers(1, 300),
    is_narrow=st.booleans(),
)
def test_a_scan_finds_the_closest_signs_and_orders_them_by_the_whole_vector(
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
    products = (vectors[closest] > 0) @ asked.astype(int)
    assert found == closest[np.argsort(-products, kind="stable")[:count]].tolist()
