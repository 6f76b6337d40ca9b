"""Lock a release: keep what it stores, and its public surface, under `fixtures/NAME`.

Run it once, from a checkout of the release and with its interpreter, and commit the result:

    python -m tests.release.make NAME

First teach `fill` whatever the release has learnt to store. Never make a release's files again.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from datetime import timedelta, timezone
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

import aforesaid
from aforesaid.cli import cli
from aforesaid.server.config import Upstream
from tests.release import surface
from tests.release.fixtures import FOLDER, HOME, NOW, PYTHON, contents, plain
from tests.support.connector import Connector
from tests.support.mock_writer import MockWriter, note
from tests.support.postgres import find, running_postgres
from tests.support.profile import Profile
from tests.support.provider import Provider
from tests.support.server import running_server

HOSTS = "claude-code codex opencode openclaw deepseek gemini claude-desktop cursor"
SETTINGS = {
    "vault": "https://memory.example.com",
    "key": "not-a-key",
    "model": "multilingual",
    "embedding_key": "not-a-key",
    "embedding": "background",
    "budget_tokens": 700,
    "recall_timeout_s": 2.5,
    "brief": False,
    "excluded_folders": ["/srv/private", "/srv/données"],
    "idle_exit_s": 600,
    "distill": True,
    "distill_days": 3,
    "llm_model": "small",
    "llm_api": "anthropic",
    "llm_url": "https://llm.example.com",
    "llm_key": "not-a-key",
    "llm_daily_calls": 20,
    "llm_reply_tokens": 900,
    "llm_timeout_s": 30,
    "llm_schema": False,
}


def turn(request, answer):
    return [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]


def fill(vault, writer):
    """Store one of everything. Returns the calls to `capture` that must add nothing again."""
    shop = {"project": "shop", "source": "codex", "agent": "coder", "author": "ann"}
    said_at = (NOW - timedelta(days=2)).astimezone(timezone(timedelta(hours=5, minutes=30)))
    calls = [
        {"messages": turn("What is the retry interval?", "The interval is 40 s: see retry_max."),
         "session": "s1", "turn": "t1", "metadata": {"ticket": 7, "tags": ["é", None]}, **shop},
        {"messages": turn("The locker word is quillfern.", "Noted."),
         "session": "s1", "turn": "t2", **shop},
        {"messages": turn("From now on, always answer in German.", "Gern. 好的 🙂"),
         "session": "s2", "project": "old-shop"},
        {"messages": turn("My badge number is 4471.", "I have it."), "session": "s3"},
        {"messages": [{"role": "user", "name": "Bo", "content": "I moved to Vilnius last May."},
                      {"role": "user", "origin": "machine", "content": "Build failed.\n" * 70}],
         "session": "s1", "user": "bo"},
        {"messages": turn("I am leaving.", "Goodbye."), "session": "s1", "user": "gone"},
    ]  # fmt: skip
    stored = [vault.capture(**call, said_at=said_at).memories for call in calls]
    vault.forget([stored[1][0].id, stored[3][0].id])  # One has a turn id, and one only a place.
    vault.forget(user="gone")

    writer.replies.append([note("Retries wait 40 s.", because="CI throttles bursts")])
    [drawn] = vault.admin.distill().notes
    vault.review(drawn.id, accept=True, user=drawn.user)

    decision = vault.remember(
        "Use the queu.", kind="decision", because="Locks contend.", cites=[stored[0][1].id], **shop
    )
    vault.edit(decision.id, text="Use the queue.", metadata={"ticket": 7})
    vault.record_outcome(decision.id, "It was too slow.")
    vault.remember("Write directly.", supersedes=decision.id)
    vault.remember("Releases go out on Tuesdays.", pinned=True, identity="release-day")
    vault.remember("The office is shut.", expires_at=NOW + timedelta(days=30))
    vault.remember("Bo likes tea.", kind="preference", user="bo")
    vault.retire(vault.remember("Tests were flaky.", kind="reflection", origin="model").id)
    vault.reinstate(vault.retire(vault.remember("Pin the compiler.", kind="lesson").id).id)
    vault.documents.put("plan.md", "# Plan", project="shop")
    vault.documents.put("plan.md", "# Plan\r\n\tShip it.\u2028", project="shop")
    vault.documents.move("plan.md", "plans/launch.md", project="shop")

    vault.admin.merge_projects("old-shop", "shop")
    vault.admin.pause()
    vault.admin.resume()
    rule = aforesaid.Retention(days=90, kind="message", project="shop")
    vault.admin.set_policy(cross_project=True, excluded_projects=["secret"], retention=[rule])
    vault.through("hook", "ann").recall("What is the retry interval?", session="s4", turn="t1")
    vault.mark_compacted("s4")
    vault.search("interval")
    return [call | {"said_at": said_at.isoformat()} for call in calls]


def serve(home, location, provider):
    """Make keys, a second vault, an OAuth grant, a web session and a proxied conversation."""
    upstreams = {"openai": Upstream(url=f"{provider.url}/v1", key="not-a-key")}
    options = {"location": location, "clock": lambda: NOW, "upstreams": upstreams}
    with running_server(home, embedding="inline", **options) as server, server.http() as http:
        keys = {rights: server.key(rights=rights) for rights in ("admin", "full", "read", "write")}
        keys["bo"] = server.key(name="app", user="bo", author="app", expires_at=NOW + timedelta(9))
        keys["acme"] = server.key("Acme Ltd")
        keys["revoked"], revoked = server.catalogue.create_key()
        server.catalogue.revoke(revoked.id)

        connector = Connector(http, token_endpoint_auth_method="client_secret_post")
        tokens = connector.connect(keys["full"])
        with server.http(keys["full"]) as owner:
            link = owner.post("/ui/links").json()["path"]

        server.vault("Acme Ltd").remember("The staging database listens on port 6543.")
        messages = [{"role": "user", "content": "Which port does the staging database listen on?"}]
        with server.http(keys["acme"]) as acme:
            reply = acme.post("/v1/chat/completions", json={"model": "mock", "messages": messages})
            block = provider.last.blocks[0]
            held = acme.post("/v1/responses", json={"model": "mock", "input": "Good morning."})
        return {
            "keys": keys,
            "key_list": server.catalogue.keys(),
            "oauth": tokens | {"client_id": connector.id, "client_secret": connector.secret},
            "link": link,
            "conversation": [*messages, reply.json()["choices"][0]["message"]],
            "block": block,
            "response_id": held.json()["id"],
        }


def lock_database(out, home, location, save):
    """Fill a server's database, have it saved, and note what this release reads in it."""
    with MockWriter() as writer, Provider() as provider:
        settings = aforesaid.Settings(home=home, llm_model="mock", llm_url=f"{writer.url}/v1")
        with aforesaid.open(location, settings=settings, clock=lambda: NOW) as vault:
            captures = fill(vault, writer)
            write(out / "export.jsonl", "".join(vault.admin.export()).encode())
            vault.admin.backup(home / "backup")
            write(out / "backup.gz", (home / "backup").read_bytes())
        expected = serve(home, location, provider)
    save()
    with aforesaid.open(location, clock=lambda: NOW) as vault:
        write_json(out / "expected.json.gz", expected | contents(vault) | {"captures": captures})


def lock_sqlite(out, home):
    def save():
        assert not any(file.stat().st_size for file in home.rglob("*-wal"))
        for file in home.rglob("*.db"):
            write(out / "home" / f"{file.relative_to(home)}.gz", file.read_bytes())

    lock_database(out, home, None, save)


def lock_postgres(out, home):
    def save():
        dump = [find("pg_dump", "postgres/bin"), "--no-owner", url]
        write(out / "dump.sql.gz", subprocess.check_output(dump))

    with running_postgres("fsync=off") as postgres:
        url = postgres.url(postgres.new_database())
        lock_database(out, home, url, save)


def lock_settings(out, home):
    for name, value in SETTINGS.items():
        aforesaid.Settings(home=home).save(name, value)
    write(out / "config.toml", (home / "config.toml").read_bytes())
    write_json(out / "expected.json", SETTINGS)


def lock_spool(out, folder):
    """Hooks spool for the default vault, which cannot be opened, and for a server that refuses."""
    with Profile(folder) as user, running_server(folder / "server", embedding="off") as server:
        user.environment |= {"AFORESAID_PROJECT": "shop", "AFORESAID_EMBEDDING": "off"}
        (user.data / "vault.db").mkdir(parents=True)
        user.submit("Why is the café's build slow?")
        user.finish("The compiler cache was off.")
        user.hook("codex", user.event("PostCompact"))
        remote = {"AFORESAID_VAULT": server.url, "AFORESAID_KEY": "not-a-key"}
        user.submit("This one is for a server.", **remote)
    for file in user.data.glob("spool/*/*.json"):
        write(out / "home" / file.relative_to(user.data), file.read_bytes())
    write_json(out / "remote.json", remote)


def lock_hosts(out, folder):
    for host in HOSTS.split():
        for scope in ("user", "project")[: 1 if host == "claude-desktop" else 2]:
            home = folder / host / scope
            (home / "project").mkdir(parents=True)
            where = ["--project", str(home / "project")] if scope == "project" else []
            with (
                mock.patch.dict(os.environ, {"HOME": str(home), "PATH": ""}, clear=True),
                mock.patch.object(sys, "executable", PYTHON),
            ):
                done = CliRunner().invoke(cli, ["connect", host, "--yes", *where])
            assert done.exit_code == 0, done.output
            files = {
                str(file.relative_to(home)): file.read_text().replace(str(home), HOME)
                for file in sorted(filter(Path.is_file, home.rglob("*")))
            }
            write_json(out / f"{host}.{scope}.json", files)


def lock_surface(out, home):
    lines = (f"{name}\t{' '.join(words)}".strip() for name, words in surface.describe(home).items())
    write(out.with_suffix(".txt"), "".join(f"{line}\n" for line in lines).encode())


def write(file, content):
    for private in (tempfile.gettempdir(), sys.prefix, str(Path.home()), str(Path.cwd())):
        assert f"{private}/".encode() not in content, f"{file} names {private}"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(gzip.compress(content, mtime=0) if file.suffix == ".gz" else content)


def write_json(file, value):
    write(file, f"{json.dumps(plain(value), indent=1, ensure_ascii=False)}\n".encode())


def main(name):
    (FOLDER / name).mkdir(parents=True)
    for lock in (lock_surface, lock_settings, lock_hosts, lock_spool, lock_sqlite, lock_postgres):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["AFORESAID_HOME"] = scratch
            lock(FOLDER / name / lock.__name__.removeprefix("lock_"), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
