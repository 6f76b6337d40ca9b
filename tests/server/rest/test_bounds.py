"""Walks the OpenAPI document, and shows for every route that a key stays within its bounds."""

import json
from datetime import timedelta

import pytest

from aforesaid.values import moments
from tests.server.rest.seeded import WORDS, Seeded
from tests.support.connector import Connector
from tests.support.server import running_server

KEYLESS = {"/health", "/ready"}
NEED_A_LANGUAGE_MODEL = {"/api/v1/admin/distill", "/api/v1/admin/reflect"}


class Route:
    def __init__(self, document, path, method):
        self.path, self.method = path, method
        self.described = document["paths"][path][method]
        self.media, content = next(
            iter(self.described.get("requestBody", {}).get("content", {None: {}}).items())
        )
        schema = content.get("schema", {})
        schema = schema.get("anyOf", [schema])[0]
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        self.body = schema

    def __repr__(self):
        return f"{self.method.upper()} {self.path}"

    def call(self, http, seeded, *, whose="bob", naming=True, backup=b""):
        """A valid request for one user's memories, which names that user if asked and able."""
        first, second = seeded.ids[whose]
        values = {
            "id": seeded.key_id if "/keys/" in self.path else first,
            "by": second,
            "messages": [{"role": "user", "content": "What is the locker word?"}],
            "query": "locker word",
            "prompt": "locker word",
            "text": "Changed.",
            "key": "page",
            "path": "locker.py",
            "step": {"edit": "locker.py"},
            "run": "a-run",
            "to": "elsewhere",
            "session": "s",
            "accept": False,
            "source": "garden",
            "into": "yard",
            "type": "user",
            "name": "default" if self.path.endswith("/model") else whose or "nobody",
        }
        named = dict.fromkeys(("user", "user_id", "x-memory-user"), whose) if naming else {}
        places = {"path": {}, "query": {}, "header": {}}
        for parameter in self.described.get("parameters", ()):
            name = parameter["name"]
            if value := values[name] if parameter.get("required") else named.get(name):
                places[parameter["in"]][name] = value
        options = {"params": places["query"], "headers": places["header"]}
        if self.media == "application/json":
            fields = self.body.get("properties", {})
            wanted = {*self.body.get("required", ()), *(fields.keys() & {"text", "id"})}
            options["json"] = {name: values[name] for name in wanted}
            options["json"] |= {name: whose for name in named if name in fields}
        elif self.media == "text/plain":
            line = json.dumps({"content": "Uploaded."})
            options["content"] = seeded.export if "import" in self.path else line
        elif self.media:
            options["content"] = backup
        return http.request(self.method, self.path.format(**places["path"]), **options)


@pytest.fixture(scope="module")
def routes(server):
    with server.http(server.key()) as http:
        document = http.get("/openapi.json").json()
    paths = document["paths"]
    assert {path for path in paths if not next(iter(paths[path].values()))["security"]} == KEYLESS
    found = [Route(document, path, m) for path in paths.keys() - KEYLESS for m in paths[path]]
    # What erases comes last, so that all the reads have something that they could give away.
    return sorted(found, key=lambda r: ("write" in r.described.get("x-needs", ()), repr(r)))


@pytest.fixture
def seeded(server):
    return Seeded(server)


def shows(response, *users):
    return any(WORDS[user].encode() in response.content for user in users)


def test_every_request_of_the_walk_works_with_the_right_key(server, routes):
    assert len(routes) > 70
    seeded = None
    for route in routes:
        if not seeded or "write" in route.described.get("x-needs", ()):
            seeded = Seeded(server)
        if route.path.endswith("/unshare"):
            seeded.vault.share(seeded.ids["bob"][0], user="bob")
        with server.http(server.key(seeded.name, rights="admin")) as http:
            backup = http.get("/api/v1/admin/backup").content if "restore" in route.path else b""
            response = route.call(http, seeded, backup=backup)
        assert response.is_success or route.path in NEED_A_LANGUAGE_MODEL, (route, response.text)


@pytest.mark.parametrize("fault", ["missing", "unknown", "revoked", "a token for /mcp"])
def test_without_a_working_key_no_route_gives_or_changes_anything(server, routes, seeded, fault):
    secret, key = server.catalogue.create_key(vault=seeded.name, rights="admin")
    server.catalogue.revoke(key.id)
    with server.http() as http:
        token = Connector(http).connect(server.key(seeded.name))["access_token"]
    before = seeded.held(*WORDS)
    with server.http(
        {"missing": None, "unknown": "mk_0", "revoked": secret}.get(fault, token)
    ) as http:
        for route in routes:
            response = route.call(http, seeded)
            assert (response.status_code, response.json()["code"]) == (401, "bad_key"), route
            assert secret not in response.text
    assert seeded.held(*WORDS) == before


def test_another_vaults_key_gets_and_changes_nothing(server, routes, seeded, name):
    before = seeded.held(*WORDS)
    with server.http(server.key(name)) as http:
        for route in routes:
            if "import" not in route.path:
                assert not shows(route.call(http, seeded), *WORDS), route
    assert seeded.held(*WORDS) == before
    assert server.catalogue.key(seeded.key_id).revoked_at is None


@pytest.mark.parametrize(
    ("rights", "suffix"), [("read", ""), ("admin", ":read"), ("read", ":write")]
)
def test_a_read_only_key_changes_nothing(server, routes, seeded, rights, suffix):
    before = seeded.held(*WORDS)
    with server.http(server.key(seeded.name, rights=rights) + suffix) as http:
        for route in routes:
            response = route.call(http, seeded)
            if {"write", "admin"} & set(route.described.get("x-needs", ())):
                assert response.status_code == 403, route
    assert seeded.held(*WORDS) == before


def test_a_write_only_key_reads_nothing_and_only_adds(server, routes, seeded):
    before = seeded.vault.list(user="bob")
    with server.http(server.key(seeded.name, rights="write")) as http:
        for route in routes:
            assert not shows(route.call(http, seeded), *WORDS), route
        note = {"text": "New.", "user": "bob", "supersedes": seeded.ids["bob"][0]}
        assert http.post("/api/v1/notes", json=note).status_code == 403
    after = seeded.vault.list(user="bob")
    assert len(after) > len(before)
    assert all(memory in after for memory in before)


@pytest.mark.parametrize(("whose", "naming"), [("bob", True), ("bob", False), (None, False)])
def test_a_bound_key_reaches_no_other_user(server, routes, seeded, whose, naming):
    before, saw_own = seeded.held("bob", None), False
    with server.http(server.key(seeded.name, user="ann")) as http:
        for route in routes:
            response = route.call(http, seeded, whose=whose, naming=naming)
            assert not shows(response, "bob", None), route
            assert '"bob"' not in response.text, route
            saw_own |= shows(response, "ann")
    assert seeded.held("bob", None) == before
    assert saw_own or naming


def test_a_bound_key_does_not_erase_all_by_naming_nothing(server, seeded):
    with server.http(server.key(seeded.name, user="ann")) as http:
        assert http.post("/api/v1/forget", json={}).status_code == 400
        assert seeded.vault.count(user="ann") == 4
        assert http.post("/api/v1/forget", json={"everything": True}).json()["count"] == 4


def test_a_key_works_until_it_expires(tmp_path):
    now = [moments.now()]
    with (
        running_server(tmp_path, embedding="off", clock=lambda: now[0]) as server,
        server.http(server.key(expires_at=now[0] + timedelta(days=1))) as http,
    ):
        assert http.get("/api/v1/count").is_success
        now[0] += timedelta(days=1)
        assert "expired" in http.get("/api/v1/count").json()["error"]
