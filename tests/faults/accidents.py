"""Accidents that must cost no data. The tests run them small, and `benchmarks/faults.py` large."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from http.client import HTTPConnection
from itertools import cycle

import pytest

import aforesaid
from aforesaid.values import moments
from tests.support.keys import github_token
from tests.support.talk import files_holding, user

KEYWORDS = aforesaid.Settings(embedding="off")
_DIES = """
import os, sys, aforesaid
vault = aforesaid.open(sys.argv[1], settings=aforesaid.Settings(embedding="off"))
for number in range(int(sys.argv[2])):
    vault.remember(f"Late note {number} " * 20)
os._exit(0)
"""


def fill(vault, count, **scope):
    """Store messages of 30 random words."""
    chance = random.Random(1)
    for start in range(0, count, 100):
        said = [
            user("zephyrmarl " + " ".join(f"w{chance.randrange(50_000)}" for _ in range(29)))
            for _ in range(min(100, count - start))
        ]
        vault.capture(said, session=f"s{start}", **scope)


def write_and_die(path, count):
    subprocess.run([sys.executable, "-c", _DIES, path, str(count)], check=True)
    assert os.path.getsize(f"{path}-wal")


def copy_a_backup_over_a_killed_writer(folder, count, *, plain_copy=False):
    path, backup = folder / "vault.db", folder / "backup"
    with aforesaid.open(path, settings=KEYWORDS) as vault:
        fill(vault, count)
        vault.admin.backup(backup)
    if plain_copy:
        shutil.copy(path, backup)
    with aforesaid.open(path, settings=KEYWORDS) as vault:
        fill(vault, count, user="ann")
    write_and_die(path, 5)
    time.sleep(0.05)  # Files' times are coarse.
    shutil.copy2(backup, path)
    with pytest.raises(aforesaid.StorageError, match=r"delete vault\.db-wal"):
        aforesaid.open(path, settings=KEYWORDS)
    assert path.read_bytes() == backup.read_bytes()
    for suffix in ("-wal", "-shm"):
        os.unlink(f"{path}{suffix}")
    with aforesaid.open(path, settings=KEYWORDS) as vault:
        assert (vault.count(), vault.admin.verify()) == (count, [])


def start_with_the_clock_ahead(location, count):
    with aforesaid.open(location, settings=KEYWORDS) as vault:
        vault.admin.set_policy(retention=[aforesaid.Retention(days=90)])
        fill(vault, count)
    for years in (10, 1):
        then = moments.now() + timedelta(days=365 * years)
        with aforesaid.open(location, settings=KEYWORDS, clock=lambda then=then: then) as vault:
            vault.remember(f"Written {years} years ahead", user="ann")
            vault.admin.work()
            assert vault.admin.status().sweep_held
    with aforesaid.open(location, settings=KEYWORDS) as vault:
        assert (vault.count(), vault.admin.status().sweep_held) == (count, False)


def restore_after_a_scrub(location, folder, count):
    with aforesaid.open(location, settings=KEYWORDS) as vault:
        fill(vault, count)
        vault.admin.set_policy(mask_secrets=False)
        note = vault.remember(f"The token is {github_token()}")
        vault.edit(note.id, text=f"The token was {github_token()}")
        vault.admin.backup(backup := folder / "backup")
        vault.admin.scrub()
        vault.admin.restore(backup)
        assert [version.text[-10:] for version in vault.history(note.id)] == ["[REDACTED]"] * 2
        assert files_holding(folder, github_token()) == [str(backup)]


def keep_one_tenant_busy(server, writes):
    """Lock one vault under waiting writes and silent uploads. Returns the seconds another took."""
    busy, calm = (server.key(name, rights="admin") for name in ("busy", "calm"))
    routes = cycle(["/api/v1/messages", "/v1/memory/ingest", "/v3/memories/add/"])
    waiting, headers = [], {"X-Memory-Key": busy, "Content-Type": "application/json"}

    def send(route, body, length):
        waiting.append(connection := HTTPConnection("127.0.0.1", server.port, timeout=120))
        connection.request("POST", route, body, headers | {"Content-Length": length})

    with server.http(calm) as http, ExitStack() as stack:
        stack.callback(lambda: [connection.close() for connection in waiting])
        with server.vault("busy").core.writing(None):
            for number in range(writes):
                body = json.dumps({"messages": [user(f"Number {number}")]})
                send(next(routes), body, str(len(body)))
            for _ in range(12):
                send("/api/v1/import", "{", "1000")
            began = time.monotonic()
            assert http.post("/api/v1/notes", json={"text": "Calm waters"}).is_success
            assert "Calm" in http.post("/api/v1/search", json={"query": "calm"}).text
            with aforesaid.open(server.url, key=calm) as vault:
                assert vault.admin.verify() == []
            took_s = time.monotonic() - began
        assert all(connection.getresponse().status < 300 for connection in waiting[:writes])
    assert server.vault("busy").count() == writes
    return took_s


def forget_much_beside_a_writer(folder, count):
    """Returns the seconds that the erasure took, and the longest that another's write did."""
    path, waits = folder / "vault.db", [0.0]
    with (
        aforesaid.open(path, settings=KEYWORDS) as vault,
        aforesaid.open(path, settings=KEYWORDS) as other,
        ThreadPoolExecutor(1) as pool,
    ):
        fill(vault, count, user="ann")
        began = time.monotonic()
        erasure = pool.submit(vault.forget, user="ann")
        while not erasure.done():
            asked = time.monotonic()
            other.remember(f"Note {len(waits)}", user="bob")
            waits.append(time.monotonic() - asked)
            time.sleep(0.1)
        assert erasure.result().count == count
        assert files_holding(folder, "zephyrmarl") == []
    return time.monotonic() - began, max(waits)
