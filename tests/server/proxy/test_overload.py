"""More prompts than the server has time for."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from aforesaid import Recall, Vault
from aforesaid.server.load import OVERLOADED, Load
from tests.support.machine import wait_until


def test_a_prompt_that_would_wait_too_long_goes_on_says_so_and_is_stored(own_site, monkeypatch):
    monkeypatch.setattr("aforesaid.server.load._PATIENCE", 0)
    monkeypatch.setattr("aforesaid.server.load._BURST", 3)
    monkeypatch.setattr("aforesaid.server.load._LATE", 100)
    entered, release, recall = [], threading.Event(), Vault.recall

    def slow(vault, prompt, **options):
        entered.append(prompt)
        assert prompt == "Quiet" or release.wait(120)
        return recall(vault, prompt, **options)

    monkeypatch.setattr(Vault, "recall", slow)
    with own_site(embedding="off") as site, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(site.chat, f"Early {number}") for number in range(3)]
        wait_until(lambda: len(entered) == 3)

        assert site.chat("Late").headers["x-memory-recall"] == "shed"
        assert site.post("/api/v1/recall", {"prompt": "Late"}).json()["degraded"] == OVERLOADED
        quiet = site.chat("Quiet", key=site.server.key("another"))
        assert quiet.headers["x-memory-recall"] == "none"

        release.set()
        assert {one.result().headers["x-memory-recall"] for one in waiting} <= {"none", "injected"}
        assert site.chat("Later").headers["x-memory-recall"] != "shed"
        assert sum(role == "user" for role, _ in site.said()) == 5
        with site.server.http(site.key) as http:
            metrics = http.get("/metrics").text
    assert 'aforesaid_recalls_total{outcome="shed"} 2.0' in metrics
    assert "aforesaid_recall_seconds_count 5.0" in metrics


def test_a_prompt_that_is_late_already_is_shed_only_while_its_vault_is_busy():
    load, long_ago, shed = Load(timeout_s=3), time.monotonic() - 60, {}

    def work():
        shed.update({name: load.sheds_late(name, long_ago) for name in ("busy", "quiet")})
        return Recall(text="", hits=[], tokens=0, gate="")

    load.recall("busy", work)
    assert shed == {"busy": True, "quiet": False}
    assert not load.sheds_late("busy", long_ago)
