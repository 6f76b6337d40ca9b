"""Who gets in, for how long, and what their key lets them see and do."""

import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

import aforesaid
from aforesaid.home import failures
from aforesaid.server.web import routes
from aforesaid.values import moments
from tests.support import showcase
from tests.support.browser import sign_in_link
from tests.support.connector import Connector
from tests.support.profile import Profile
from tests.support.server import running_server


def is_signed_in(http):
    return http.get("/ui/", follow_redirects=False).status_code == 200


def every_route(method, id):
    for route in routes._FOR_VISITORS:
        if route.startswith(method):
            path = route.split()[1].format(id=id, change="retire")
            yield f"/ui{path}?what=memory&name={id}"


def test_no_page_answers_without_a_session(server):
    with server.http(server.key()) as http:
        token = re.search(r'name="csrf" value="(\w+)"', http.get("/ui/sign-in").text)[1]
        answers = [http.get(path) for path in every_route("GET", "abcdef")]
        answers += [http.post(path, data={"csrf": token}) for path in every_route("POST", "abcdef")]
    assert {answer.headers["location"].split("?")[0] for answer in answers} == {"/ui/sign-in"}


def test_a_form_needs_the_token_of_its_own_session(visitor, vault):
    note = vault.remember("Keep this")
    http, other = visitor(rights="admin"), visitor()
    foreign = re.search(r'name="csrf" value="(\w+)"', other.get("/ui/").text)[1]
    for path in [*every_route("POST", note.id), "/ui/sign-out", "/ui/sign-in"]:
        for token in ({}, {"csrf": foreign}, {"csrf": "é"}):
            assert http.post(path, data={"shown": "1", **token}).status_code == 403, path
    http.headers["Origin"] = "https://elsewhere.example.test"
    assert http.send_form(f"/ui/memories/{note.id}/retire").status_code == 403
    assert vault.list() == [note]


def test_the_cookie_does_not_open_the_api(visitor):
    http = visitor()
    secret = http.cookies["aforesaid_session"]
    assert http.post("/ui/links").status_code == 401
    assert http.post("/ui/links", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert http.get("/ui/enter", params={"link": secret}).status_code == 403


def test_every_answer_has_a_strict_policy_and_no_page_is_cached(visitor):
    http = visitor()
    for path in ("/ui/", "/ui/sign-in", "/ui/nowhere", "/ui/memories/none", "/ui/static/page.js"):
        headers = http.get(path).headers
        policy = headers["content-security-policy"]
        assert set(re.findall(r" ([^ ;]+)(?=;|$)", policy)) == {"'none'", "'self'"}
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert headers["cache-control"] == ("no-cache" if "static" in path else "no-store")


def test_a_link_works_once_even_for_several_at_the_same_time(server, name):
    link = sign_in_link(server, server.key(name))
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda _: httpx.get(link, trust_env=False, timeout=120), range(6))
    assert sorted(answer.status_code for answer in answers) == [303, *[403] * 5]


def test_links_sessions_and_keys_expire(tmp_path, visitor):
    now = moments.now()
    with running_server(tmp_path, embedding="off", clock=lambda: now) as server:
        link, lasting = sign_in_link(server, server.key()), visitor(server.key(), at=server)
        brief = visitor(server.key(expires_at=now + timedelta(hours=1)), at=server)
        now += timedelta(minutes=2)
        assert "has expired" in lasting.get(link).text
        assert is_signed_in(brief)
        now += timedelta(hours=1)
        assert (is_signed_in(brief), is_signed_in(lasting)) == (False, True)
        now += timedelta(hours=11)
        assert not is_signed_in(lasting)


@pytest.fixture(params=["sqlite", "postgres"])
def location(request):
    if request.param == "sqlite":
        return None
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


def test_a_session_holds_on_every_server_until_sign_out_or_revocation(tmp_path, visitor, location):
    with (
        running_server(tmp_path, embedding="off", location=location) as first,
        running_server(tmp_path, embedding="off", location=location) as second,
    ):
        secret, key = first.catalogue.create_key()
        leaving, staying = visitor(secret, at=first), visitor(secret, at=first)
        leaving.base_url = staying.base_url = second.url
        assert leaving.send_form("/ui/notes", text="Written on the second").status_code == 200
        known = showcase.fill(first.vault(), moments.now(), days=5)
        for path in ("", "search?q=queue", "notes", "told", f"memories/{known.decision.id}"):
            assert "queue" in leaving.get(f"/ui/{path}").raise_for_status().text
        assert "Written on the second" in staying.get("/ui/notes").text

        with first.http(cookies=dict(leaving.cookies)) as copy:
            assert is_signed_in(copy)
            leaving.send_form("/ui/sign-out")
            assert not is_signed_in(copy)
        assert is_signed_in(staying)
        first.catalogue.revoke(key.id)
        assert not is_signed_in(staying)


@pytest.mark.parametrize(("rights", "suffix"), [("read", ""), ("admin", ":read")])
def test_a_read_only_key_changes_nothing(server, name, vault, visitor, rights, suffix):
    note = vault.remember("Keep this", origin="model")
    secret, key = server.catalogue.create_key(vault=name, rights=rights)
    http = visitor(secret + suffix)
    page = http.get(f"/ui/memories/{note.id}?form=edit").text
    assert re.findall(r'<form[^>]* action="([^"]*)"', page) == ["/ui/sign-out"]
    for path in (
        f"/ui/memories/{note.id}/reject",
        f"/ui/forget?what=memory&name={note.id}",
        "/ui/notes",
        f"/ui/keys/{key.id}/revoke",
    ):
        assert http.send_form(path, text="Changed", shown="1").status_code == 403, path
    assert vault.list() == [note]
    assert "Keep this" in http.send_form("/ui/export", format="markdown").text


def test_a_key_that_cannot_read_cannot_sign_in(server, name):
    with server.http(server.key(name, rights="write")) as http:
        assert http.post("/ui/links").json()["error"] == "This key cannot read memories."


def test_a_key_bound_to_a_user_sees_nobody_else(server, name, vault, visitor):
    others = []
    for user in (None, "bobby"):
        labels = {"user": user, "project": "hidden-project", "source": "hidden-source"}
        said = [{"role": "user", "content": "The hidden desk is on floor 9"}]
        others += vault.capture(said, session="s", **labels).memories
        vault.recall("Which floor is the desk on?", user=user)
    vault.remember("My desk is on floor 2", user="ann")
    server.key(name, name="hidden-key")
    failures.record("proxy", "hidden-failure")
    http = visitor(user="ann", author="Ann")

    pages = ["/", "/search?q=desk", "/notes", "/told", "/status", "/session?id=s"]
    seen = "".join(http.get(f"/ui{path}").text for path in pages)
    seen += http.send_form("/ui/told", prompt="Which floor is the desk on?").text
    seen += http.send_form("/ui/export", format="jsonl").text
    assert "floor 2" in seen
    assert not re.search("hidden[- ](desk|project|source|key|failure)|bobby|floor 9", seen)
    for other in others:
        assert http.get(f"/ui/memories/{other.id}").status_code == 404
        assert http.send_form(f"/ui/forget?what=memory&name={other.id}").status_code == 404
    assert http.get("/ui/?user=bobby").status_code == 403
    assert http.send_form("/ui/export", format="jsonl", everybody="on").status_code == 403
    http.send_form("/ui/notes", text="Mine")
    assert (vault.list(user="ann")[0].text, vault.list(user="ann")[0].author) == ("Mine", "Ann")


def test_keys_and_grants_of_others_cannot_be_revoked(server, name, visitor):
    secret, colleague = server.catalogue.create_key(vault=name)
    _, stranger = server.catalogue.create_key(vault="another")
    with server.http() as http:
        Connector(http).connect(secret)
    admin, member = visitor(rights="admin"), visitor()
    grant = re.search(r"/ui/grants/\w+/revoke", admin.get("/ui/status").text)[0]
    assert member.send_form(grant).status_code == 404
    assert member.send_form(f"/ui/keys/{colleague.id}/revoke").status_code == 403
    assert admin.send_form(f"/ui/keys/{stranger.id}/revoke").status_code == 404
    assert visitor(secret).send_form(grant).status_code == 200


@pytest.mark.parametrize("back", ["https://a.example.test/ui/", "//a.example.test", "/ui/\r\nX: 1"])
def test_a_form_leads_back_only_to_our_pages(visitor, vault, back):
    http, note = visitor(), vault.remember("A note")
    http.follow_redirects = False
    answer = http.send_form(f"/ui/memories/{note.id}/pin", back=back)
    assert answer.headers["location"] == f"/ui/memories/{note.id}?done=pin"


def test_behind_a_reverse_proxy_the_cookie_is_secure_and_paths_have_its_prefix(tmp_path):
    public_url = "https://tools.example.test/memory"
    with running_server(tmp_path, embedding="off", public_url=public_url) as server:
        with server.http() as http:
            answer = http.get(sign_in_link(server, server.key()))
        attributes = set(answer.headers["set-cookie"].split("; "))
    assert {"Secure", "HttpOnly", "SameSite=lax", "Path=/memory/ui"} <= attributes
    assert answer.headers["location"] == "/memory/ui/"


def test_the_ui_command_signs_in_to_a_shared_server(server, name, vault, tmp_path):
    vault.remember("Kept on the server")
    with Profile(tmp_path) as profile, server.http(follow_redirects=True) as http:
        key = server.key(name)
        link = profile.run("ui", AFORESAID_VAULT=server.url, AFORESAID_KEY=key).strip()
        http.get(link)
        assert key not in link
        assert "Kept on the server" in http.get("/ui/notes").text


def test_the_ui_command_serves_another_file_until_it_is_interrupted(tmp_path):
    file, profile = tmp_path / "other.db", Profile(tmp_path)
    with aforesaid.open(file, settings=aforesaid.Settings(embedding="off")) as vault:
        vault.remember("Kept in another file")
    command = [sys.executable, "-m", "aforesaid", "ui", "--no-browser", "--vault", file]
    with subprocess.Popen(
        command,
        env=profile.environment,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # Background jobs ignore it.
    ) as process:
        try:
            with httpx.Client(trust_env=False, follow_redirects=True, timeout=120) as http:
                timeline = http.get(process.stdout.readline().strip())
                assert "Kept in another file" in http.get(timeline.url.join("notes")).text
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
