"""The processor time that each web page takes on a large vault.

    python benchmarks/web_pages.py [--messages 100000] [--home FOLDER]

With `--home`, the vault is kept there and filled only once. Search runs on keywords alone.
"""

import argparse
import random
import statistics
import tempfile
import time
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from starlette.testclient import TestClient

import aforesaid
from aforesaid.server.app import create_app
from aforesaid.server.config import Config, Local
from aforesaid.values import moments

SESSION_LENGTH = 40
SOURCES = ("claude-code", "codex", "opencode", "gemini", "chatgpt")
RUNS = 5


def fill(vault, messages):
    """Two years of sessions in 12 projects: requests of 20 words, answers of 100."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdeghilmnoprstu", k=6)) for _ in range(20_000)]
    words[500:502] = "invoice", "queue"
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sessions = messages // SESSION_LENGTH

    def text(length):
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    for number in range(sessions):
        labels = {
            "project": f"project-{number % 12}",
            "said_at": moments.now() - timedelta(days=730 * (1 - number / sessions)),
        }
        talk = [
            {"role": role, "content": text(length)}
            for _ in range(SESSION_LENGTH // 2)
            for role, length in (("user", 20), ("assistant", 100))
        ]
        vault.capture(talk, session=f"s{number}", source=chance.choice(SOURCES), **labels)
        vault.remember(text(12), kind="decision", because=text(12), **labels)
        if number % 10 == 0:
            vault.recall(talk[0]["content"], project=labels["project"], session=f"r{number}")


def measure(vault, settings):
    app = create_app(Config(settings=settings, local=Local(vault=vault, key="key")))
    http = TestClient(app, base_url="http://127.0.0.1")
    http.get(http.post("/ui/links", headers={"Authorization": "Bearer key"}).json()["path"])
    [message] = vault.list(session="s1", limit=1)
    pages = {
        "Timeline": "/",
        "Timeline of one project": "/?project=project-1",
        "Timeline of one source": "/?source=codex",
        "A conversation": "/session?id=s1",
        "Search page": "/search",
        "Search, each keystroke": "/search?q=invoice+queue",
        "A memory": f"/memories/{message.id}",
        "Notes": "/notes",
        "Retired notes": "/notes?show=retired",
        "Prompts": "/told",
        "Status": "/status",
        "Forgetting a project: preview": "/forget?what=project&name=project-1",
    }
    print(f"{vault.count():,} memories; median of {RUNS} requests")
    for name, path in pages.items():
        headers = {"X-Results-Only": "1"} if "q=" in path else {}
        times = []
        for _ in range(RUNS):
            start = time.process_time()
            http.get(f"/ui{path}", headers=headers).raise_for_status()
            times.append(time.process_time() - start)
        print(f"{name:32}{statistics.median(times) * 1000:6.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--home", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = aforesaid.Settings(home=arguments.home or Path(scratch), embedding="off")
        with aforesaid.open(settings=settings) as vault:
            if not vault.count():
                fill(vault, arguments.messages)
            measure(vault, settings)


if __name__ == "__main__":
    main()
