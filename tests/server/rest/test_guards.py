import json
from contextlib import closing
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st

import aforesaid
from aforesaid.api.remote.codes import RateLimitError
from aforesaid.home.settings import Settings
from aforesaid.server.config import Limits, Local
from aforesaid.server.guards import _Body
from aforesaid.server.rates import RateLimit
from tests.support.server import running_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(
        tmp_path_factory.mktemp("guarded"),
        embedding="off",
        public_url="https://memory.example.test",
        allowed_origins=("https://app.example.test:443/",),
        limits=Limits(body_bytes=10_000),
    ) as running:
        yield running


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("LOCALHOST:9", 200),
        ("[::1]:80", 200),
        ("memory.example.test", 200),
        ("other.example.test", 421),
        ("localhost.example.test", 421),
        ("other.example.test@localhost", 421),
        ("[", 421),
        ("", 421),
    ],
)
def test_only_known_host_names_are_answered(http, host, status):
    assert http.get("/api/v1/count", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["https://other.example.test", "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused_even_with_a_key(server, http, name, origin):
    response = http.post("/api/v1/notes", json={"text": "Hello."}, headers={"Origin": origin})
    assert response.status_code == 403
    assert server.vault(name).count() == 0


def test_the_servers_own_origins_and_listed_ones_pass(server, http):
    for origin in (server.url, "https://memory.example.test", "https://app.example.test"):
        response = http.get("/api/v1/count", headers={"Origin": origin})
        assert response.is_success
    assert response.headers["access-control-allow-origin"] == origin


def test_a_declared_size_is_refused_before_the_body_is_sent(server):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("POST", "/api/v1/notes", headers={"Content-Length": str(10**12)})
        assert json.load(connection.getresponse())["code"] == "too_large"


@pytest.mark.parametrize("path", ["/api/v1/notes", "/v1/memory/ingest", "/v1/memory/upload"])
def test_a_chunked_or_deep_body_is_refused(server, http, name, path):
    for body in (iter([b'{"text": "', b"x" * 20_000, b'"}']), b"[" * 5000):
        response = http.post(path, content=body, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert server.vault(name).count() == 0


def test_brackets_within_text_are_not_nesting(http):
    text = '\\"[{' * 500
    assert http.post("/api/v1/notes", json={"text": text}).json()["text"] == text


def depth_of(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


_texts = st.text('\\"[]{}a')
_values = st.recursive(_texts, lambda v: st.lists(v) | st.dictionaries(_texts, v), max_leaves=12)


@given(_values, st.integers(1, 9), st.integers(1, 4))
def test_nesting_is_measured_exactly_however_the_body_is_cut(value, size, limit):
    text, body = json.dumps([value]).encode(), _Body(10**6, limit)
    refused = any(body.check(text[at : at + size]) for at in range(0, len(text), size))
    assert refused == (depth_of([value]) > limit)


def test_a_key_past_its_rate_is_refused_while_others_go_on(tmp_path):
    limits = Limits(key_requests_per_minute=2)
    with (
        running_server(tmp_path, embedding="off", limits=limits) as server,
        server.http(server.key()) as busy,
        server.http(server.key()) as calm,
    ):
        answers = [busy.get("/api/v1/count") for _ in range(6)]
        assert answers[1].is_success
        assert any(a.status_code == 429 and "retry-after" in a.headers for a in answers)
        assert calm.get("/api/v1/count").is_success


def test_an_address_past_its_rate_is_refused_without_a_key(tmp_path):
    limits = Limits(address_requests_per_minute=2)
    with running_server(tmp_path, embedding="off", limits=limits) as server, server.http() as http:
        assert {http.get("/api/v1/count").status_code for _ in range(6)} == {401, 429}


def test_a_rate_refills_evenly_and_no_further_than_a_minutes_worth():
    now = [0.0]
    rate = RateLimit(2, "key", lambda: now[0])
    for wait, allowed in ((0, 2), (30, 1), (3600, 2)):
        now[0] += wait
        for _ in range(allowed):
            rate.spend("a")
        with pytest.raises(RateLimitError):
            rate.spend("a")


def test_a_local_server_takes_the_owners_key_alone_and_writes_no_catalogue(tmp_path):
    settings = Settings(home=tmp_path, embedding="off")
    with aforesaid.open(settings=settings) as vault:
        with (
            running_server(tmp_path, local=Local(vault=vault, key="owner-token")) as server,
            server.http("owner-token") as owner,
            server.http("mk_other") as other,
        ):
            assert owner.post("/api/v1/notes", json={"text": "Mine."}).is_success
            assert other.get("/api/v1/count").status_code == 401
            assert owner.get("/api/v1/keys").status_code == 404
            assert owner.get("/api/v1/admin/status").json()["location"].startswith(str(tmp_path))
        assert vault.count() == 1
    assert not (tmp_path / "server.db").exists()
