"""Seeded damage to what we parse. The tests of each parser go further into what it must keep."""

import pytest

from tests.faults import parsers


@pytest.mark.parametrize("name", parsers.PARSERS)
def test_no_damage_crashes_a_parser(name):
    assert parsers.fuzz(name, cases=150, seed=0)
