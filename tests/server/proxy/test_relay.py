"""What passes through the proxy untouched, and what never does."""

import gzip
import json
import socket
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from openai import AzureOpenAI

from aforesaid.server.config import Upstream
from aforesaid.server.proxy.routes import DIALECTS, OWN_PREFIXES
from tests.support.machine import wait_until
from tests.support.provider import Raw, Say

FACT = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"
HELLO = {"messages": [{"role": "user", "content": "hello"}], "input": "hello"}
each_route = pytest.mark.parametrize("route", DIALECTS)


@each_route
@pytest.mark.parametrize(
    "content",
    [
        b'{ "messages" : [{"role":"user","content":"h\\u00e9llo"}], "t": 1.00, "new": {"a": []} }',
        b'{"messages": [null, 3, {"role": [], "content": {}}], "input": {"type": []}}',
        b'{"messages": "hello", "input": 3}',
        b'{"messages": [',
        b"[]",
        gzip.compress(b"{}", mtime=0),
    ],
)
def test_a_body_with_nothing_to_add_goes_on_byte_for_byte(site, provider, route, content):
    provider.script.append(Raw(422, b"The provider's verdict."))
    response = site.post(route, content=content)
    assert provider.last.content == content
    assert (response.status_code, response.text) == (422, "The provider's verdict.")


def test_images_unknown_fields_and_odd_text_survive_beside_a_block(site, provider):
    site.remember(FACT)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 20_000_000}}
    message = {
        "role": "user",
        "name": "Ann",
        "content": [{"type": "text", "text": QUESTION}, image],
    }
    body = {"messages": [message], "seed": 2**70, "top_p": 0.1, "new": ["half \ud83c", "ไทย\0"]}
    response = site.post("/v1/chat/completions", content=json.dumps(body))
    sent = provider.last.body
    assert FACT in sent["messages"][0]["content"].pop()["text"]
    assert sent == body
    assert (response.headers["x-memory-recall"], response.headers["x-memory-count"]) == (
        "injected",
        "1",
    )


@each_route
def test_a_stream_comes_back_byte_for_byte_with_events_that_we_do_not_know(site, provider, route):
    sent = []

    def with_novelties(chunks):
        sent.extend([chunks[0], b': ping\n\nevent: novel\ndata: {"type":"novel"}\n\n', *chunks[1:]])
        return sent

    provider.script.append(Say("Grüße.", edit=with_novelties))
    assert site.post(route, HELLO | {"stream": True}).content == b"".join(sent)
    assert site.said() == [("user", "hello"), ("assistant", "Grüße.")]


def test_status_error_body_and_rate_limit_headers_come_back(site, provider):
    headers = {"retry-after": "7", "x-ratelimit-remaining-tokens": "0", "request-id": "req_1"}
    provider.script.append(Raw(429, b'{"error": {"message": "Slow down."}}', headers))
    response = site.chat("hello")
    assert (response.status_code, response.content) == (
        429,
        b'{"error": {"message": "Slow down."}}',
    )
    assert headers.items() <= dict(response.headers).items()


def test_a_refusal_that_is_not_about_thinking_comes_back_whole(site, provider):
    provider.script.append(Raw(400, b'{"error": {"message": "No such model."}}'))
    assert site.chat("hello").json() == {"error": {"message": "No such model."}}


def test_a_compressed_reply_is_read_and_passed_on_plain(site, provider):
    reply = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
    packed = gzip.compress(json.dumps(reply).encode())
    provider.script.append(Raw(200, packed, {"content-encoding": "gzip"}))
    assert site.chat("hello").json() == reply
    assert site.said()[-1] == ("assistant", "Hi.")


def test_a_redirect_is_returned_and_a_cookie_reaches_nobody(site, provider):
    provider.script.append(Raw(307, b"x", {"location": f"{provider.url}/v2", "set-cookie": "a=b"}))
    response = site.chat("hello", headers={"cookie": "our_page=secret"})
    site.chat("hello")
    assert (response.status_code, len(provider.seen)) == (307, 2)
    assert "set-cookie" not in response.headers
    assert not any("cookie" in seen.headers for seen in provider.seen)


@each_route
def test_chunks_are_forwarded_before_the_reply_has_ended(site, provider, route):
    provider.script.append(Say("Slowly does it.", hold=(hold := threading.Event())))
    with (
        site.server.http(site.key) as http,
        http.stream("POST", route, json=HELLO | {"stream": True}) as response,
    ):
        lines = response.iter_lines()
        assert any("Slowly" in line for line in lines)
        assert site.said() == []
        hold.set()
        list(lines)
    assert site.said()[-1] == ("assistant", "Slowly does it.")


@each_route
@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_cancels_the_upstream_call(site, provider, route, stream):
    provider.script.append(Say("Never finished.", hold=threading.Event()))
    with (
        site.server.http(site.key) as http,
        http.stream("POST", route, json=HELLO | {"stream": stream}),
    ):
        pass
    assert provider.last.hung_up.wait(120)
    site.drain(1)
    assert site.said() == []


def test_a_client_that_leaves_before_any_response_cancels_it_too(own_site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        upstream = Upstream(url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        with own_site(upstreams={"openai": upstream}) as site:
            with socket.create_connection(("127.0.0.1", site.server.port)) as client:
                head = f"GET /v1/models HTTP/1.1\r\nHost: localhost\r\nX-Memory-Key: {site.key}"
                client.sendall(f"{head}\r\n\r\n".encode())
                call, _ = silent.accept()
            with call, call.makefile("rb") as received:
                assert received.read()[:14] in (b"GET /v1/models", b"")


def test_more_streams_than_there_are_threads_stay_open_at_once(site, provider):
    hold, count = threading.Event(), 48
    provider.script += [Say(f"Answer {number}.", hold=hold) for number in range(count)]
    bodies = [{"input": f"Question {number}?", "stream": True} for number in range(count)]
    with site.server.http(site.key) as http, ThreadPoolExecutor(count) as pool:
        responses = pool.map(lambda body: http.post("/v1/responses", json=body), bodies)
        wait_until(lambda: len(provider.seen) == count)
        hold.set()
        assert {response.status_code for response in responses} == {200}
    assert site.vault.count() == 2 * count


@pytest.mark.parametrize(
    ("route", "headers", "expected"),
    [
        (
            "/v1/responses",
            {"authorization": "Bearer OURS"},
            {"authorization": "Bearer server-openai-key"},
        ),
        ("/v1/messages", {"authorization": "Bearer OURS"}, {"x-api-key": "server-anthropic-key"}),
        ("/v1/messages", {"x-api-key": "OURS:read"}, {"x-api-key": "server-anthropic-key"}),
        (
            "/v1/responses",
            {"x-memory-key": "OURS", "authorization": "Bearer own"},
            {"authorization": "Bearer own"},
        ),
        ("/v1/messages", {"x-memory-key": "OURS", "x-api-key": "own"}, {"x-api-key": "own"}),
        (
            "/v1/messages",
            {"x-api-key": "OURS", "authorization": "Bearer own"},
            {"authorization": "Bearer own"},
        ),
        (
            "/v1/messages",
            {"authorization": "Bearer OURS", "x-api-key": "own"},
            {"x-api-key": "own"},
        ),
        (
            "/v1/responses",
            {"authorization": "Bearer OURS", "x-provider-key": "own"},
            {"authorization": "Bearer own"},
        ),
        ("/v1/messages", {"x-api-key": "OURS", "x-provider-key": "own"}, {"x-api-key": "own"}),
        (
            "/v1/messages",
            {"x-memory-key": "OURS", "x-api-key": "mk_other", "x-note": "OURS"},
            {"x-api-key": "server-anthropic-key"},
        ),
    ],
)
def test_the_providers_key_goes_upstream_and_ours_never_does(
    site, provider, route, headers, expected
):
    headers = {name: value.replace("OURS", site.key) for name, value in headers.items()}
    with site.server.http() as http:
        assert http.post(route, json=HELLO, headers=headers, params={"key": site.key}).is_success
    sent = provider.last.headers
    assert {name: sent[name] for name in ("authorization", "x-api-key") if name in sent} == expected
    assert "mk_" not in f"{sent} {provider.last.target}"


@pytest.mark.parametrize("route", [*DIALECTS, "/v1/embeddings"])
def test_nothing_goes_upstream_without_a_good_key(site, provider, route):
    revoked, key = site.server.catalogue.create_key(vault=site.name)
    site.server.catalogue.revoke(key.id)
    for secret in (None, "sk-a-provider-key", revoked):
        with site.server.http(secret) as http:
            assert http.post(route, json=HELLO).status_code == 401
    assert provider.seen == []


def test_the_providers_own_headers_and_query_go_on(site, provider):
    headers = {"anthropic-version": "2023-06-01", "anthropic-beta": "a,b", "openai-project": "p"}
    site.post(
        "/v1/messages?beta=true&mode=read&x=%2F+", HELLO, headers=headers | {"x-memory-user": "ann"}
    )
    assert provider.last.target == "/v1/messages?beta=true&x=%2F+"
    assert headers.items() <= provider.last.headers.items()
    assert "x-memory-user" not in provider.last.headers
    assert provider.last.headers["user-agent"].startswith("python-httpx")
    assert provider.last.headers["host"] == provider.url.removeprefix("http://")


@pytest.mark.parametrize(
    ("method", "target", "key_header"),
    [
        ("GET", "/v1/models?limit=2", "authorization"),
        ("GET", "/v1/models/meta%2Fllama", "authorization"),
        ("DELETE", "/v1/responses/resp_1", "authorization"),
        ("POST", "/v1/responses/compact", "authorization"),
        ("POST", "/v1/messages/count_tokens", "x-api-key"),
    ],
)
def test_other_routes_pass_through_without_memory(site, provider, method, target, key_header):
    site.remember(FACT)
    content = json.dumps({"messages": [{"role": "user", "content": QUESTION}]}).encode()
    with site.server.http(site.key) as http:
        assert http.request(method, target, content=content).json() == {
            "object": "list",
            "data": [],
        }
    assert (provider.last.method, provider.last.target, provider.last.content) == (
        method,
        target,
        content,
    )
    assert key_header in provider.last.headers


@pytest.mark.parametrize("target", ["/v1/files", "/v1/chat/completions", "/v1/messages/batches"])
def test_the_servers_provider_key_does_not_list_what_other_vaults_stored(site, provider, target):
    with site.server.http(site.key) as http:
        assert http.get(target).status_code == 403
        provider.script.append(Raw(200, b"{}"))
        assert http.get(target, headers={"x-provider-key": "own"}).status_code == 200
    assert len(provider.seen) == 1


@pytest.mark.parametrize("target", ["/v1/models/%2e%2e/files", "/v1/models/..%2f..%2fx", "/v1//x"])
def test_a_path_cannot_climb_out_of_the_base_url(site, provider, target):
    with site.server.http(site.key) as http:
        assert http.get(target).status_code == 400
    assert provider.seen == []


def test_a_slip_in_one_of_our_own_routes_does_not_reach_the_provider(site, provider):
    assert site.post("/v1/memory/ingets", HELLO, headers={"x-provider-key": "own"}).status_code in (
        404,
        405,
    )
    assert provider.seen == []
    paths = site.server.server.app.openapi()["paths"]
    assert {path.split("/")[2] for path in paths if path.startswith("/v1/")} <= set(OWN_PREFIXES)


@pytest.mark.parametrize(
    ("name", "base", "route", "expected"),
    [
        ("openai", "", "/v1/responses", "/v1/responses"),
        ("openai", "/api/v1/", "/v1/responses", "/api/v1/responses"),
        (
            "openai",
            "/openai?api-version=1",
            "/v1/responses?a=b",
            "/openai/responses?api-version=1&a=b",
        ),
        ("anthropic", "/v1", "/v1/messages", "/v1/messages"),
        ("anthropic", "/api", "/v1/messages", "/api/v1/messages"),
    ],
)
def test_a_base_url_is_taken_as_people_write_it(own_site, provider, name, base, route, expected):
    with own_site(upstreams={name: Upstream(url=provider.url + base)}, embedding="off") as site:
        site.post(route, HELLO)
    assert provider.last.target == expected
    assert not {"authorization", "x-api-key"} & provider.last.headers.keys()


def test_a_provider_is_reached_through_the_machines_outbound_proxy(own_site, provider, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address = provider.url.replace("http://127.0.0.1", "localhost")
    upstream = Upstream(url=f"http://ann:secret@{address}/v1", key="unused")
    with own_site(upstreams={"openai": upstream}, embedding="off") as site:
        assert site.chat("hello").is_success
    assert provider.last.target == f"http://{address}/v1/chat/completions"
    assert provider.last.headers["authorization"] == f"Basic {b64encode(b'ann:secret').decode()}"


def test_a_provider_that_is_not_configured_or_not_there_is_named_as_the_cause(own_site):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        upstream = Upstream(url=f"http://127.0.0.1:{unlistening.getsockname()[1]}")
        with own_site(upstreams={"openai": upstream}, embedding="off") as site:
            missing, down = site.post("/v1/messages", HELLO), site.chat("hello")
    assert "--anthropic-upstream" in missing.json()["error"]
    assert down.status_code == httpx.codes.BAD_GATEWAY
    assert down.json()["error"] == "The model provider cannot be reached (ClientConnectorError)."


@pytest.mark.parametrize("route", ["batch", "exports", "feedback", "summary"])
def test_what_mem0s_client_asks_and_we_do_not_serve_reaches_no_provider(site, provider, route):
    own = {"X-Provider-Key": "sk-own"}
    assert site.post(f"/v1/{route}/", {"text": FACT}, headers=own).status_code == 404
    assert not provider.seen


def test_a_websocket_is_declined_so_that_codex_falls_back_at_once(site, provider):
    with site.server.http(site.key) as http:
        # Without `Connection: upgrade`, which the tests' own uvicorn would act on.
        assert http.get("/v1/responses", headers={"Upgrade": "websocket"}).status_code == 426
    assert not provider.seen


@pytest.mark.parametrize(
    ("base", "target", "header"),
    [
        ("/v1", "/v1/chat/completions", "authorization"),
        ("/openai", "/openai/deployments/mock/chat/completions?api-version=2024-10-21", "api-key"),
    ],
)
def test_azures_client_gets_memory_from_either_kind_of_provider(
    own_site, provider, base, target, header
):
    upstreams = {"openai": Upstream(url=provider.url + base, key="theirs")}
    with own_site(embedding="off", upstreams=upstreams) as site:
        for address in ({"azure_endpoint": site.url}, {"base_url": f"{site.url}/v1"}):
            with AzureOpenAI(api_key=site.key, api_version="2024-10-21", **address) as client:
                client.chat.completions.create(model="mock", messages=HELLO["messages"])
                assert provider.last.target == target
                assert provider.last.headers[header].endswith("theirs")
                assert site.key not in str(provider.last.headers)
                client.models.list()
        assert site.said().count(("user", "hello")) == 2
