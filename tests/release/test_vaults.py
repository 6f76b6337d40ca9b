"""Vaults, exports and backups of each release open whole."""

import json
import subprocess
from contextlib import suppress
from datetime import datetime

import pytest

import aforesaid
from aforesaid.server.config import Upstream
from tests.release.fixtures import NOW, as_released, contents, every_release, plain, read, unpack
from tests.support.connector import rpc
from tests.support.machine import wait_until
from tests.support.postgres import find
from tests.support.provider import Provider
from tests.support.server import running_server

pytestmark = [every_release, pytest.mark.parametrize("backend", ["sqlite", "postgres"])]


@pytest.fixture
def expected(release, backend):
    return json.loads(read(release / backend / "expected.json.gz"))


@pytest.fixture
def empty(request, backend, tmp_path):
    """The location of a new vault."""
    if backend == "sqlite":
        return str(tmp_path / "vault.db")
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


@pytest.fixture
def stored(release, backend, empty, tmp_path):
    """The location of the release's vault."""
    if backend == "sqlite":
        unpack(release / "sqlite/home", tmp_path)
    else:
        psql = [
            find("psql", "postgres/bin"),
            "--no-psqlrc",
            "--quiet",
            "--set=ON_ERROR_STOP=1",
            empty,
        ]
        subprocess.run(
            psql,
            input=read(release / "postgres/dump.sql.gz"),
            check=True,
            stdout=subprocess.DEVNULL,
        )
    return empty


def opened(location):
    return aforesaid.open(location, clock=lambda: NOW)


def assert_whole(vault, expected, *parts):
    found = contents(vault)
    assert found["data"]["users"].keys() == expected["data"]["users"].keys()
    for part in parts:
        assert as_released(found[part], expected[part]) == expected[part]
    assert_found(vault)
    vault.admin.work()
    assert_found(vault)
    index = vault.admin.status().index
    assert (vault.admin.verify(), index.embedded) == ([], index.passages)
    # Ids are made as they were, so that nothing is stored twice and nothing erased comes back.
    for call in expected["captures"]:
        again = vault.capture(**call | {"said_at": datetime.fromisoformat(call["said_at"])})
        assert (again.added, again.updated) == (0, 0)
    assert vault.remember("Another text.", identity="release-day").pinned


def assert_found(vault):
    assert "The interval is 40 s: see retry_max." in [
        h.memory.text for h in vault.search("retry_max")
    ]
    assert vault.search("favourite hot drink", user="bo")[0].memory.text == "Bo likes tea."


def test_a_vault_opens_whole(stored, expected):
    with opened(stored) as vault:
        assert_whole(vault, expected, "data", "history")


def test_an_export_is_imported_whole(release, backend, empty, expected):
    with (
        opened(empty) as vault,
        (release / backend / "export.jsonl").open(encoding="utf-8") as file,
    ):
        vault.import_(file)
        assert_whole(vault, expected, "data")


def test_a_backup_is_restored_whole(release, backend, empty, expected, tmp_path):
    (tmp_path / "backup").write_bytes(read(release / backend / "backup.gz"))
    with opened(empty) as vault:
        vault.admin.restore(tmp_path / "backup")
        assert_whole(vault, expected, "data")


def test_a_server_honours_its_keys_grants_links_and_conversations(stored, expected, tmp_path):
    keys, oauth = expected["keys"], expected["oauth"]
    with Provider() as provider:
        upstreams = {"openai": Upstream(url=f"{provider.url}/v1", key="not-a-key")}
        options = {"location": stored, "clock": lambda: NOW, "upstreams": upstreams}
        with running_server(tmp_path, **options) as server, server.http() as http:
            listed = plain(server.catalogue.keys())
            assert as_released(listed, expected["key_list"]) == expected["key_list"]
            assert {name: rights(server, key) for name, key in keys.items()} == {
                "admin": "read write",
                "full": "read write",
                "read": "read",
                "write": "write",
                "bo": "read write",
                "acme": "read write",
                "revoked": "",
            }

            found = rpc(
                http,
                oauth["access_token"],
                "tools/call",
                {"name": "search", "arguments": {"query": "retry interval"}},
            )
            assert "The interval is 40 s" in found.text
            refreshed = http.post("/oauth/token", data=oauth | {"grant_type": "refresh_token"})
            assert rpc(http, refreshed.json()["access_token"]).status_code == 200
            assert "retry interval" in http.get(expected["link"], follow_redirects=True).text

            # The provider's prompt cache holds only if the block goes in again as it was.
            messages = [*expected["conversation"], {"role": "user", "content": "Thanks."}]
            with server.http(keys["acme"]) as acme:
                acme.post("/v1/chat/completions", json={"model": "mock", "messages": messages})
                assert provider.last.blocks[0] == expected["block"]
                held = {"input": "Go on.", "previous_response_id": expected["response_id"]}
                acme.post("/v1/responses", json={"model": "mock", **held})
            vault = server.vault("Acme Ltd")
            wait_until(lambda: vault.count(kind="message") == 8)
            assert [session.messages for session in vault.sessions()] == [4, 4]


def rights(server, key):
    found = []
    for right, use in {"read": lambda v: v.list(), "write": lambda v: v.remember("Hello.")}.items():
        with suppress(aforesaid.AccessDeniedError), aforesaid.open(server.url, key=key) as vault:
            use(vault)
            found.append(right)
    return " ".join(found)
