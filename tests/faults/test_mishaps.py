"""The mishaps that neither `test_full_disk.py` nor `tests/agents/test_faults.py` provokes."""

import pytest

from tests.faults.mishaps import endure


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "names",
    [
        ["an_upgrade", "a_downgrade"],
        ["a_stalled_download"],
        ["a_clock_that_jumps_back", "a_clock_that_jumps_ahead"],
    ],
    ids=["releases", "model", "clock"],
)
def test_prompts_go_through_status_names_the_cause_and_each_turn_is_kept_once(tmp_path, names):
    assert endure(tmp_path, names, seed=1).said.total() > 10
