# ruff: noqa: E501 - the snapshot holds whole descriptions
import pytest
from inline_snapshot import snapshot
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from aforesaid.api.vault import Vault
from aforesaid.tools import INSTRUCTIONS, READING_INSTRUCTIONS
from tests.support.connector import CALLBACK, query_of, rpc, submit
from tests.support.mcp_client import REVISIONS, connected, use_every_tool
from tests.support.server import running_server

each_revision = pytest.mark.parametrize("revision", REVISIONS)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("mcp")) as running:
        yield running


@pytest.fixture
def url(server):
    return f"{server.url}/mcp"


@pytest.fixture
def name(request):
    """A vault of this test's own."""
    return request.node.name


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@each_revision
def test_the_official_client_signs_in_uses_every_tool_and_refreshes(server, url, name, revision):
    answers, storage = [], Storage()

    async def visit(page):
        with server.http() as http:
            answers.append(query_of(submit(http, http.get(page), key=server.key(name))))

    async def come_back():
        return AuthorizationCodeResult(**answers[-1])

    metadata = OAuthClientMetadata(client_name="Official", redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(url, metadata, storage, visit, come_back)
    with connected(url, revision, auth=auth) as session:
        use_every_tool(session)
        first, auth.context.token_expiry_time = storage.tokens, 1
        session.tools()
    assert len(answers) == 1
    assert storage.tokens.refresh_token != first.refresh_token
    assert server.vault(name).count(state="retired", agent="Official") == 2


@each_revision
def test_a_plain_key_works_too(server, url, name, revision):
    with connected(url, revision, key=server.key(name, may_share=True)) as session:
        assert session.client.instructions == INSTRUCTIONS
        use_every_tool(session, may_share=True)
    assert {entry.surface for entry in server.vault(name).log(action="created")} == {"mcp"}


def test_what_a_model_is_told_of_the_tools(server, url):
    with connected(url, key=server.key()) as session:
        described = {
            tool.name: [
                tool.description,
                list(tool.input_schema["properties"]),
                [hint for hint, value in tool.annotations if value is True],
            ]
            for tool in session.tools()
        }
    assert described == snapshot(
        {
            "search": [
                "Search the user's earlier conversations and saved notes, by meaning and by keyword. Returns the nearest matches, best first, even if none is relevant, so judge each by its text.",
                ["query", "limit"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "fetch": [
                "Read a whole memory with its context: the messages around it, or those that a note cites.",
                ["id", "offset"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "list_memories": [
                "List memories, newest first. Use it to browse by kind or date; use search for a subject.",
                ["kind", "since", "until", "limit", "offset"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "get_profile": [
                "Get the lasting facts about the user, and their standing rules, the most important first. Call it once as a conversation starts, unless a <memory_context> block has given them.",
                ["whole"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "add_memory": [
                "Save a note for later conversations: a preference, a lasting fact, a decision or a lesson. If it replaces something that is already in memory, supersede that instead.",
                ["text", "kind", "because", "all_projects"],
                ["idempotent_hint"],
            ],
            "update_memory": [
                "Correct a memory that is wrong or badly worded. Its earlier wording stays in its history. A person's own words are never rewritten: your note then takes their place, under a new id.",
                ["id", "text", "because"],
                ["destructive_hint", "idempotent_hint"],
            ],
            "supersede_memory": [
                "Save a note in place of a memory that was true but no longer is, such as a reversed decision. The old one leaves search, and stays on record as what held before.",
                ["id", "text", "because"],
                ["destructive_hint", "idempotent_hint"],
            ],
            "record_outcome": [
                "Record what came of a decision or other note. It is recalled with the note from then on.",
                ["id", "text"],
                ["idempotent_hint"],
            ],
            "delete_memory": [
                "Take one memory out of search and recall, when it is wrong or the user asks you to forget it. This retires it but does not erase it. Only the user can bring it back or erase it for good.",
                ["id"],
                ["destructive_hint", "idempotent_hint"],
            ],
            "why": [
                "List the earlier turns that edited a file, newest first, each with its request and reason.",
                ["path", "limit"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "recap": [
                "List what was worked on in a period, oldest first, as for a stand-up or a report.",
                ["since", "until"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "sessions": [
                "List earlier sessions, latest first, each with its title, branch and command to resume it.",
                ["limit"],
                ["read_only_hint", "idempotent_hint"],
            ],
            "share_memory": [
                "Share one memory with everyone who uses this vault, or take it back. Only if the user asks. To share something new, save it with add_memory first.",
                ["id", "undo"],
                ["destructive_hint", "idempotent_hint"],
            ],
        }
    )


@each_revision
def test_a_reading_key_is_offered_no_writes_and_refused_them(server, url, name, revision):
    for key in (server.key(name, rights="read"), server.key(name) + ":read"):
        with connected(url, revision, key=key) as session:
            assert session.client.instructions == READING_INSTRUCTIONS
            assert all(tool.annotations.read_only_hint for tool in session.tools())
            assert "only read" in session.attempt("add_memory", text="Hello.").content[0].text
    assert server.vault(name).count() == 0


def test_the_key_and_the_address_decide_whose_memories_are_seen(server, url, name):
    vault = server.vault(name)
    vault.remember("The owner's desk.")
    vault.remember("The desk in a.", project="a")
    vault.remember("The desk in b.", project="b")
    anns = vault.remember("Ann's desk.", user="ann & co")

    def seen(key, query=""):
        with connected(url + query, key=key) as session:
            return session.texts("desk")

    key, bound = server.key(name), server.key(name, user="ann & co")
    assert seen(key) == ["The desk in a.", "The desk in b.", "The owner's desk."]
    assert seen(key, "?project=a") == ["The desk in a.", "The owner's desk."]
    assert seen(bound) == seen(key, "?user=ann+%26+co") == ["Ann's desk."]
    assert seen(server.key(f"not {name}")) == []
    with connected(url, key=bound) as session:
        link = session.call("fetch", id=anns.id)["url"]
    assert link == f"{server.url}/ui/memories/{anns.id}?user=ann+%26+co"


def test_requests_that_may_not_be_served_are_refused(server):
    key = server.key()
    with server.http() as http:
        assert rpc(http, key, path="/mcp/").status_code == 200
        assert rpc(http, "mk_unknown").status_code == 401
        assert rpc(http, None, path=f"/mcp?key={key}").status_code == 401
        assert rpc(http, server.key(rights="write")).status_code == 403
        assert rpc(http, server.key(user="ann"), path="/mcp?user=bob").status_code == 403
        assert "user must be" in rpc(http, key, path="/mcp?user=").json()["error"]
        unknown = rpc(http, key, "tools/call", {"name": "delete_all_memories"})
        assert unknown.json()["error"]["code"] == -32602
        http.headers["Origin"] = "https://other.example.test"
        assert rpc(http, key).status_code == 403


def test_a_fault_is_reported_without_its_text(server, url, monkeypatch, caplog):
    def broken(self, query, **options):
        raise RuntimeError(query)

    monkeypatch.setattr(Vault, "search", broken)
    with connected(url, key=server.key()) as session:
        result = session.attempt("search", query="quillfern")
    assert result.is_error and "RuntimeError" in caplog.text
    assert "quillfern" not in result.content[0].text + caplog.text


def test_search_finds_what_a_hook_would_recall_cut_around_the_match(server, url, name):
    text = "We went over the release schedule once more. " * 66 + "The rollback flag is --undo-v2."
    vault, question = server.vault(name), "Which flag undoes a deployment?"
    vault.capture([{"role": "user", "content": text}], session="s1")
    vault.remember("Tulips need cold soil.")
    server.settle(name)
    with connected(url, key=server.key(name)) as session:
        reply = session.call("search", query=question)
        best = reply["results"][0]
        assert "--undo-v2" in best["text"] and len(best["text"]) < 1000 and "notice" not in reply
        [recalled] = vault.recall(question).hits
        assert recalled.memory.id == best["id"]
        assert session.call("fetch", id=recalled.memory.short_id)["text"] == text
