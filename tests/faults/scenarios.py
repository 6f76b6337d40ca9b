"""Runs with killed processes. The tests run them briefly, and `benchmarks/faults.py` at length."""

import random
from contextlib import closing

import httpx

import aforesaid
from aforesaid.server.catalogue import Catalogue
from tests.support.machine import free_port, wait_until
from tests.support.postgres import running_postgres
from tests.support.storm import Storm
from tests.support.syncing import state

KEYWORDS = aforesaid.Settings(embedding="off")


def new_key(folder, location):
    with closing(Catalogue(aforesaid.Settings(home=folder / "home"), str(location))) as catalogue:
        return catalogue.create_key(may_share=True)[0]


def kill_writers_and_their_server(folder, *, kills, seed):
    """Eight write to one file, two recall and one syncs. Returns the turns acknowledged."""
    chance, path = random.Random(seed), folder / "vault.db"
    with Storm(folder) as storm:
        file = (path, None)
        served = (storm.serve(path, free_port(), embedding="off"), new_key(folder, path))
        for place in [file] * 6 + [served] * 2:
            storm.write(place, pause_s=0.1)
        storm.read(file)
        storm.read(file)
        storm.sync(file)
        storm.wait_for_progress()
        for number in range(kills):
            if number % 10 == 3:
                storm.readers[-1].check_alive()
                storm.readers[-1].kill()
                storm.readers[-1].start()
            if number % 20 == 5:
                storm.writers[-1].wait_for_progress()
                storm.servers[0].kill()
                storm.servers[0].start()
            else:
                storm.kill_a_writer(chance)
        with aforesaid.open(path, settings=KEYWORDS) as vault:
            acknowledged = storm.verify(vault)
            storm.servers[0].kill()
            aforesaid.sync(vault, folder / "twin.db")
            with aforesaid.open(folder / "twin.db", settings=KEYWORDS) as twin:
                assert state(twin) == state(vault)
            assert vault.admin.reindex() == vault.count() + vault.count(shared=True)
            assert vault.search("request 0 of write3")
    return acknowledged


def kill_a_server_and_postgres(folder, *, rounds):
    """Two servers share a database. Returns how many turns were acknowledged."""
    with running_postgres() as postgres, Storm(folder) as storm:
        url = postgres.url(postgres.new_database())
        addresses = [storm.serve(url, free_port()) for _ in range(2)]
        key = new_key(folder, url)
        places = [(address, key) for address in addresses]
        for _ in range(4):
            storm.write(*places, pause_s=0.3)
        storm.read(*places, pause_s=0.3)
        for number in range(rounds):
            victim, survivor = number % 2, addresses[1 - number % 2]
            for address in addresses:
                wait_until(lambda address=address: _ask(address, key).is_success)
            storm.wait_for_progress()
            storm.servers[victim].kill()
            storm.wait_for_progress()

            postgres.crash()
            refusal = _ask(survivor, key)
            assert refusal.status_code == 503
            assert "out of reach" in refusal.text
            postgres.start()
            storm.wait_for_progress()
            if number + 1 < rounds:
                storm.servers[victim].start()
        with aforesaid.open(url, settings=KEYWORDS) as vault:
            acknowledged = storm.verify(vault)
            wait_until(lambda: (index := vault.admin.status().index).embedded == index.passages)
    return acknowledged


def _ask(address, key):
    try:
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.get(f"{address}/v1/memory/stats", headers=headers, timeout=60, trust_env=False)
    except httpx.TransportError:
        return httpx.Response(599)
