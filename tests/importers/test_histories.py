"""`aforesaid import` with no path: the past sessions of coding agents."""

import json
import time

import click
import pytest

import aforesaid
from aforesaid.agents import hosts
from aforesaid.agents.hook import pack_call
from aforesaid.cli import cli
from aforesaid.cli.import_ import import_history
from aforesaid.server.local.calls import Calls
from tests.support import histories as h

every_host = pytest.mark.parametrize("host", h.HOSTS)


def test_every_agent_has_an_importer():
    assert set(h.HOSTS) == set(hosts.AGENTS)


def test_all_histories_are_found(machine):
    for host in h.HOSTS:
        h.install(machine.home, host, session=host)
    assert machine.summary()["added"] == 54
    for host in h.HOSTS:
        assert machine.said(source=host, session=host) == h.said()
    assert {memory.project for memory in machine.memories()} == {h.FOLDER}


def test_one_host_can_be_chosen(machine, capsys):
    for host in h.HOSTS:
        h.install(machine.home, host, session=host)
    assert machine.summary("--host", "codex")["files"] == {"Codex": 1}
    with click.Context(cli):
        import_history(["gemini"])
    assert "Added 6 memories from Gemini CLI (1 file)." in capsys.readouterr().out


def test_no_history_is_no_error(machine):
    result = machine.run()
    assert (result.exit_code, result.stdout[:31]) == (0, "Found no coding agent's history")


@every_host
def test_a_second_run_adds_nothing_and_changes_no_file(machine, host):
    file = h.install(machine.home, host)
    before = file.read_bytes()
    machine.summary()
    again = machine.summary()
    assert (again["added"], again["updated"], again["skipped"]["duplicate"]) == (0, 0, 6)
    assert file.read_bytes() == before


@pytest.mark.parametrize("host", ["claude-code", "codex", "deepseek", "gemini", "openclaw"])
def test_a_half_written_line_is_picked_up_once_it_is_finished(machine, host):
    text = h.json_lines(h.HOSTS[host]())
    file = h.write(machine.home / "live.jsonl", text[:-20])
    first = machine.summary(file)
    assert machine.said() == h.said()[:5]
    assert first["skipped"]["half-written last line"] == 1
    assert first["skipped"]["tool call or result"] >= 3
    assert first["warnings"] == []
    h.write(file, text)
    assert machine.summary(file)["added"] == 1
    assert machine.said() == h.said()


def hook_payloads(home, host, number, request, answer):
    """What the host sends its hook before and after one turn of `histories.TURNS`."""
    turn, blocks = f"t{number}", lambda text: [{"type": "text", "text": text}]
    command = {"session_id": "s1", "cwd": h.FOLDER, "prompt_id": turn, "turn_id": turn}
    if host in ("claude-code", "codex"):
        return [
            command | {"hook_event_name": "UserPromptSubmit", "prompt": request},
            command | {"hook_event_name": "Stop", "last_assistant_message": answer},
        ]
    if host in ("copilot", "qwen"):
        path = h.write(home / "live" / turn, h.json_lines(h.HOSTS[host](h.TURNS[: number + 1])))
        command |= {"sessionId": "s1", "transcript_path": str(path)}
        stop = {"hook_event_name": "Stop", "last_assistant_message": answer, "stopReason": "end"}
        return [
            command | {"hook_event_name": "UserPromptSubmit", "prompt": request},
            command | stop | {"transcriptPath": str(path)},
        ]
    if host == "gemini":
        return [
            command | {"hook_event_name": name, "prompt": request, "prompt_response": answer}
            for name in ("BeforeAgent", "AfterAgent")
        ]
    if host == "opencode":
        session = {"session": {"id": "s1", "directory": h.FOLDER}}
        done = {"role": "assistant", "parentID": f"s1{turn}", "finish": "stop"}
        return [
            session
            | {"hook": "chat.message", "message": {"id": f"s1{turn}"}, "parts": blocks(request)},
            session | {"hook": "session.idle", "message": done, "parts": blocks(answer)},
        ]
    message = {"content": blocks(answer), "stopReason": "stop", "role": "assistant"}
    if host == "pi":
        ids = {"session": {"id": "s1", "file": "s1.jsonl"}, "cwd": h.FOLDER}
        return [
            ids | {"hook": name, "prompt": request, "message": message}
            for name in ("before_agent_start", "agent_end")
        ]
    if host == "openclaw":
        context = {"sessionId": "s1", "workspaceDir": h.FOLDER, "trigger": "user"}
        return [
            {"hook": name, "context": context, "prompt": request, "message": message}
            for name in ("before_prompt_build", "agent_end")
        ]
    header = {"header": {"id": "s1", "cwd": h.FOLDER}, "turn": number + 1}
    typed = {"source": {"kind": "user"}, "content": blocks(request)}
    return [
        header | {"hook": "agent/pre-step", "messages": [typed]},
        header | {"hook": "turn/end", "reason": {"kind": "completed"}, "message": message},
    ]


@every_host
@pytest.mark.parametrize("connected_at", [0, 1, 2])
def test_turns_that_a_hook_captured_are_not_added_again(machine, host, connected_at, monkeypatch):
    calls = Calls(aforesaid.Settings.load(), aforesaid.open())
    for number, turn in list(enumerate(h.TURNS))[connected_at:]:
        for step, payload in enumerate(hook_payloads(machine.home, host, number, *turn)):
            with monkeypatch.context() as patch:
                patch.setattr(time, "time", h.at(2 * number + step + 0.005).timestamp)
                packed = pack_call(host, 600, json.dumps(payload).encode())
            calls.answer(packed)
    calls.close()
    h.install(machine.home, host)
    assert machine.summary()["added"] == 2 * connected_at
    assert [one[:2] for one in machine.said()] == [one[:2] for one in h.said()]


@every_host
def test_an_excluded_folder_is_left_out(machine, host, monkeypatch):
    monkeypatch.setenv("AFORESAID_EXCLUDED_FOLDERS", "/work")
    h.install(machine.home, host)
    h.install(machine.home, host, session="s2", folder="/workshop")
    assert machine.summary()["skipped"]["excluded folder"] == 6
    assert {memory.session for memory in machine.memories()} == {"s2"}


def test_a_subfolder_belongs_to_its_repositorys_project(machine):
    repository = machine.home / "api"
    h.write(repository / ".git/config", '[remote "origin"]\nurl = git@example.test:north/api.git\n')
    h.install(machine.home, "claude-code", folder=str(repository / "src"))
    machine.summary()
    assert {memory.project for memory in machine.memories()} == {"example.test/north/api"}


def test_a_session_whose_folder_is_unknown_still_has_a_project(machine):
    machine.summary(h.write(machine.home / "chat.jsonl", h.json_lines(h.gemini())))
    assert {memory.project for memory in machine.memories()} == {"gemini"}


def test_tool_output_beside_transcripts_is_not_taken_for_notes(machine):
    folder = h.install(machine.home, "claude-code").parent
    h.write(folder / "a-session/tool-results/1.txt", h.NOISE)
    assert machine.summary(folder)["skipped"]["text file beside an export or history"] == 1
    assert len(machine.memories()) == 6


def test_a_huge_tool_output_is_passed_over(machine):
    records = h.claude_code()
    records.insert(
        4, h.claude_code_user([{"type": "tool_result", "content": "x" * 20_000_000}], "t0")
    )
    assert (
        machine.summary(h.write(machine.home / "s1.jsonl", h.json_lines(records)))["warnings"] == []
    )
    assert machine.said() == h.said()


def test_a_damaged_history_does_not_hold_up_the_others(machine):
    h.install(machine.home, "codex")
    file = h.install(machine.home, "opencode")
    file.write_bytes(file.read_bytes()[:200])
    summary = machine.summary(status=1)
    assert "cannot read the database" in summary["errors"][0]["reason"]
    assert machine.said() == h.said()


def test_on_openclaw_only_the_owners_words_are_the_owners(machine):
    chats = [
        ("agent:main:main", {"senderIsOwner": True, "senderId": "1"}, "mine"),
        ("agent:main:main", {"senderIsOwner": False, "senderId": "7"}, "a stranger's"),
        ("agent:main:main", {"senderIsOwner": False}, "anyone's"),
        ("agent:main:telegram:group:42", {"senderIsOwner": True}, "the group's"),
        ("agent:main:subagent:9", None, "a subagent's"),
    ]
    for number, (key, sender, text) in enumerate(chats):
        h.add_to_openclaw(
            machine.home, h.openclaw([(text, "ok")], f"s{number}", sender=sender), key
        )
    assert machine.summary()["added"] == 6
    for user, text in [
        (None, "mine"),
        ("openclaw:telegram:7", "a stranger's"),
        ("openclaw:telegram:group:42", "the group's"),
    ]:
        assert [memory.text for memory in machine.memories(user=user)] == [text, "ok"]


def test_older_openclaw_files_are_told_apart_by_their_index(machine):
    folder = machine.home / ".openclaw/agents/main/sessions"
    h.write(folder / "s1.jsonl", h.json_lines(h.openclaw(sender={"old": True})))
    h.write(
        folder / "sessions.json", '{"agent:main:dm:7": {"sessionId": "s1", "channel": "signal"}}'
    )
    assert machine.summary()["users"] == ["openclaw:signal:7"]
    assert machine.memories() == []
