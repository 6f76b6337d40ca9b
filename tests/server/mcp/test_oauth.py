from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from aforesaid.server import grants as granting
from aforesaid.server.catalogue import digest
from aforesaid.values.errors import NotFoundError
from tests.support.connector import CALLBACK, Connector, query_of, register, rpc, submit
from tests.support.server import running_server


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture(scope="module")
def clock():
    return Clock()


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory, clock):
    home, location = tmp_path_factory.mktemp("oauth"), None
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        location = postgres.url(postgres.new_database())
    with running_server(home, embedding="off", clock=clock, location=location) as running:
        yield running


@pytest.fixture(scope="module")
def http(server):
    with server.http() as client:
        yield client


@pytest.fixture
def key(server):
    return server.key()


@pytest.fixture
def app(http):
    return Connector(http)


def refusal(response):
    return response.status_code, response.json()["error"]


def works(http, tokens):
    status = rpc(http, tokens["access_token"]).status_code
    assert status in (200, 401)
    return status == 200


def add(http, tokens, text="Tea is at four."):
    call = {"name": "add_memory", "arguments": {"text": text}}
    return rpc(http, tokens["access_token"], "tools/call", call).json()["result"]


def test_a_request_without_a_token_is_led_to_the_metadata(server, http):
    refused = rpc(http, None)
    path = "/.well-known/oauth-protected-resource"
    assert refused.status_code == 401
    assert f'resource_metadata="{server.url}{path}/mcp"' in refused.headers["www-authenticate"]
    resource = http.get(path).json()
    assert resource == http.get(f"{path}/mcp").json()
    assert (resource["resource"], resource["authorization_servers"]) == (
        f"{server.url}/mcp",
        [server.url],
    )
    metadata = http.get("/.well-known/oauth-authorization-server").json()
    assert (metadata["issuer"], metadata["code_challenge_methods_supported"]) == (
        server.url,
        ["S256"],
    )


def test_consent_returns_the_state_and_issuer_and_never_the_key(server, http, app, key):
    state = 'a&b="c" <é>'
    redirect = submit(http, app.visit(state=state, resource=f"{server.url}/mcp"), key=f" {key}\n")
    assert redirect.headers["location"].startswith(f"{CALLBACK}?")
    assert (query_of(redirect)["state"], query_of(redirect)["iss"]) == (state, server.url)
    assert key not in redirect.headers["location"]


def test_denying_tells_the_client_and_gives_no_code(http, app):
    answer = query_of(submit(http, app.visit(), decision="deny"))
    assert (answer["error"], "code" in answer) == ("access_denied", False)


def test_only_a_working_key_that_reads_can_consent(server, http, app, key):
    revoked, record = server.catalogue.create_key()
    server.catalogue.revoke(record.id)
    token = app.connect(key)["access_token"]
    for wrong in ("", "mk_nonsense", revoked, server.key(rights="write"), token):
        page = submit(http, app.visit(), key=wrong)
        assert (page.status_code, 'role="alert"' in page.text) == (403, True)
        assert not wrong or wrong not in page.text


def test_a_code_works_once_and_a_late_replay_ends_the_grant(http, app, key, clock):
    code = app.code(key)
    tokens = app.redeem(code).json()
    assert refusal(app.redeem(code)) == (400, "invalid_grant")
    assert works(http, tokens)
    clock.advance(minutes=1)
    assert refusal(app.redeem(code)) == (400, "invalid_grant")
    assert not works(http, tokens)


def test_of_simultaneous_redemptions_one_succeeds(app, key):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(app.redeem, [app.code(key)] * 8)
    assert sorted(answer.status_code for answer in answers) == [200] + [400] * 7


def test_a_code_needs_its_verifier_address_and_client_and_soon_expires(http, app, key, clock):
    code = app.code(key)
    assert refusal(app.redeem(code, code_verifier="x" * 43)) == (400, "invalid_grant")
    assert refusal(app.redeem(code, redirect_uri=f"{CALLBACK}2")) == (400, "invalid_request")
    assert refusal(app.redeem(code, client_id=Connector(http).id)) == (400, "invalid_grant")
    clock.advance(minutes=6)
    assert refusal(app.redeem(code)) == (400, "invalid_grant")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"redirect_uri": "https://other.example.test/callback"}, "redirect_uri"),
        ({"redirect_uri": f"{CALLBACK}/more"}, "redirect_uri"),
        ({"redirect_uri": f"{CALLBACK}?next=1"}, "redirect_uri"),
        ({"redirect_uri": "https://assistant.example.test:8443/callback"}, "redirect_uri"),
        ({"redirect_uri": ""}, "redirect_uri"),
        ({"client_id": "nobody\0"}, "does not know the application"),
        ({"code_challenge": ""}, "code_challenge"),
        ({"code_challenge": "short"}, "code_challenge"),
        ({"code_challenge_method": "plain"}, "S256"),
        ({"response_type": "token"}, "response_type"),
        ({"resource": "https://other.example.test/mcp"}, "another server"),
    ],
)
def test_a_faulty_request_is_explained_and_never_redirected(http, app, key, change, cause):
    for page in (app.visit(**change), submit(http, app.visit(), key=key, **change)):
        assert (page.status_code, "location" in page.headers) == (400, False)
        assert cause in page.text


@pytest.mark.parametrize(
    ("registered", "used"),
    [
        ("http://localhost/callback", "http://localhost:5555/callback"),
        ("http://127.0.0.1:1234/callback", "http://127.0.0.1:5555/callback"),
        ("http://[::1]", "http://[::1]:5555"),
        ("https://assistant.example.test", "https://assistant.example.test"),
        ("editor://extension/callback?window=1", "editor://extension/callback?window=1"),
    ],
)
def test_installed_programs_may_use_any_port_or_their_own_scheme(http, key, registered, used):
    app = Connector(http, redirect_uris=[registered])
    code = query_of(submit(http, app.visit(redirect_uri=used), key=key))["code"]
    assert works(http, app.redeem(code, redirect_uri=used).json())


@pytest.mark.parametrize(
    "uris",
    [
        ["http://assistant.example.test/callback"],
        ["http://localhost.example.test/callback"],
        ["https://assistant.example.test@other.example.test/"],
        ["javascript:void(0)"],
        [f"{CALLBACK}#part"],
        [CALLBACK + "x" * 2000],
        [CALLBACK] * 21,
        None,
    ],
)
def test_an_unsafe_redirect_address_cannot_be_registered(http, uris):
    assert refusal(register(http, redirect_uris=uris)) == (400, "invalid_redirect_uri")


def test_a_clients_name_is_shown_as_text_on_a_page_that_cannot_be_framed(http):
    page = Connector(http, client_name="<b>Bold</b>\0\u202e").visit()
    assert "<bdi>&lt;b&gt;Bold&lt;/b&gt;</bdi>" in page.text
    assert "<strong>assistant.example.test</strong>" in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic"])
def test_a_client_that_was_given_a_secret_must_show_it(http, key, method):
    app = Connector(http, token_endpoint_auth_method=method)
    code = app.code(key)
    for wrong in ("", "wrong", digest(app.secret)):
        assert refusal(app.redeem(code, client_secret=wrong)) == (401, "invalid_client")
    basic = {"auth": (app.id, app.secret), "client_id": "", "client_secret": ""}
    assert works(http, app.redeem(code, **basic if method.endswith("basic") else {}).json())


def test_refresh_tokens_rotate_and_a_late_reuse_ends_the_grant(http, app, key, clock):
    first = app.connect(key)
    clock.advance(minutes=61)
    assert 'error="invalid_token"' in rpc(http, first["access_token"]).headers["www-authenticate"]
    second = app.refresh(first).json()
    assert refusal(app.refresh(first)) == (400, "invalid_grant")
    assert works(http, second)
    clock.advance(minutes=1)
    assert refusal(app.refresh(first)) == refusal(app.refresh(second)) == (400, "invalid_grant")
    assert not works(http, second)


def test_a_grant_lasts_while_it_is_used_and_lapses_when_it_is_not(app, key, clock):
    tokens = app.connect(key)
    for _ in range(5):
        clock.advance(days=89)
        tokens = app.refresh(tokens).raise_for_status().json()
    clock.advance(days=91)
    assert refusal(app.refresh(tokens)) == (400, "invalid_grant")


def test_each_secret_serves_only_its_own_purpose(http, app, key):
    tokens = app.connect(key)
    assert rpc(http, tokens["refresh_token"]).status_code == 401
    assert rpc(http, app.code(key)).status_code == 401
    assert refusal(app.refresh({"refresh_token": tokens["access_token"]})) == (400, "invalid_grant")


@pytest.mark.parametrize("which", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_both_but_only_for_their_client(http, app, key, which):
    tokens = app.connect(key)
    Connector(http).post("/oauth/revoke", token=tokens[which])
    assert works(http, tokens)
    assert app.post("/oauth/revoke", token=tokens[which]).status_code == 200
    assert not works(http, tokens)
    assert refusal(app.refresh(tokens)) == (400, "invalid_grant")


def test_a_grant_ends_with_the_key_that_approved_it(server, http, app):
    key, record = server.catalogue.create_key()
    tokens = app.connect(key)
    server.catalogue.revoke(record.id)
    assert not works(http, tokens)
    assert refusal(app.refresh(tokens)) == (400, "invalid_grant")


def test_an_owner_lists_and_revokes_only_their_own_grants(server, http, app, clock):
    key, record = server.catalogue.create_key()
    tokens = app.connect(key, access="read")
    grants = server.server.gate.grants
    [grant] = grants.list([record.id])
    assert (grant.client_name, grant.redirect_host) == ("Assistant", "assistant.example.test")
    assert (grant.read_only, grant.used_at) == (True, clock.now)
    with pytest.raises(NotFoundError):
        grants.revoke(grant.id, ["another key"])
    grants.revoke(grant.id, [record.id])
    assert (grants.list([record.id]), works(http, tokens)) == ([], False)


def test_reading_is_all_if_the_owner_the_key_or_the_client_says_so(server, http, app):
    key = server.key("reading")
    asked = query_of(submit(http, app.visit(scope="memory:read offline_access"), key=key))
    for tokens in (
        app.connect(key, access="read"),
        app.connect(server.key("reading", rights="read")),
        app.redeem(asked["code"]).json(),
        app.refresh(app.connect(key), scope="memory:read").json(),
        app.refresh(app.connect(key, access="read"), scope="memory:read memory:write").json(),
    ):
        assert (tokens["scope"], add(http, tokens)["isError"]) == ("memory:read", True)
    assert server.vault("reading").count() == 0


def test_a_token_reaches_its_keys_vault_and_user_and_no_other(server, http, app):
    add(http, app.connect(server.key("team", user="ann", author="Ann")))
    [note] = server.vault("team").list(user="ann")
    assert (note.author, note.agent, note.origin) == ("Ann", "Assistant", "model")
    owners = app.connect(server.key("team", rights="admin"))["access_token"]
    assert rpc(http, owners, path="/mcp?user=ann").status_code == 403


def test_registrations_that_nobody_approves_do_not_pile_up(http, app, key, clock, monkeypatch):
    monkeypatch.setattr(granting, "MAX_UNAPPROVED_CLIENTS", 2)
    app.connect(key)
    others = []
    for _ in range(3):
        clock.advance(seconds=1)
        others.append(Connector(http))
    assert [one.visit().status_code for one in (app, *others)] == [200, 400, 200, 200]


@pytest.mark.parametrize("path", ["register", "authorize", "token", "revoke"])
def test_nonsense_and_oversized_bodies_are_refused(http, path):
    for kind in ("application/json", "application/x-www-form-urlencoded", "multipart/form-data"):
        for body in (b"", b"\xff\0=%ff%00&client_id=%00", b"[]"):
            answer = http.post(f"/oauth/{path}", content=body, headers={"Content-Type": kind})
            assert answer.status_code in (400, 401)
    assert http.post(f"/oauth/{path}", content=b"x" * 70_000).status_code == 413


def test_every_step_may_meet_another_server_and_no_secret_is_on_disk(tmp_path):
    def step(action):
        with running_server(tmp_path, embedding="off") as fresh, fresh.http() as http:
            return action(fresh, http)

    def on(http):
        app.http = http
        return app

    key = step(lambda server, _: server.key())
    app = step(lambda _, http: Connector(http, token_endpoint_auth_method="client_secret_post"))
    code = step(lambda _, http: on(http).code(key))
    first = step(lambda _, http: on(http).redeem(code).json())
    second = step(lambda _, http: on(http).refresh(first).json())
    assert step(lambda _, http: works(http, second))
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert app.id.encode() in stored
    for secret in (key, app.secret, code, second["access_token"], second["refresh_token"]):
        assert secret.encode() not in stored


@pytest.mark.parametrize("public", ["https://memory.example.test", "https://example.test/memory"])
@pytest.mark.parametrize("keeps_host", [True, False])
def test_behind_a_reverse_proxy_every_address_is_the_public_one(tmp_path, public, keeps_host):
    host = public.split("/")[2]
    with (
        running_server(tmp_path, embedding="off", public_url=f"{public}/") as server,
        server.http() as http,
    ):
        http.headers.update({"Origin": f"https://{host}"} | ({"Host": host} if keeps_host else {}))
        assert f'"{public}/.well-known/' in rpc(http, None).headers["www-authenticate"]
        metadata = http.get("/.well-known/oauth-authorization-server/memory").json()
        assert metadata["token_endpoint"] == f"{public}/oauth/token"
        app = Connector(http)
        answer = query_of(submit(http, app.visit(resource=f"{public}/mcp"), key=server.key()))
        assert answer["iss"] == public
        assert works(http, app.redeem(answer["code"]).json())


def test_over_plain_http_to_another_machine_only_keys_work(tmp_path):
    with (
        running_server(tmp_path, embedding="off", allowed_hosts=("nas",)) as server,
        server.http() as http,
    ):
        http.headers["Host"] = "nas"
        assert "--public-url" in Connector(http).visit().json()["error"]
        assert rpc(http, server.key()).status_code == 200
