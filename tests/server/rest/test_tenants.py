"""One vault's trouble is not another's."""

from http.client import HTTPConnection

import pytest

from aforesaid.server.config import Limits
from tests.faults import accidents
from tests.support.server import running_server


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_a_locked_vault_with_waiting_writes_and_silent_uploads_stalls_no_other(
    request, tmp_path, monkeypatch, backend
):
    monkeypatch.setattr("aforesaid.server.frame._THREADS", 20)
    location = None
    if backend == "postgres":
        postgres = request.getfixturevalue("postgres")
        location = postgres.url(postgres.new_database())
    with running_server(tmp_path, embedding="off", location=location) as server:
        accidents.keep_one_tenant_busy(server, 60)


@pytest.mark.parametrize("route", ["/api/v1/import", "/api/v1/notes", "/v1/memory/ingest"])
def test_a_body_that_goes_silent_is_given_up(tmp_path, route):
    with running_server(tmp_path, embedding="off", limits=Limits(silence_s=0.2)) as server:
        connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
        headers = {"X-Memory-Key": server.key(), "Content-Length": "1000"}
        connection.request("POST", route, "{", headers)
        assert connection.getresponse().status == 408
        connection.close()
