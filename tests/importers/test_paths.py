"""`aforesaid import PATH`: exports, logs, notes, folders and zips."""

import io
import json
import os
import subprocess
import sys
import tracemalloc
import zipfile

import pytest
from inline_snapshot import snapshot

import aforesaid
from aforesaid.agents.link import control
from aforesaid.importers import Import, files
from aforesaid.values.errors import StorageError
from tests.support import histories as h
from tests.support import keys
from tests.support.server import running_server

every_export = pytest.mark.parametrize("source", ["chatgpt", "claude-ai"])
MEM0 = {
    "results": [
        {"id": "m1", "memory": "Likes tea.", "created_at": h.iso(0), "metadata": {"topic": "food"}},
        {
            "id": "m2",
            "memory": "Lives in Oslo.",
            "created_at": h.iso(1),
            "user_id": "ann",
            "agent_id": "a",
            "run_id": "r",
            "expiration_date": "2999-01-01",
        },
    ]
}


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def export(source, *sessions):
    return json.dumps([h.FORMATS[source](session=session)[0] for session in sessions])


def long_log(count):
    return h.json_lines({"role": "user", "content": f"Order {n} shipped."} for n in range(count))


@every_export
def test_each_conversation_is_a_session_in_the_exports_own_project(machine, source):
    empty = h.FORMATS[source]([], "s3")
    text = json.dumps(json.loads(export(source, "s1", "s2")) + empty)
    summary = machine.summary(h.write(machine.home / "conversations.json", text))
    assert machine.said(session="s1") == machine.said(session="s2") == h.said()
    assert {(one.project, one.source) for one in machine.memories()} == {(source, source)}
    assert (summary["added"], summary["skipped"]["empty conversation"]) == (12, 1)


@every_export
def test_the_zip_its_folder_and_its_shards_are_the_same_export(machine, source):
    members = {
        "conversations-000.json": export(source, "s1"),
        "conversations-001.json": export(source, "s2"),
        "shared_conversations.json": '[{"id": "x", "conversation_id": "s1", "title": "Shop"}]',
        "user.json": '{"email": "ann@example.test"}',
        "chat.html": "<html>",
        "an upload.md": h.NOISE,
        "__MACOSX/._conversations-000.json": "\0\5",
    }
    nested = zipped({"User Online Activity/Conversations.zip": zipped(members)})
    assert machine.summary(h.write(machine.home / "download", nested))["added"] == 12
    for name, content in members.items():
        h.write(machine.home / "unpacked" / name, content)
    again = machine.summary(machine.home / "unpacked")
    assert (again["added"], again["skipped"]["duplicate"], again["warnings"]) == (0, 12, [])


@every_export
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_broken_conversation_is_reported_and_the_rest_imported(machine, source, place):
    conversations = json.loads(export(source, "s1", "s2"))
    conversations.insert(
        place,
        {
            "title": "Torn",
            "name": "Torn",
            "mapping" if source == "chatgpt" else "chat_messages": "?",
        },
    )
    result = machine.run(h.write(machine.home / "c.json", json.dumps(conversations)))
    assert (result.exit_code, len(machine.memories())) == (0, 12)
    assert "conversation 'Torn'" in result.stderr


def test_an_export_that_is_cut_short_keeps_what_came_before(machine):
    file = h.write(machine.home / "c.json", export("chatgpt", "s1", "s2")[:-300])
    assert "cut short" in machine.summary(file, status=1)["errors"][0]["reason"]
    assert machine.said() == h.said()


def test_a_later_export_cannot_blank_a_message(machine):
    machine.summary(h.write(machine.home / "c.json", json.dumps(h.claude_ai())))
    machine.summary(h.write(machine.home / "c.json", json.dumps(h.claude_ai([("", "")] * 3))))
    assert machine.said() == h.said()


def test_old_words_keep_their_date_and_are_found_at_once(machine):
    machine.summary(h.write(machine.home / "log.jsonl", h.json_lines(h.chat())))
    with aforesaid.open() as vault:
        recall = vault.recall("When were the certificates rotated?")
    memory = recall.hits[0].memory
    assert memory.said_at == h.START
    assert memory.stored_at.year > 2024
    assert "2024-03-01" in recall.text


def test_the_summary_reads_well(machine):
    h.write(machine.home / "in/c.json", export("chatgpt", "s1"))
    h.write(machine.home / "in/mem0.json", json.dumps(MEM0))
    assert machine.run(machine.home / "in").stdout == snapshot("""\
Added 8 memories from ChatGPT (1 file), mem0 (1 file).
Skipped:
  6  tool call or result
  3  abandoned branch
  3  not a message
Some belong to end users (ann). Pass --user to search those.
Search by keyword works now; search by meaning follows as they are embedded.
""")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.json", '{"weather": "fine"}', "no known shape"),
        ("a.zip", zipped({"a.json": '{"weather": "fine"}'}), "none of its files is of a known"),
        ("a.zip", zipped({"a.png": ""}), "holds no JSON"),
        ("a.zip", zipped({"a.json": export("chatgpt", "s1")})[:-99], "damaged or cut short"),
        (
            "a.zip",
            zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})}),
            "more than 3 deep",
        ),
        ("a.gz", b"\x1f\x8b\x08\0", "ended before"),
        ("a.json", None, "No such file"),
    ],
    ids=["shape", "zip of others", "zip of media", "torn zip", "deep zip", "torn gzip", "missing"],
)
def test_a_file_is_refused_with_the_reason_and_the_next_is_imported(machine, name, content, reason):
    if content:
        h.write(machine.home / name, content)
    result = machine.run(machine.home / name, h.write(machine.home / "b.md", "Kept."))
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {machine.home / name}: ")
    assert reason in result.stderr
    assert [memory.text for memory in machine.memories()] == ["Kept."]


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_ZIP_ENTRIES"])
def test_a_zip_past_a_limit_is_refused_before_anything_is_stored(machine, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 3)
    file = h.write(machine.home / "a.zip", zipped({f"{n}.md": "x" for n in range(4)}))
    assert "over the limit" in machine.summary(file, status=1)["errors"][0]["reason"]
    assert machine.memories() == []


def test_one_message_past_the_limit_costs_only_itself(machine):
    text = h.json_lines(h.chat([("x " * 1_500_000, "kept")]))
    summary = machine.summary(h.write(machine.home / "a.jsonl", text))
    assert "over the limit" in summary["warnings"][0]["reason"]
    assert [memory.text for memory in machine.memories()] == ["kept"]


def test_secrets_are_masked_in_messages_titles_and_warnings(machine):
    token = keys.github_token()
    conversations = [
        h.chatgpt([(f"use {token}", "ok")])[0] | {"title": token},
        {"title": f"{'a ' * 25}{token}"},
    ]
    result = machine.run(h.write(machine.home / "c.json", json.dumps(conversations)))
    assert len(machine.memories()) == 2
    assert token[:20] not in result.output + repr(machine.memories())


def test_mem0_keeps_its_users_apart(machine):
    file = h.write(machine.home / "mem0.json", json.dumps(MEM0))
    assert machine.summary(file)["added"] == 2
    assert machine.summary(file)["skipped"] == {"duplicate": 2}
    (mine,), (anns,) = machine.memories(), machine.memories(user="ann")
    assert (mine.text, mine.said_at, mine.metadata) == ("Likes tea.", h.START, {"topic": "food"})
    assert (anns.agent, anns.session, anns.expires_at.year) == ("a", "r", 2999)


def test_user_and_project_can_be_chosen(machine):
    file = h.write(machine.home / "mem0.json", json.dumps(MEM0))
    machine.summary(file, "--user", "bob", "--project", "home")
    assert [(one.text, one.project) for one in machine.memories(user="bob")] == [
        ("Likes tea.", "home")
    ]
    machine.summary(file, "--merge-users")
    assert len(machine.memories()) == 2


def test_a_dot_is_this_folders_project(machine, monkeypatch):
    monkeypatch.chdir(machine.home)
    machine.summary(h.write(machine.home / "a.md", "Kept."), "--project", ".")
    assert [one.project for one in machine.memories()] == [str(machine.home.resolve())]


def test_an_empty_user_is_refused_before_anything_is_read(machine):
    result = machine.run(h.write(machine.home / "a.md", "Kept."), "--user", "")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--user must be text that is not empty" in result.stderr


def test_notes_are_dated_by_their_file_and_only_new_sections_are_added(machine):
    file = h.write(machine.home / "notes/a.md", "# Queue\nUse it.\n")
    h.write(machine.home / "notes/.trash/b.md", h.NOISE)
    os.utime(file, (0, h.START.timestamp()))
    machine.summary(file.parent)
    h.write(file, "# Queue\nUse it.\n# Cache\n300 s\n")
    assert machine.summary(file)["added"] == 1
    first, _ = machine.memories()
    assert (first.text, first.said_at) == ("# Queue\n\nUse it.", h.START)


def test_a_correction_outlives_the_next_import(machine):
    file = h.write(machine.home / "c.json", export("chatgpt", "s1"))
    machine.summary(file)
    with aforesaid.open() as vault:
        for memory in machine.memories():
            vault.edit(memory.id, text="Corrected.")
    machine.summary(file)
    assert [memory.text for memory in machine.memories()] == ["Corrected."] * 6


def test_what_was_erased_stays_erased(machine):
    paths = [
        h.write(machine.home / "a.md", "The locker word is quillfern."),
        h.write(machine.home / "c.json", export("chatgpt", "s1")),
    ]
    machine.summary(*paths)
    with aforesaid.open() as vault:
        for memory in machine.memories():
            vault.forget(memory.id)
    assert machine.summary(*paths)["skipped"]["erased"] == 7
    assert machine.memories() == []


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-16", "pretty"])
def test_our_own_export_comes_back_through_a_pipe(machine, saved_as):
    with aforesaid.open(machine.home / "other.db") as other:
        other.capture(h.chat(), session="s1")
        other.remember("Use the queue ✓", because="locks", said_at=h.START)
        lines, expected = list(other.export()), {one.id: one for one in other.list()}
    if saved_as == "pretty":
        data = json.dumps([json.loads(line) for line in lines], indent=2, sort_keys=True).encode()
    else:
        data = "\r\n".join(line.strip() for line in lines).encode(saved_as)
    assert machine.run("-", input=data).exit_code == 0
    assert {one.id: one for one in machine.memories()} == expected


def test_repeating_an_import_takes_no_more_room(machine):
    file = h.write(machine.home / "a.jsonl", long_log(1000))
    sizes = []
    for run in range(5):
        assert machine.summary(file)["added"] == (0 if run else 1000)
        sizes.append(sum(one.stat().st_size for one in machine.home.glob(".aforesaid/vault.db*")))
    assert sizes[-1] <= sizes[0] * 1.05


@pytest.mark.parametrize("fault", [KeyboardInterrupt, StorageError])
def test_an_interrupted_import_resumes(machine, monkeypatch, fault):
    file = h.write(machine.home / "a.jsonl", long_log(500))
    capture = aforesaid.Vault.capture

    def only_once(vault, *args, **labels):
        if vault.list():
            raise fault("The disk is full.")
        return capture(vault, *args, **labels)

    with monkeypatch.context() as patch:
        patch.setattr(aforesaid.Vault, "capture", only_once)
        result = machine.run(file)
    assert result.exit_code == 1
    assert "Stopped after adding 200 memories" in result.stderr
    assert machine.summary(file)["added"] == 300
    assert len({memory.text for memory in machine.memories()}) == 500


def test_a_full_disk_gives_a_clear_error_and_an_intact_vault(machine):
    file = h.write(machine.home / "a.jsonl", long_log(3000))
    limited = (
        "import resource; from aforesaid.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000)); main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", limited, "import", file], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "disk" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    kept = len(machine.memories())
    assert 0 < kept < 3000
    assert machine.summary(file)["added"] == 3000 - kept


def test_memory_does_not_grow_with_the_export_and_progress_reaches_its_end(machine):
    padded = h.chatgpt([])[0] | {"padding": "x" * 100_000}
    text = json.dumps({"conversations": [padded] * 300})
    file, seen = h.write(machine.home / "a.zip", zipped({"conversations.json": text})), []
    with aforesaid.open() as vault:
        tracemalloc.start()
        summary = Import(vault, on_progress=lambda *counts: seen.append(counts)).paths([file])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert summary.skipped == {"empty conversation": 300}
    assert peak < len(text) / 5
    assert len(seen) > 10
    assert seen == sorted(seen)
    assert seen[-1] == (len(text), len(text))


def test_embedding_is_left_to_the_local_server(machine, monkeypatch):
    starts = []
    monkeypatch.setattr(control, "start", lambda: starts.append(True))
    monkeypatch.delenv("AFORESAID_EMBEDDING")
    file = h.write(machine.home / "a.md", "Kept.")
    machine.summary(file, "--vault", machine.home / "other.db")
    assert not starts
    machine.summary(file)
    assert starts


def test_a_remote_vault_is_imported_into_like_a_local_one(machine, monkeypatch):
    paths = [
        h.write(machine.home / "c.json", export("chatgpt", "s1")),
        h.write(machine.home / "a.md", "Kept."),
    ]
    with running_server(machine.home / "server", embedding="off") as server:
        monkeypatch.setenv("AFORESAID_VAULT", server.url)
        monkeypatch.setenv("AFORESAID_KEY", server.key())
        assert machine.summary(*paths)["added"] == 7
        assert machine.summary(*paths)["skipped"]["duplicate"] == 7
        assert machine.said() == h.said()
