"""The bounds of a key on the routes that OpenAPI does not describe: proxy, MCP, OAuth and pages.

Each function here tries all that one kind of route offers against one user's memories, and returns
all that came out.
"""

import re

import pytest
from starlette.routing import Mount, Route

from aforesaid.home.settings import Settings
from aforesaid.server.config import Upstream
from aforesaid.server.proxy.routes import DIALECTS
from aforesaid.server.web import routes as pages
from aforesaid.tools import MCP_TOOLS
from tests.server.rest.seeded import WORDS, Seeded
from tests.support.connector import Connector, query_of, rpc, submit
from tests.support.provider import Provider
from tests.support.server import running_server

QUESTION = "What is the locker word?"
PROXY = [*DIALECTS, "/v1/{path:path}", "/openai/{path:path}"] + [
    f"{prefix}/{route}"
    for prefix in ("/openai", "/openai/v1", "/openai/deployments/{name}", "/v1/deployments/{name}")
    for route in ("chat/completions", "responses")
]
MCP = ["/mcp", "/mcp/"]
OAUTH = [f"/oauth/{step}" for step in ("register", "authorize", "token", "revoke")]
PAGES = ["/ui", "/ui/links"]
PUBLIC = [
    "/",
    *(
        f"/.well-known/oauth-{subject}{rest}"
        for subject in ("protected-resource", "authorization-server")
        for rest in ("", "/{path:path}")
    ),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Provider() as provider:
        upstreams = dict.fromkeys(("openai", "anthropic"), Upstream(url=provider.url))
        home = tmp_path_factory.mktemp("server")
        settings = Settings(home=home, embedding="off", recall_timeout_s=60)
        with running_server(home, settings=settings, upstreams=upstreams) as running:
            running.provider = provider
            yield running


@pytest.fixture
def seeded(server, monkeypatch):
    monkeypatch.setattr("aforesaid.server.proxy.exchange._STORE_TIMEOUT_S", 60)
    return Seeded(server)


def through_the_proxy(server, key, seeded, whose):
    server.provider.seen.clear()
    body = {"messages": [{"role": "user", "content": QUESTION}], "input": QUESTION}
    with server.http(key) as http:
        answers = [
            http.post(path.replace("{path:path}", "embeddings"), json=body, headers=named)
            for path in PROXY
            for named in ({}, {"X-Memory-User": whose})
        ]
    return [answer.text for answer in answers] + [str(s.content) for s in server.provider.seen]


def through_mcp(server, key, seeded, whose):
    values = {
        "id": seeded.ids[whose][0],
        "query": QUESTION,
        "text": "Changed.",
        "path": "locker.py",
    }
    calls = [
        {"name": name, "arguments": {k: values[k] for k in tool.input_schema()["required"]}}
        for name, tool in MCP_TOOLS.items()
    ]
    with server.http() as http:
        return [
            rpc(http, key, "tools/call", call, path + named).text
            for call in calls
            for path in MCP
            for named in ("", f"?user={whose}")
        ]


def through_oauth(server, key, seeded, whose):
    with server.http() as http:
        app = Connector(http)
        consent = submit(http, app.visit(), key=key or "")
        tokens = app.redeem(query_of(consent)["code"] if consent.is_redirect else "guessed").json()
    return [consent.text, *through_mcp(server, tokens.get("access_token"), seeded, whose)]


def through_the_pages(server, key, seeded, whose):
    id, texts = seeded.ids[whose][0], []
    with server.http(key, follow_redirects=True) as http:
        http.get(http.post("/ui/links").json().get("path", "/ui/enter"))
        form = {"csrf": re.search(r'name="csrf" value="(\w+)"', http.get("/ui/").text)[1]}
        form |= {"key": key or "", "prompt": QUESTION, "text": "Changed.", "shown": "1"}
        form |= {"format": "jsonl", "everybody": "on"}
        query = {"q": QUESTION, "id": "s", "what": "memory", "name": id}
        for route in (*pages._FOR_VISITORS, *pages._FOR_ANYONE):
            method, path = route.split()
            path = path.format(id=seeded.key_id if "/keys/" in path else id, change="retire")
            for named in ({}, {"user": whose}):
                options = {"params": query | named, "data": form if method == "POST" else None}
                texts.append(http.request(method, f"/ui{path}", **options).text)
    return texts


each_way = pytest.mark.parametrize(
    "way", [through_the_proxy, through_mcp, through_oauth, through_the_pages]
)


def shown(texts):
    return {user for user, word in WORDS.items() if any(word in text for text in texts)}


def test_every_route_is_walked_here_or_by_the_openapi_document(server):
    with server.http(server.key()) as http:
        described = http.get("/openapi.json").json()["paths"].keys()
    plain = {route.path for route in server.server.app.routes if isinstance(route, Route | Mount)}
    assert plain - described == {*PROXY, *MCP, *OAUTH, *PAGES, *PUBLIC}


@each_way
def test_a_users_own_key_reaches_their_memories_and_nobody_elses(server, seeded, way):
    before = seeded.held("ann", None)
    assert shown(way(server, server.key(seeded.name, user="bob"), seeded, "bob")) == {"bob"}
    assert seeded.held("ann", None) == before


@each_way
def test_a_bound_key_reaches_no_user_whom_it_names(server, seeded, way):
    before = seeded.held("bob", None)
    assert shown(way(server, server.key(seeded.name, user="ann"), seeded, "bob")) <= {"ann"}
    assert seeded.held("bob", None) == before


@each_way
@pytest.mark.parametrize("fault", ["missing", "unknown", "revoked", "another vault's"])
def test_without_the_vaults_key_nothing_is_given_or_changed(server, seeded, name, way, fault):
    revoked, key = server.catalogue.create_key(vault=seeded.name, rights="admin")
    server.catalogue.revoke(key.id)
    keys = {"missing": None, "unknown": "mk_0", "revoked": revoked}
    before = seeded.held(*WORDS)
    assert shown(way(server, keys.get(fault, server.key(name)), seeded, "bob")) == set()
    assert seeded.held(*WORDS) == before
    assert server.catalogue.key(seeded.key_id).revoked_at is None


@each_way
def test_a_read_only_key_changes_nothing(server, seeded, way):
    before = seeded.held(*WORDS)
    assert shown(way(server, server.key(seeded.name, rights="read"), seeded, "bob"))
    assert seeded.held(*WORDS) == before


@each_way
def test_a_write_only_key_reads_nothing(server, seeded, way):
    assert shown(way(server, server.key(seeded.name, rights="write"), seeded, "bob")) == set()
