import logging
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from aforesaid.api.vault import Vault
from tests.support.browser import sign_in_link
from tests.support.connector import rpc


def test_a_listing_is_paged_to_its_end(server, http, name):
    written = {server.vault(name).remember(f"Note {number}").id for number in range(5)}
    for path, cursor in (("memories", "offset"), ("log?action=created", "before")):
        items, query = [], {}
        while query is not None:
            url = http.build_request("GET", f"/api/v1/{path}").url
            page = http.get(url.copy_merge_params({"limit": 2, **query})).json()
            items += [item.get("id") or item["memory_ids"][0] for item in page["items"]]
            query = {cursor: page[f"next_{cursor}"]} if page[f"next_{cursor}"] else None
        assert sorted(items) == sorted(written)


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "words"),
    [
        ("POST", "/search", b'{"query": "desk", "usr": "u1"}', 400, "Unknown filter 'usr'"),
        ("GET", "/memories?usr=u1", b"", 400, "Unknown filter 'usr'"),
        ("GET", "/memories?user=", b"", 400, "user must be text that is not empty"),
        ("GET", "/memories?user=a&user=b", b"", 400, "user must be text"),
        ("GET", "/memories?user=%ff", b"", 400, "not UTF-8"),
        ("GET", "/memories?limit=ten", b"", 400, "whole number"),
        ("POST", "/forget?user=u1", b'{"everything": true}', 400, "not the query"),
        ("POST", "/forget", b'{"session": null}', 400, "is None"),
        ("POST", "/notes", b"{", 400, "not JSON"),
        ("POST", "/notes", b"\xff\x80", 400, "not JSON"),
        ("POST", "/notes", b"[]", 400, "JSON object"),
        ("POST", "/notes", b"{}", 400, "text is missing"),
        ("POST", "/notes", b'{"text": "a", "metadata": {"n": NaN}}', 400, "metadata"),
        ("PATCH", "/admin/policy", b'{"retention": [{}]}', 400, "lacks a field"),
        ("PATCH", "/memories/abcdefgh", b'{"id": "other"}', 400, "in the path"),
        ("GET", "/memories/abcdefgh", b"", 404, "no such memory"),
        ("GET", "/nothing", b"", 404, "Not Found. GET /openapi.json lists"),
        ("PUT", "/notes", b"", 405, "Method Not Allowed"),
    ],
)
def test_a_mistake_is_named_in_the_one_error_shape(http, method, target, body, status, words):
    response = http.request(method, f"/api/v1{target}", content=body)
    assert response.status_code == status
    assert response.json().keys() == {"error", "code"}
    assert words in response.json()["error"]


def test_similar_names_of_vaults_and_users_stay_apart(server):
    names = ["team-a", "team_a", "team%", "Team-A", "../team-a", "0b7e-4c1d", "チーム"]
    for name in names:
        with server.http(server.key(name)) as http:
            for user in names:
                http.post("/api/v1/notes", json={"text": f"desk of {name} {user}", "user": user})
    for name in names:
        with server.http(server.key(name)) as http:
            for user in names:
                hits = http.post("/api/v1/search", json={"query": "desk", "user": user}).json()
                assert [hit["memory"]["text"] for hit in hits["items"]] == [
                    f"desk of {name} {user}"
                ]
            assert http.post("/api/v1/search", json={"query": "desk"}).json()["items"] == []


def test_the_author_comes_from_the_key(server, name):
    with server.http(server.key(name, author="Ann")) as http:
        http.post("/api/v1/notes", json={"text": "Tabs.", "author": "Bob"})
        http.post("/v1/memory/ingest", json={"messages": [{"role": "user", "content": "One."}]})
        http.post("/v3/memories/add/", json={"messages": [{"role": "user", "content": "Two."}]})
        assert http.get("/api/v1/count", params={"author": "Bob"}).json() == {"count": 0}
        assert http.post("/api/v1/import", content="").status_code == 403
    assert [memory.author for memory in server.vault(name).list()] == ["Ann"] * 3


def test_a_client_neither_names_nor_learns_a_path_on_the_server(server, name, tmp_path):
    home = str(server.server.config.settings.home)
    with server.http(server.key(name, rights="admin")) as http:
        answers = [
            http.get("/api/v1/admin/backup", params={"path": str(tmp_path / "copy.db")}),
            http.put("/api/v1/admin/model", json={"name": str(tmp_path)}),
            http.put("/api/v1/admin/model", json={"name": f"{server.url}/v1#model"}),
            http.post("/api/v1/admin/restore", content=b"Not a database. " * 100),
        ]
        assert [answer.status_code for answer in answers] == [400] * 4
        assert all(home not in a.text for a in (*answers, http.get("/api/v1/admin/status")))
    assert not any(tmp_path.iterdir())


def test_a_fault_of_the_storage_is_logged_and_its_path_reaches_no_caller(server, name, caplog):
    key, path = server.key(name, rights="admin"), server.vault(name).admin.status().location
    with server.http(key, follow_redirects=True) as http:
        http.get(sign_in_link(server, key))
        server.vault(name).close()
        answers = [
            http.get("/api/v1/count"),
            http.post("/v1/memory/search", json={"query": "desk"}),
            http.post("/v3/memories/search/", json={"query": "desk"}),
            rpc(http, key, "tools/call", {"name": "search", "arguments": {"query": "desk"}}),
            http.get("/ui/notes"),
        ]
    assert [answer.status_code for answer in answers] == [507, 507, 507, 200, 507]
    assert all("Its log says why" in a.text and Path(path).name not in a.text for a in answers)
    assert caplog.text.count(path) == len(answers)


def test_a_background_failure_is_reported_without_its_words(server, name):
    key, worker = server.key(name), server.vault(name)._runtime.worker
    worker.stop()
    worker.failure = "The disk that holds /srv/quillfern.db is full."
    with server.http(key, follow_redirects=True) as http:
        http.get(sign_in_link(server, key))
        for path in ("/api/v1/admin/status", "/ui/status"):
            assert "log says why" in (text := http.get(path).text)
            assert "quillfern" not in text


def test_an_admin_key_makes_lists_and_revokes_keys(server, name):
    with server.http(server.key(rights="admin")) as admin:
        assert admin.post("/api/v1/vaults", json={"name": name}).status_code == 201
        made = admin.post("/api/v1/keys", json={"vault": name, "user": "ann"}).json()
        listed = admin.get("/api/v1/keys", params={"vault": name})
        assert [key["id"] for key in listed.json()["items"]] == [made["id"]]
        assert made["key"] not in listed.text
        assert name in [vault["name"] for vault in admin.get("/api/v1/vaults").json()["items"]]
        with server.http(made["key"]) as ann:
            assert ann.post("/api/v1/notes", json={"text": "Hello."}).json()["user"] == "ann"
            admin.delete(f"/api/v1/keys/{made['id']}")
            assert ann.get("/api/v1/count").status_code == 401
    home = server.server.config.settings.home
    assert all(made["key"].encode() not in file.read_bytes() for file in home.glob("server.db*"))


def test_stalled_imports_do_not_keep_other_calls_waiting(server, http):
    with ExitStack() as stack:
        for _ in range(45):  # More than the threads that all other routes share.
            stalled = stack.enter_context(closing(HTTPConnection("127.0.0.1", server.port)))
            stalled.request(
                "POST", "/api/v1/import", headers={**http.headers, "content-length": "9"}
            )
        for _ in range(5):
            assert http.get("/api/v1/count").json() == {"count": 0}


def test_an_unexpected_fault_gives_500_and_logs_none_of_its_words(http, monkeypatch, caplog):
    def fail(*arguments, **keywords):
        raise KeyError("quillfern")

    monkeypatch.setattr(Vault, "count", fail)
    with caplog.at_level(logging.ERROR):
        response = http.get("/api/v1/count")
    assert (response.status_code, response.json()["code"]) == (500, "internal")
    assert "KeyError" in caplog.text
    assert "quillfern" not in caplog.text + response.text


def test_metrics_count_by_route_and_are_not_for_tenants(server, http):
    http.get("/api/v1/memories/abcdefgh")
    rpc(http, None)
    assert http.get("/metrics").status_code == 403
    with server.http(server.key(rights="read")) as scraper:
        text = scraper.get("/metrics").text
    assert (
        'aforesaid_requests_total{method="GET",route="/api/v1/memories/{id}",status="404"}' in text
    )
    assert 'route="/mcp",status="200"' in text
    assert "abcdefgh" not in text
