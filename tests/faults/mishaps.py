"""What can befall a person between two prompts.

Each mishap begins with a sound vault and a server, has the person talk through it, checks that
`status` names the cause, and then ends as it would for them. The tests run some once, and
`benchmarks/hook_faults.py` runs them all in a long random sequence.
"""

import contextlib
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import aforesaid
from aforesaid.agents.link import address, control
from aforesaid.embed.download import fetch
from aforesaid.home import spool
from tests.faults.person import FACT, HOSTS, QUESTION, Person
from tests.support.machine import wait_until
from tests.support.mock_hub import MODEL, running_hub
from tests.support.profile import Profile

VOLUME_MB = 128


def endure(folder, names, *, seed, deadline_s=60):
    """Put one person through the mishaps with these names, in order, and return the person.

    `folder` must be a small volume of its own, if the disk is to be filled.
    """
    with Profile(Path(folder)) as profile, pytest.MonkeyPatch.context() as patch:
        person = Person(profile, seed)
        profile.environment["AFORESAID_HOOK_DEADLINE_S"] = str(deadline_s)
        profile.enter(patch)
        person.say(FACT, session="first")
        person.finds_all_once()
        for name in names:
            for log in profile.data.glob("failures*"):
                log.unlink()  # An earlier cause must not pass for this one's.
            try:
                MISHAPS[name](person)
                person.say()
                person.finds_all_once()
            except AssertionError as error:
                error.add_note(f"In {name}, after {person.said.total()} messages.")
                raise
        assert "40-second" in person.say(QUESTION, session="last", AFORESAID_HOOK_DEADLINE_S="60")
        person.finds_all_once()
    return person


def twenty_hooks_at_once(person):
    person.chance.choice([control.stop, person.kill_server])()
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda number: person.say(session=f"crowd-{number}"), range(20)))
    pid = person.server().pid
    wait_until(lambda: _servers(person) == [pid])
    person.sees(f"Running as process {pid}")


def a_server_killed_again_and_again(person):
    done = threading.Event()

    def talk(host):
        while not done.is_set():
            person.say(host=host)

    with ThreadPoolExecutor(len(HOSTS)) as pool:
        talking = [pool.submit(talk, host) for host in HOSTS]
        try:
            for _ in range(10):
                # One time in five, it dies while it starts.
                wait_until(control.find if person.chance.random() < 0.8 else control.running_pid)
                time.sleep(person.chance.uniform(0, 0.5))
                person.kill_server()
        finally:
            done.set()
    for one in talking:
        one.result()
    person.sees("was out of reach, so another was started")


def a_hung_server(person):
    frozen = person.server()
    with ThreadPoolExecutor(1) as pool:  # It may freeze in the middle of a call.
        talking = pool.submit(person.talk, AFORESAID_HOOK_DEADLINE_S="1.5")
        with contextlib.suppress(TimeoutError):
            talking.result(person.chance.uniform(0, 0.3))
        os.kill(frozen.pid, signal.SIGSTOP)
        talking.result()
    person.talk(AFORESAID_HOOK_DEADLINE_S="1.5")
    person.sees("did not answer in time")
    if person.chance.random() < 0.5:
        with contextlib.suppress(ProcessLookupError):
            os.kill(frozen.pid, signal.SIGCONT)
    else:
        person.sees("was replaced")


def a_stale_socket(person):
    socket = Path(person.server().socket)
    if person.chance.random() < 0.5:
        person.kill_server()
    else:
        socket.unlink()  # As a cleaner of /tmp does.
    person.talk()
    person.sees("was out of reach, so another was started")


def an_upgrade(person):
    with _another_release(person, "0.0.1") as (server, _):
        person.sees("Running an earlier release")
        person.talk()
        server.wait(120)


def a_downgrade(person):
    with _another_release(person, "99.0.0") as (server, package):
        shutil.rmtree(package / "agents/hosts")  # The installer is halfway through.
        person.talk()
        shutil.rmtree(package)
        person.talk()
        server.wait(120)
    assert person.server().release == address.release()


def a_full_disk(person):
    with _no_room(person):
        person.talk()
        person.sees("is full")


def a_full_disk_and_no_server(person):
    person.chance.choice([control.stop, person.kill_server])()
    a_full_disk(person)


def a_disk_that_stays_full(person):
    """Once the ballast is spent, a turn is lost. That must not pass in silence."""
    control.stop()
    os.truncate(address.run_path("reserve"), 16_384)
    with _no_room(person):
        person.profile.submit("The one that finds no room " * 2000, session="lost")
    person.sees("A turn may be lost (No space left on device). `aforesaid import`")


def a_stalled_download(person, then=lambda: None):
    with _fetching_the_model(person) as (hub, _):
        person.talk()
        assert hub.halfway.wait(120)
        person.sees("Keywords only: The embedding model is still")
        then()
        hub.flowing.set()


def a_download_that_is_killed(person):
    a_stalled_download(person, then=person.kill_server)


def a_model_cut_short(person):
    with _fetching_the_model(person) as (hub, cache):
        hub.flowing.set()
        person.server()
        person.profile.wait_for_the_model()
        control.stop()
        [weights] = cache.glob(f"hub/*/snapshots/*/{MODEL.weights}")
        whole = weights.read_bytes()
        weights.write_bytes(whole[: person.chance.randrange(len(whole))])
        hub.halfway.clear()
        hub.flowing.clear()
        person.talk()
        assert hub.halfway.wait(120), "It was not fetched again."
        person.sees("Keywords only: The embedding model is still")
        hub.flowing.set()


def a_torn_spool_file(person):
    with _damaged(person):
        person.talk()
        before = set(person.profile.data.glob("spool/*/*.json"))
        person.profile.submit("The one whose file is torn", session="torn")
        [torn] = set(person.profile.data.glob("spool/*/*.json")) - before
        whole = torn.read_bytes()
        cut = person.chance.randrange(len(whole))
        torn.write_bytes(person.chance.choice([b"", whole[:cut], whole[:cut].ljust(4096, b"\0")]))
        torn.with_suffix(".part").write_bytes(whole[:cut])
        person.talk()
    person.server()
    person.sees(f"{torn.name} was damaged")


def a_damaged_vault(person):
    with _damaged(person):
        person.talk()
        person.sees("`aforesaid restore --replace BACKUP`")
        assert spool.counts()


def a_clock_that_jumps_ahead(person):
    with _jumped(person, +1):
        person.talk()
    person.talk()
    person.sees("ahead of this machine's clock")


def a_clock_that_jumps_back(person):
    with _jumped(person, -1):
        person.talk()
        person.sees("ahead of this machine's clock")
    person.talk()


MISHAPS = {
    mishap.__name__: mishap
    for mishap in (
        twenty_hooks_at_once,
        a_server_killed_again_and_again,
        a_hung_server,
        a_stale_socket,
        an_upgrade,
        a_downgrade,
        a_full_disk,
        a_full_disk_and_no_server,
        a_disk_that_stays_full,
        a_stalled_download,
        a_download_that_is_killed,
        a_model_cut_short,
        a_torn_spool_file,
        a_damaged_vault,
        a_clock_that_jumps_ahead,
        a_clock_that_jumps_back,
    )
}


def _servers(person):
    """The ids of the processes that are, or want to be, the person's server."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_ours = (process / "cwd").readlink() == person.profile.data
            if is_ours and b"aforesaid.local" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


@contextlib.contextmanager
def _another_release(person, version):
    package = person.profile.home / "installed" / "aforesaid"
    in_the_making = shutil.ignore_patterns("*.pyc.*")  # By other tests, and gone in an instant.
    shutil.copytree(Path(aforesaid.__file__).parent, package, ignore=in_the_making)
    (package / "_version.py").write_text(f"__version__ = {version!r}  # Not ours.")
    with person.own_server(PYTHONPATH=str(package.parent), PYTHONDONTWRITEBYTECODE="1") as server:
        assert address.read().release.startswith(version)
        yield server, package
    shutil.rmtree(package.parent)


@contextlib.contextmanager
def _no_room(person):
    ballast = person.profile.home / "ballast"
    assert shutil.disk_usage(ballast.parent).total <= VOLUME_MB << 20, "This is a real disk."
    with open(ballast, "wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(1 << 20))
    try:
        yield
    finally:
        ballast.unlink()


@contextlib.contextmanager
def _fetching_the_model(person):
    """Have the next server fetch the model afresh. At the end it must have embedded everything."""
    environment, cache = person.profile.environment, person.profile.home / "models"
    before = dict(environment)
    control.stop()
    with running_hub(fetch(MODEL)) as hub:
        for name in ("AFORESAID_EMBEDDING", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
            environment.pop(name, None)
        environment.update(HF_HOME=str(cache), HF_ENDPOINT=hub.url, HF_HUB_DOWNLOAD_TIMEOUT="600")
        person.say()
        yield hub, cache
        person.server()
        person.profile.wait_for_the_model()
        control.stop()
    environment.clear()
    environment.update(before)
    shutil.rmtree(cache)


@contextlib.contextmanager
def _damaged(person):
    """Damage the vault just after a backup. At the end, do as `status` says."""
    file, backup = person.profile.data / "vault.db", person.profile.home / "backup.db"
    control.stop()
    person.run("backup", str(backup))
    sound, noise = file.read_bytes(), person.chance.randbytes(4096)
    damages = [noise + sound[4096:], sound[:100] + noise + sound[4196:], sound[: len(sound) // 3]]
    file.write_bytes(person.chance.choice(damages))
    yield
    person.run("restore", "--replace", str(backup), "--yes")
    for part in person.profile.data.glob("vault.db.damaged-*"):
        part.unlink()
    backup.unlink()


@contextlib.contextmanager
def _jumped(person, direction):
    """Have the clock jump under a running server, and come right at the end."""
    person.set_clock(timedelta())
    with person.own_server(jumping=True):
        person.talk()
        person.set_clock(direction * timedelta(hours=person.chance.choice([1, 30, 10_000])))
        yield
        person.set_clock(timedelta())
