"""What only a remote vault can do wrong. The contract suite covers all that it shares."""

import threading
from contextlib import contextmanager
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import aforesaid
from aforesaid.api.admin import Admin
from aforesaid.api.documents import Documents
from aforesaid.api.remote import arguments
from aforesaid.api.remote.client import RemoteVault
from aforesaid.api.remote.operations import OPERATIONS
from aforesaid.api.vault import Vault
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Entry, Spool
from tests.support.server import running_server


@pytest.fixture
def vault(server, name):
    with aforesaid.open(server.url, key=server.key(name, rights="admin")) as opened:
        yield opened


def test_every_method_of_a_vault_has_a_route():
    methods = {
        prefix + name
        for prefix, owner in (("", Vault), ("documents.", Documents), ("admin.", Admin))
        for name in vars(owner)
        if not name.startswith("_")
    }
    local = {"close", "through", "documents", "admin"}
    assert methods - local == {operation.name for operation in OPERATIONS}


def test_a_remote_vault_gives_the_same_values_as_the_one_behind_it(server, vault, name):
    said_at = datetime.fromisoformat("2026-01-10T00:30:00.000001+09:00")
    note = vault.remember("Line one\u2028two", said_at=said_at, metadata={"n": [1, 1.0, 10**30]})
    vault.capture([{"role": "user", "content": "Line three", "tool_calls": None}], session="s/1")
    vault.recall("Which line?", session="other")
    for read in ("list", "sessions", "activity", "projects", "injections"):
        assert getattr(vault, read)() == getattr(server.vault(name), read)()
    assert list(vault.export()) == list(server.vault(name).export())
    assert vault.get(note.id).said_at.isoformat() == said_at.isoformat()


@pytest.mark.parametrize("id", ["..", "a/b", "a?user=bob", "%2e%2e", "é" * 8])
def test_an_odd_id_is_merely_not_found(vault, id):
    assert vault.get(id) is None
    with pytest.raises(aforesaid.NotFoundError):
        vault.retire(id)


def test_a_date_is_made_an_instant_before_it_is_sent():
    (listing,) = (operation for operation in OPERATIONS if operation.name == "list")
    sent = arguments.conform(listing, {"until": date(2026, 1, 10)})
    assert sent == {"until": datetime(2026, 1, 11).astimezone()}


def test_the_log_names_the_key_whatever_the_client_claims(server, vault):
    vault.through("cli", "Zoë").remember("Hello.")
    (entry,) = vault.log(action="created")
    assert entry.surface == "cli"
    assert entry.actor.startswith("Zoë (key ")


def test_a_backup_comes_to_the_callers_disk_and_goes_back(vault, tmp_path):
    kept = vault.remember("Kept.")
    vault.admin.backup(tmp_path / "copy.db")
    vault.remember("Later.")
    vault.admin.restore(tmp_path / "copy.db")
    assert vault.list() == [kept]
    assert [file.name for file in tmp_path.iterdir()] == ["copy.db"]
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0


def test_a_bad_line_early_in_a_long_import_is_reported_as_such(vault):
    with pytest.raises(aforesaid.InvalidInputError, match="Line 1"):
        vault.import_("not JSON " * 100 for _ in range(20_000))


@pytest.mark.parametrize("key", [None, "", "mk_0", "mk_é", "mk_a\nb"])
def test_a_bad_key_is_access_denied(server, key):
    with pytest.raises(aforesaid.AccessDeniedError):
        aforesaid.open(server.url, key=key).count()


def test_the_settings_key_goes_only_to_the_settings_server(server, name, tmp_path):
    settings = Settings(home=tmp_path, vault=f"{server.url}/", key=server.key(name))
    with aforesaid.open(settings=settings) as vault:
        assert vault.count() == 0
    with pytest.raises(aforesaid.AccessDeniedError, match="needs a key"):
        aforesaid.open(f"{server.url}/other", settings=settings)


def test_what_is_spooled_is_erased_too(server, name, tmp_path):
    settings = Settings(home=tmp_path, vault=server.url, key=server.key(name))
    messages = [{"role": "user", "content": "The locker word is quillfern."}]
    place = {"source": "codex", "session": "s", "turn": "1", "user": None, "project": "p"}
    Spool(settings).add(Entry(said_at="2026-01-10T00:00:00Z", messages=messages, **place), str)
    with aforesaid.open(settings=settings) as vault:
        assert vault.forget(session="s").count == 1
    assert Spool(settings).waiting() == []


@contextmanager
def another_program(port):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.command)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status": "ok"}')

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", port), Handler) as program:
        threading.Thread(target=program.serve_forever).start()
        try:
            yield received
        finally:
            program.shutdown()


def test_no_text_goes_to_a_program_that_took_the_port_and_a_restart_is_survived(tmp_path):
    with running_server(tmp_path, embedding="off") as server:
        vault = RemoteVault(server.url, key=server.key())
        vault.remember("Before.")
    with pytest.raises(aforesaid.UnavailableError, match="Cannot reach"):
        vault.count()
    with (
        another_program(server.port) as received,
        pytest.raises(aforesaid.UnavailableError, match="not an Aforesaid server"),
    ):
        vault.remember("The locker word is quillfern.")
    assert received == ["GET"]
    with running_server(tmp_path, embedding="off", port=server.port), vault:
        assert vault.count() == 1
