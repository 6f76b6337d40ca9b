import pytest

from tests.faults import scenarios


@pytest.mark.timeout(600)
def test_no_acknowledged_turn_is_lost_or_doubled_when_writers_and_the_server_die(tmp_path):
    assert scenarios.kill_writers_and_their_server(tmp_path, kills=12, seed=1) >= 8


@pytest.mark.timeout(600)
def test_two_servers_lose_nothing_when_one_dies_and_postgres_restarts(tmp_path):
    assert scenarios.kill_a_server_and_postgres(tmp_path, rounds=1) >= 4
