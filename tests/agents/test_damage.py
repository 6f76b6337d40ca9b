"""Events, spool files and other files of the hook, damaged or out of turn."""

import contextlib
import json
import random
from dataclasses import asdict
from pathlib import Path

import pytest

from aforesaid import Settings
from aforesaid.agents import activity, hosts
from aforesaid.agents.hook import pack_call
from aforesaid.agents.hosts.transcripts import tail
from aforesaid.agents.link import address, control
from aforesaid.home import failures
from aforesaid.home.spool import Entry, Spool
from aforesaid.server.local.calls import Calls
from aforesaid.values import moments
from tests.faults import parsers, person
from tests.support.talk import user

ENTRY = Entry(
    source="codex",
    session="s1",
    turn="t1",
    user="ada",
    project="shop",
    said_at=parsers.NOW.isoformat(),
    messages=[user("Kept")],
)


@pytest.fixture
def served(profile):
    """The server's side of the hook, and its vault."""
    with profile.open_vault() as vault, contextlib.closing(Calls(Settings.load(), vault)) as calls:
        yield calls, vault


@pytest.mark.parametrize("host", person.HOSTS)
def test_a_damaged_event_is_stored_or_refused_with_a_reason(served, host):
    chance, said = random.Random(host), ("s1", "t1", "Ask", "Answer", lambda: parsers.NOW)
    events = [json.dumps(one) for one in person.events(host, "/the/same/anywhere", *said)]
    calls, vault = served
    for _ in range(150):
        event = parsers.damaged(chance.choice(events), parsers.NESTING, chance)
        assert calls.answer(pack_call(host, 600, event.encode())) is not None, event
    assert vault.count()
    assert [one.cause for one in failures.recent(None) if "Unexpected" in one.cause] == []


def test_no_damage_to_a_spool_file_holds_up_those_behind_it(profile):
    chance, spool = random.Random(0), Spool(Settings.load())
    for _ in range(150):
        file = spool.add(ENTRY, str)
        file.write_text(parsers.damaged(file.read_text(), parsers.NESTING, chance))
    later = asdict(ENTRY) | {"user": "grace", "field_of_a_later_release": 1}
    spool.add(ENTRY, str).write_text(json.dumps(later))
    with profile.open_vault() as vault:
        assert spool.drain(vault) == 151
        assert [one.text for one in vault.list(user="grace")] == ["Kept"]


@pytest.mark.parametrize("host", person.HOSTS)
def test_a_call_that_a_hung_server_finishes_late_adds_nothing(profile, served, host):
    calls, vault = served
    packed = []
    for turn in range(3):
        said = ("s1", f"t{turn}", f"Ask {turn}", f"Answer {turn}", moments.now)
        for event in person.events(host, str(profile.project), *said):
            packed.append(pack_call(host, 600, json.dumps(event).encode()))
            calls.answer(packed[-1])
    for call in packed:
        calls.answer(call)
    assert vault.count() == 6


def test_a_transcript_that_cannot_be_read_costs_no_answer(profile, served, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(tail, "open", refuse, raising=False)  # Root may read any file.
    stop = profile.event("Stop", last_assistant_message="Done.", transcript_path=__file__)
    served[0].answer(pack_call("claude-code", 600, json.dumps(stop).encode()))
    assert profile.texts() == ["Done."]


def test_what_is_no_event_does_not_count_as_word_from_an_agent(served):
    served[0].answer(pack_call("codex", 600, b""))
    assert activity.last_fired(hosts.get("codex")) is None


def test_noise_in_the_servers_own_files_does_not_keep_it_from_starting(profile, monkeypatch):
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")
    address.make_run_folder()
    for name in ("address", "key", "socket", control.SERVER_LOCK, control.START_LOCK):
        Path(address.run_path(name)).write_bytes(random.Random(name).randbytes(60))
    assert control.ensure().key.startswith("mk_")


def test_status_survives_a_vault_that_holds_noise_for_text(profile):
    profile.texts()
    file = profile.data / "vault.db"
    file.write_bytes(file.read_bytes().replace(b"0001_", b"0001\xb1"))
    assert "Cannot be read" in profile.run("status")


def test_status_keeps_the_advice_of_a_long_cause_and_shows_it_behind_a_flood(profile):
    failures.record("model", f"It is in {'/folder' * 200}. Fetch it again.")
    for number in range(60):
        failures.record(f"hook {number % 2}", "The vault was too slow.")
    shown = profile.run("status")
    assert "Fetch it again." in shown
    assert shown.count("(30 times): The vault was too slow.") == 2
