"""A program that was written against a release keeps working. Additions are free."""

import subprocess
import sys

from tests.release import surface
from tests.release.fixtures import every_release
from tests.support.machine import wait_until
from tests.support.profile import Profile


@every_release
def test_nothing_is_taken_from_the_public_surface(release, tmp_path):
    lines = (line.partition("\t") for line in (release / "surface.txt").read_text().splitlines())
    released = {name: words.split() for name, _, words in lines}
    assert surface.breaks(released, surface.describe(tmp_path)) == []


def test_a_loss_and_a_new_demand_are_breaks_and_an_addition_is_none():
    released = {"f()": ["!a", "0:a", "a", "b"], "g()": []}
    assert surface.breaks(released, {"f()": ["0:a", "a", "b", "c"], "g()": [], "h()": ["!a"]}) == []
    assert surface.breaks(released, {"f()": ["!a", "!c", "a", "b", "c"]}) == [
        "f() lost 0:a",
        "f() now needs c",
        "g() is gone",
    ]


def test_a_released_process_can_still_start_the_local_server(tmp_path):
    with Profile(tmp_path) as profile:
        (profile.data / "run").mkdir(mode=0o700, parents=True)
        (profile.data / "run/server.log").touch()
        server = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", "aforesaid.local"],
            env=profile.environment | {"AFORESAID_EMBEDDING": "off"},
            stdin=subprocess.DEVNULL,
        )
        wait_until(lambda: server.poll() is not None or (profile.data / "run/address").exists())
        assert server.poll() is None
    assert server.wait(60) == 0
