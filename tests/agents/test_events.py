"""What each host's events store and recall, through the server's side of the hook."""

import json
import shutil
import subprocess
import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import aforesaid
from aforesaid.agents import hosts
from aforesaid.agents.hook import pack_call
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.tail import newest_records
from aforesaid.home import failures
from aforesaid.importers import Import
from aforesaid.server.local.calls import Calls
from aforesaid.values import moments
from tests.importers.test_words import REFUSED, calling
from tests.support import histories
from tests.support.reading import steps_of

FACT = "The demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use?"


class Hook:
    def __init__(self, profile, vault):
        self.vault, self.folder = vault, str(profile.project)
        self.calls = Calls(aforesaid.Settings.load(), vault)

    def send(self, host, payload):
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return self.calls.answer(pack_call(host, 600, raw)).decode()

    def command(self, host, name, session="s1", **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": self.folder}
        return self.send(host, event | fields)

    def claude(self, name, turn="t1", **fields):
        return self.command("claude-code", name, prompt_id=turn, **fields)

    def openclaw(self, prompt, config=None, **context):
        defaults = {"sessionId": "s1", "sessionKey": "agent:main:main", "trigger": "user"}
        context = defaults | {"workspaceDir": self.folder} | context
        event = {"hook": "before_prompt_build", "prompt": prompt, "context": context}
        return self.send("openclaw", event | {"config": config or {"owners": ["telegram:1", "*"]}})

    def stored(self, **filters):
        found = self.vault.list(kind="message", oldest_first=True, **filters)
        return [(one.turn, one.text) for one in found]

    def learn(self, text=FACT):
        self.claude("UserPromptSubmit", session="earlier", prompt=text)


@pytest.fixture
def hook(profile):
    hook = Hook(profile, profile.open_vault())
    yield hook
    hook.calls.close()


def write_lines(path, *records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return str(path)


def typed(turn, content, **more):
    return {"type": "user", "promptId": turn, "message": {"content": content}, **more}


def test_a_prompt_typed_during_a_turn_ends_up_with_its_own_answer(hook, tmp_path):
    result = typed("t1", [{"type": "tool_result", "content": "noise"}])
    first = write_lines(tmp_path / "1.jsonl", typed("t1", "first ask"), result)
    second = write_lines(tmp_path / "2.jsonl", typed("t1", "first ask"), typed("t2", "queued ask"))
    hook.claude("UserPromptSubmit", prompt="first ask")
    hook.claude("UserPromptSubmit", prompt="queued ask")
    hook.claude("Stop", last_assistant_message="first answer", transcript_path=first)
    hook.claude("Stop", "t2", last_assistant_message="second answer", transcript_path=second)
    assert sorted(hook.stored()) == [
        ("t1", "first answer"),
        ("t1", "first ask"),
        ("t2", "queued ask"),
        ("t2", "second answer"),
    ]


def test_what_follows_a_background_task_joins_the_request_that_started_it(hook, tmp_path):
    ask, answer = histories.claude_code_user, histories.claude_code_assistant
    records, path = [], tmp_path / "s1.jsonl"
    for turn, prompt, blocks in [
        ("t1", "Profile both builds", ["Both are running.", "I will report."]),
        ("t2", "<task-notification>first", ["The debug build takes 9 s."]),
        ("t3", "<command-name>/compact</command-name>", []),
        ("t4", "<task-notification>second", ["The release build takes 4 s."]),
    ]:
        hook.claude("UserPromptSubmit", turn, prompt=prompt)
        records.append(ask(prompt, turn, cwd=hook.folder))
        stop = {"last_assistant_message": "\n\n".join(blocks)}
        hook.claude("Stop", turn, transcript_path=write_lines(path, *records), **stop)
        records += [answer(block, f"m-{turn}", cwd=hook.folder) for block in blocks]

    assert hook.stored() == [
        ("t1", "Profile both builds"),
        ("t1", "Both are running.\n\nI will report."),
        ("t1", "The debug build takes 9 s."),
        ("t1", "The release build takes 4 s."),
    ]
    write_lines(path, *records)
    imported = Import(hook.vault).paths([path])
    assert (imported.added, imported.updated, imported.skipped["duplicate"]) == (0, 0, 4)


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_refusal_is_stored_by_the_end_of_its_turn_and_only_once(hook, tmp_path, is_interrupted):
    output = f"{REFUSED}the user said:\nLeave those."
    records = calling("Bash", {"command": "rm -r old"}, output, failed=True)[:3]
    records += [histories.claude_code_user("[Request interrupted by user]", "t1")] * is_interrupted
    path = write_lines(tmp_path / "s1.jsonl", *(one | {"cwd": hook.folder} for one in records))
    hook.claude("UserPromptSubmit", prompt="Ask")
    if is_interrupted:
        hook.claude("UserPromptSubmit", "t2", prompt="Go on", transcript_path=path)
    else:
        hook.claude("Stop", last_assistant_message="Done", transcript_path=path)
    assert ("t1", "Leave those.") in hook.stored(origin="person")
    assert (Import(hook.vault).paths([tmp_path / "s1.jsonl"]).added, len(hook.stored())) == (0, 3)


def test_a_prompt_over_the_limit_does_not_cost_its_turn_the_answer(hook, tmp_path):
    path = write_lines(tmp_path / "s1.jsonl", typed("t1", "idle " * 500_000))
    hook.claude("Stop", last_assistant_message="Wrong queue.", transcript_path=path)
    assert hook.stored() == [("t1", "Wrong queue.")]
    assert "over the limit" in failures.recent()[0].cause


def test_a_prompt_that_the_session_scheduled_is_not_the_persons(hook):
    hook.claude("Stop", last_assistant_message="Set.", session_crons=[{"prompt": "Count shelves"}])
    for session in ("s1", "s2"):
        hook.claude("UserPromptSubmit", "t2", session=session, prompt="Count shelves")
    assert [one.session for one in hook.vault.list(origin="person")] == ["s2"]


def test_other_hosts_that_run_claude_codes_hooks_leave_nothing(hook, monkeypatch):
    hook.command("claude-code", "UserPromptSubmit", prompt="Cursor's", cursor_version="3.20")
    monkeypatch.setenv("COPILOT_CLI", "1")
    hook.command("claude-code", "UserPromptSubmit", prompt="Copilot's")
    hook.claude("UserPromptSubmit", prompt="Started from Copilot")
    assert hook.stored() == [("t1", "Started from Copilot")]


def test_a_session_that_is_not_to_be_kept_recalls_and_stores_nothing(hook):
    hook.learn()
    replies = [
        hook.openclaw(QUESTION, sessionKey="agent:main:dashboard:incognito-1"),
        hook.command("qwen", "UserPromptSubmit", "s2", prompt=QUESTION, transcript_path=""),
    ]
    assert ["40-second" in reply for reply in replies] == [True, True]
    assert hook.stored() == [("t1", FACT)]


def test_cursor_captures_a_turn_with_its_steps_and_never_holds_up_a_prompt(hook):
    def send(name, **fields):
        ids = {"conversation_id": "c", "generation_id": "g", "workspace_roots": [hook.folder]}
        return hook.send("cursor", {"hook_event_name": name, **ids, **fields})

    assert json.loads(send("beforeSubmitPrompt", prompt="Fix it")) == {"continue": True}
    result = json.dumps({"exitCode": 2, "stderr": "Boom"})
    send("postToolUse", tool_name="Shell", tool_input={"command": "make"}, tool_output=result)
    send("afterFileEdit", file_path=f"{hook.folder}/a.py")
    send("afterAgentResponse", text="Fixed.")
    assert hook.stored(source="cursor", project=hook.folder) == [("g", "Fix it"), ("g", "Fixed.")]
    assert steps_of(hook.vault) == [{"run": "make", "error": "Boom"}, {"edit": "a.py"}]


def test_a_turn_has_the_branch_that_is_checked_out(hook):
    subprocess.run(["git", "init", "--initial-branch=fix/retry"], check=True, capture_output=True)
    hook.learn()
    assert '"fix/retry"' in "".join(hook.vault.admin.export())


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_input": "text"},
        {"tool_input": {"command": ["make", 7]}, "error": 7},
        {"tool_name": "Read", "tool_input": {"file_path": "a\0\ud83c" + "/b" * 5000}},
        {"tool_input": {"command": "x " * 2_000_000}, "error": "Error: y\n" * 1_000_000},
    ],
    ids=["text", "numbers", "path", "huge"],
)
def test_a_malformed_or_huge_tool_call_gets_nothing_and_is_no_failure(hook, fields):
    assert hook.claude("PostToolUseFailure", **{"tool_name": "Bash"} | fields) == ""
    assert failures.recent() == []


def test_a_clock_that_jumps_costs_no_turn_and_no_memory(hook, profile, monkeypatch):
    for turn, jump_days in enumerate([0, 400, -400, 0]):
        with monkeypatch.context() as patch:
            jumped = moments.now() + timedelta(days=jump_days)
            patch.setattr(time, "time", jumped.timestamp)
            patch.setattr(moments, "now", lambda jumped=jumped: jumped)
            hook.claude("UserPromptSubmit", f"t{turn}", prompt=FACT if turn == 1 else f"Do {turn}")
            hook.claude("Stop", f"t{turn}", last_assistant_message=f"Done with {turn}.")
    assert (len(hook.stored()), failures.recent()) == (8, [])
    assert "40-second" in hook.claude("UserPromptSubmit", session="s2", prompt=QUESTION)
    assert "ahead of this machine's clock" in profile.run("status")


def test_an_interrupted_request_is_kept_and_a_second_stop_replaces_the_answer(hook):
    hook.claude("UserPromptSubmit", prompt="No, use the queue")
    hook.claude("UserPromptSubmit", "t2", prompt="Go on")
    hook.claude("Stop", "t2", last_assistant_message="Half done.")
    hook.claude("Stop", "t2", last_assistant_message="All done.")
    assert hook.stored() == [("t1", "No, use the queue"), ("t2", "Go on"), ("t2", "All done.")]


def test_machines_and_subagents_get_nothing_and_store_nothing(hook):
    hook.learn()
    header = {"id": "s1", "cwd": hook.folder}
    message = {"source": {"kind": "user"}, "content": QUESTION}
    step = {"hook": "agent/pre-step", "turn": 1, "header": header, "messages": [message]}
    session = {"id": "s1", "directory": hook.folder}
    part = {"type": "text", "text": QUESTION}
    chat = {"hook": "chat.message", "session": session, "parts": [part]}
    replies = [
        hook.claude("UserPromptSubmit", prompt=f"<task-notification>{QUESTION}"),
        hook.claude("UserPromptSubmit", prompt="/init"),
        hook.claude("SubagentStop", agent_id="a", last_assistant_message=QUESTION),
        hook.command("codex", "UserPromptSubmit", agent_id="a", prompt=QUESTION),
        hook.command("gemini", "SessionStart"),
        hook.send("deepseek", step | {"header": header | {"origin": "subagent"}}),
        hook.send("deepseek", step | {"messages": [message | {"source": {"kind": "timer"}}]}),
        hook.send("opencode", chat | {"session": session | {"parentID": "s0"}}),
        hook.send("opencode", chat | {"parts": [part | {"synthetic": True}]}),
        hook.openclaw(QUESTION, trigger="cron"),
        hook.openclaw(QUESTION, sessionKey="agent:main:subagent:1"),
        hook.openclaw(QUESTION, inputProvenance={"kind": "inter_session"}),
    ]
    assert set(replies) == {""}
    assert hook.stored() == [("t1", FACT)]
    assert "40-second" in hook.send("deepseek", step)
    assert "40-second" in hook.send("opencode", chat | {"session": session | {"id": "s2"}})
    assert failures.recent() == []


def test_a_programs_message_is_not_taken_for_the_users(hook):
    hook.learn("Job 14 finished with exit 0 only after we raised its memory limit.")
    assert hook.claude("UserPromptSubmit", prompt="[job 14 finished, exit 0]") == ""
    assert hook.stored(session="s1", origin="person") == []


def test_a_first_prompt_is_told_where_another_agent_left_off(hook, monkeypatch):
    def ask(session):
        return hook.command("codex", "UserPromptSubmit", session, prompt="Where were we?")

    hook.learn()
    monkeypatch.setenv("AFORESAID_BRIEF", "on")
    assert "40-second" in ask("s1")
    monkeypatch.setenv("AFORESAID_BRIEF", "off")
    assert "40-second" not in ask("s2")


def test_a_turn_that_failed_or_was_a_compaction_stores_no_answer(hook):
    idle = {
        "hook": "session.idle",
        "session": {"id": "s1", "directory": hook.folder},
        "parts": [{"type": "text", "text": "Half an answer"}],
    }
    for info in ({"finish": "tool-calls"}, {"finish": "stop", "summary": True}, {"error": {}}):
        hook.send("opencode", idle | {"message": info})
    message = {"content": idle["parts"], "stopReason": "error"}
    header = {"id": "s1", "cwd": hook.folder}
    end = {"hook": "turn/end", "header": header, "reason": {"kind": "error"}}
    hook.send("deepseek", end | {"message": message})
    context = {"sessionId": "s1", "workspaceDir": hook.folder, "trigger": "user"}
    hook.send("openclaw", {"hook": "agent_end", "context": context, "message": message})
    assert hook.stored() == []


def test_gemini_stores_neither_narration_nor_what_hooks_added(hook, tmp_path):
    prompt = "<hook_context>&lt;theirs&gt;</hook_context>\n\nWhich port?"
    transcript = write_lines(tmp_path / "chat.jsonl", {"type": "gemini", "content": "Port 5433."})
    for _ in range(2):
        hook.command("gemini", "BeforeAgent", prompt=prompt, timestamp="2024-03-01T09:30:00.000Z")
    after = {"prompt_response": "Let me look.\nPort 5433.", "transcript_path": transcript}
    hook.command("gemini", "AfterAgent", prompt=prompt, timestamp="2024-03-01T09:31:00Z", **after)
    assert {one.said_at.year for one in hook.vault.list()} == {2024}
    assert hook.stored() == [(None, "Which port?"), (None, "Port 5433.")]


def test_without_turn_ids_a_real_second_yes_is_kept(hook):
    for answer in ("Shall I also push?", "Pushed."):
        hook.command("gemini", "BeforeAgent", prompt="yes")
        hook.command("gemini", "AfterAgent", prompt="yes", prompt_response=answer)
    assert [text for _, text in hook.stored()] == ["yes", "Shall I also push?", "yes", "Pushed."]


@pytest.mark.parametrize(
    ("host", "name", "fields"),
    [("claude-code", "SessionStart", {"source": "compact"}), ("codex", "PostCompact", {})],
)
def test_a_memory_is_given_once_a_session_and_again_after_compaction(hook, host, name, fields):
    def ask(turn):
        return hook.command(host, "UserPromptSubmit", prompt_id=turn, turn_id=turn, prompt=QUESTION)

    hook.learn()
    hook.vault.remember("Never push to main.", pinned=True)
    first, second = ask("t1"), ask("t2")
    assert hook.command(host, name, **fields) == ""
    for block in (first, ask("t3")):
        assert "40-second" in block
        assert "Never push to main." in block
    assert second == ""
    assert json.loads(first).keys() == {"hookSpecificOutput", "systemMessage"}


def test_openclaw_keeps_no_block_so_it_gets_the_memory_again(hook):
    hook.learn()
    assert "40-second" in hook.openclaw(QUESTION)
    assert "40-second" in hook.openclaw(f"Once more: {QUESTION}")


@pytest.mark.parametrize(
    ("context", "user"),
    [
        ({}, None),
        ({"channel": "webchat", "senderId": "control-ui"}, None),
        ({"channel": "telegram", "senderId": "1"}, None),
        ({"channel": "telegram", "senderId": "2"}, "openclaw:telegram:2"),
        ({"channel": "discord", "senderId": "1"}, "openclaw:discord:1"),
        (
            {"channel": "telegram", "senderId": "1", "sessionKey": "agent:main:telegram:group:9"},
            "openclaw:telegram:group:9",
        ),
        ({"sessionKey": "agent:main:slack:channel:c:thread:5"}, "openclaw:slack:channel:c"),
        (
            {
                "channel": "telegram",
                "senderId": "1",
                "chatId": "9",
                "config": {"owners": ["telegram:1"], "groupScopes": [None, "main"]},
            },
            "openclaw:telegram:group:9",
        ),
    ],
)
def test_on_openclaw_only_the_owner_in_private_gets_the_owners_memories(hook, context, user):
    hook.learn()
    reply = json.loads(hook.openclaw(QUESTION, **context))
    assert ("40-second" in reply["context"], reply["owner"]) == (user is None, user is None)
    assert hook.stored(user=user, source="openclaw") == [(None, QUESTION)]


def test_on_openclaw_an_unknown_sender_gets_and_leaves_nothing(hook):
    hook.learn()
    assert hook.openclaw(QUESTION, channel="telegram") == ""
    assert [one.name for one in hook.vault.admin.users()] == [None]
    assert hook.stored(source="openclaw") == []


def test_memories_stay_in_their_project_and_follow_it_to_its_remote(hook, profile):
    def git(*arguments):
        subprocess.run(["git", *arguments], check=True, capture_output=True)

    def ask(session, **fields):
        return hook.claude("UserPromptSubmit", session=session, prompt=QUESTION, **fields)

    git("init")
    hook.learn()
    assert ask("namesake", cwd=str(profile.home / "south/project")) == ""
    git("remote", "add", "origin", "git@example.test:north/api.git")
    assert "40-second" in ask("remote", cwd=f"{hook.folder}/src")
    shutil.rmtree(".git")
    git("init")
    git("remote", "add", "origin", "git@example.test:another/repository.git")
    assert "40-second" not in ask("reused folder")


def test_the_hooks_environment_chooses_project_vault_and_exclusions(hook, profile, monkeypatch):
    monkeypatch.setenv("AFORESAID_PROJECT", "shop")
    hook.learn()
    assert hook.stored(project="shop") == [("t1", FACT)]

    monkeypatch.setenv("AFORESAID_EXCLUDED_FOLDERS", str(profile.home))
    assert "40-second" in hook.claude("UserPromptSubmit", prompt=QUESTION)
    monkeypatch.delenv("AFORESAID_EXCLUDED_FOLDERS")
    monkeypatch.setenv("AFORESAID_VAULT", "other.db")
    assert hook.claude("UserPromptSubmit", prompt=QUESTION) == ""
    assert hook.stored() == [("t1", FACT)]
    with aforesaid.open("other.db", settings=aforesaid.Settings(embedding="off")) as other:
        assert [one.text for one in other.list()] == [QUESTION]


def test_the_end_of_a_long_answer_is_found_and_the_block_fits_every_host(hook, monkeypatch):
    monkeypatch.setenv("AFORESAID_BUDGET_TOKENS", "50000")
    monkeypatch.setenv("AFORESAID_BRIEF", "on")
    answer = "The build ran and nothing else happened. " * 75 + "The rollback flag is --undo-v2."
    hook.claude("Stop", session="earlier", last_assistant_message=answer)
    [memory] = hook.vault.list()
    block = hook.claude("UserPromptSubmit", prompt="What is the rollback flag?")
    assert "--undo-v2" in block
    assert memory.short_id in block

    for number in range(40):
        hook.vault.remember(f"Regel {number}: {'größer ' * 60}", pinned=True)
    reply = json.loads(hook.claude("UserPromptSubmit", session="s2", prompt="Hello"))
    assert 0 < len(reply["hookSpecificOutput"]["additionalContext"].encode()) < 10_000


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "not a JSON object"),
        (b'{"hook_event_name": "UserPromptSubmit", "prompt": "Hello"}', "names no session"),
    ],
    ids=["empty", "deep", "list", "no session"],
)
def test_a_bad_event_is_named_in_the_failures(hook, payload, cause):
    assert hook.send("claude-code", payload) == ""
    assert cause in failures.recent()[0].cause


_KEYS = """hook hook_event_name session_id cwd prompt prompt_id turn message messages parts content
text type header session id directory context config owners source kind reason stopReason trigger
transcript_path last_assistant_message prompt_response sessionKey channel senderId finish
tool_name tool_input tool_response error command file_path call result name arguments input
work part toolName toolArgs toolResult questions answers"""
_WORDS = """UserPromptSubmit Stop AfterAgent BeforeAgent chat.message session.idle turn/end user
text agent/pre-step agent_end before_prompt_build stop completed PostToolUse PostToolUseFailure
AfterTool postToolUse tool_result tools/post-execute tool.execute.after bash
read question \0 \ud83c /"""
_objects = lambda inner: st.dictionaries(st.sampled_from(_KEYS.split()), inner)  # noqa: E731
_values = st.recursive(
    st.none() | st.integers() | st.sampled_from(_WORDS.split()),
    lambda inner: st.lists(inner, max_size=3) | _objects(inner),
    max_leaves=6,
)


@given(payload=_objects(_values))
def test_no_shape_of_event_crashes_a_host(payload):
    for name in (*hosts.AGENTS, "cursor"):
        for word in _WORDS.split():
            event = hosts.get(name).read(Fields(payload | {"hook": word, "hook_event_name": word}))
            assert event is None or all(isinstance(one.text, str) for one in event.turn.messages)


_TURNS = st.sampled_from(["t1", "t2", "t3", None, 7])
_CONTENTS = st.sampled_from(["<task-notification>", "Hello", ""]) | _values
_records = st.fixed_dictionaries(
    {"type": st.sampled_from(["user", "assistant", "gemini"]), "content": _CONTENTS},
    optional={"promptId": _TURNS, "message": st.fixed_dictionaries({"content": _CONTENTS})},
)


@given(lines=st.lists((_records | _values).map(json.dumps).map(str.encode) | st.binary()))
def test_no_transcript_costs_a_turn_its_answer(tmp_path, lines):
    (path := tmp_path / "transcript.jsonl").write_bytes(b"\n".join(lines))
    said = {"last_assistant_message": "Done.", "prompt_response": "Done.", "prompt_id": "t1"}
    for host, name in (("claude-code", "Stop"), ("gemini", "AfterAgent")):
        event = said | {"hook_event_name": name, "transcript_path": str(path)}
        assert hosts.get(host).read(Fields(event)).turn.messages[-1].text == "Done."


def test_a_transcript_is_read_backwards_across_long_and_torn_lines(tmp_path):
    records = [{"n": n, "text": "é" * size} for n, size in enumerate([0, 200_000, 3, 50_000])]
    path = write_lines(tmp_path / "transcript.jsonl", *records)
    with open(path, "a") as file:
        file.write('{"n": 4, "te')
    assert [one.fields for one in newest_records(path)] == records[::-1]
