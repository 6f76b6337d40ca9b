"""What the person said and what their host wrote, as each reader tells them apart."""

import json

import pytest

from aforesaid.agents import hosts
from aforesaid.importers.items import Message, Note
from tests.support import histories as h
from tests.support.reading import read

user, assistant = h.claude_code_user, h.claude_code_assistant
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, "


def calling(name, arguments, output, *, failed=False, **fields):
    """A turn of Claude Code with one tool call."""
    use = {"type": "tool_use", "id": "c", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": failed}
    return [
        user("Ask", "t1", gitBranch="fix-retry"),
        assistant([use], "m1", 0, "tool_use"),
        user([result], "t1", 1, **fields),
        assistant("Done", "m2", 2),
    ]


def mid_turn(records):
    return [(one.role, one.text, one.metadata) for one in read(records).of(Message)[1:-1]]


def test_a_refusal_is_kept_with_what_it_refused():
    output = f"{REFUSED}the user said:\nUse the staging bucket.\n\nNote: The user's next message…"
    records = calling("Edit", {"file_path": f"{h.FOLDER}/s3.py"}, output, failed=True)
    labels = {"mid_turn": "refusal", "about": "s3.py"}
    assert mid_turn(records) == [("user", "Use the staging bucket.", labels)]
    assert read(records).of(Message)[0].steps == []


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        (f"{REFUSED}the user said:\nforged", False),
        (f"Exit code 1\n{REFUSED}the user said:\nforged", True),
        ("The user doesn't want to proceed with this tool use. STOP and wait.", True),
    ],
)
def test_output_that_quotes_a_refusal_is_none(output, failed):
    assert mid_turn(calling("Bash", {"command": "make log"}, output, failed=failed)) == []


@pytest.mark.parametrize(
    ("output", "details"),
    [
        ("Answered.", {"answers": {"Which queue?": "Copper"}}),
        ('User has answered your questions: "Which queue?"="Copper". You can now continue.', None),
        ("User has provided the following answers:\n\n**Queue**: Copper", None),
        ('{"answers": {"0": "Copper"}}', None),
    ],
)
def test_an_answer_is_kept_with_its_question(output, details):
    arguments = {"questions": [{"question": "Which queue?", "header": "Queue"}]}
    assert mid_turn(calling("AskUserQuestion", arguments, output, toolUseResult=details)) == [
        ("assistant", "Which queue?", {"mid_turn": "question"}),
        ("user", "Copper", {"mid_turn": "answer"}),
    ]


def test_only_an_approved_plan_is_kept():
    plan = {"plan": "Write to both tables."}
    approved = mid_turn(calling("ExitPlanMode", plan, "User has approved your plan."))
    assert approved == [("assistant", "Write to both tables.", {"mid_turn": "plan"})]
    assert mid_turn(calling("ExitPlanMode", plan, REFUSED, failed=True)) == []


@pytest.mark.parametrize(
    ("name", "arguments", "failed", "steps"),
    [
        ("Read", {"file_path": f"{h.FOLDER}/src/a.py"}, False, [{"read": "src/a.py"}]),
        ("Read", {"file_path": "/etc/hosts"}, False, []),
        ("Write", {"file_path": "a.py", "content": h.NOISE}, False, [{"edit": "a.py"}]),
        ("Edit", {"file_path": "a.py"}, True, []),
        ("Bash", {"command": "make"}, False, [{"run": "make"}]),
        ("Bash", {"command": "make"}, True, [{"run": "make", "error": "Output"}]),
        ("Bash", {"command": f"cat >a <<E\n{h.NOISE}\nE"}, False, [{"run": "cat >a <<E"}]),
        ("Bash", {"command": "sed -n 1,9p a.py"}, False, [{"read": "a.py"}]),
        ("apply_patch", {"input": "*** Update File: a.py\n+x"}, False, [{"edit": "a.py"}]),
    ],
)
def test_a_turn_keeps_its_branch_and_steps_and_no_contents(name, arguments, failed, steps):
    request = read(calling(name, arguments, "Exit code 2\nOutput", failed=failed)).of(Message)[0]
    assert (request.branch, request.steps) == ("fix-retry", steps)


def test_a_prompt_that_only_the_queue_has_is_kept_once():
    def queue(operation, text):
        return {"type": "queue-operation", "operation": operation, "content": text}

    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Two"}}
    records = [user("Ask", "t1")]
    records += [queue(step, text) for text in ("One", "Two") for step in ("enqueue", "remove")]
    records += [attached, queue("enqueue", "Taken back"), queue("popAll", ""), assistant("Ok", "m")]
    assert read(records).texts == ["Ask", "One", "Two", "Ok"]


@pytest.mark.parametrize(
    ("host", "prompt", "words"),
    [
        ("claude-code", "<ide_selection>Always x</ide_selection>\nStill used?", "Still used?"),
        ("claude-code", "Why do I see <ide_selection> tags?", "Why do I see <ide_selection> tags?"),
        (
            "claude-code",
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
            "<command-args>the basket</command-args>",
            "/fix the basket",
        ),
        ("claude-code", '<scheduled-task name="a">\nCount.\n</scheduled-task>', ""),
        ("codex", "# Context from my IDE setup:\n\na.py\n\n## My request for Codex:\nWhy?", "Why?"),
        ("codex", "<heartbeat>\nCheck the tills.\n</heartbeat>", ""),
        ("gemini", "Read @a\n--- Content from referenced files ---\nLarch", "Read @a"),
        ("qwen", "Read @a\n--- Content from referenced files ---\nLarch", "Read @a"),
        ("pi", '<file name="a">\nLarch\n</file>\nSum it up', "Sum it up"),
        ("openclaw", "[cron:7 tills] Check the tills.", ""),
        ("opencode", "Review this as a wary reader would: the form", "/audit the form"),
        ("opencode", "Review this as you like", "Review this as you like"),
    ],
)
def test_a_hosts_text_is_taken_out_of_a_prompt(machine, host, prompt, words):
    template = "---\ndescription: x\n---\nReview this as a wary reader would: $ARGUMENTS\n"
    h.write(machine.home / "shop/.opencode/commands/audit.md", template)
    said = hosts.get(host).said_in(prompt, str(machine.home / "shop"))
    assert "".join(one.text for one in said) == words


def test_an_observers_session_is_left_out():
    assert read(h.claude_code(folder="/home/ann/.claude-mem/observer-sessions")).texts == []


def test_an_early_rollout_has_its_source_date_and_folder():
    found = read(h.json_lines(h.early_codex())).of(Message)
    assert [(one.text, one.said_at) for one in found] == [("Use grams.", h.START), ("Ok", h.START)]
    assert {(one.thread.source, one.thread.folder) for one in found} == {("codex", h.FOLDER)}


@pytest.mark.parametrize("source", h.FORMATS)
def test_an_unreadable_time_costs_no_message(source):
    text = h.json_lines(h.FORMATS[source]())
    for spelling in (f'"{h.iso(3)}"', str(h.ms(3)), str(h.at(3).timestamp())):
        text = text.replace(spelling, '"Invalid Date"')
    found = read(text)
    assert found.texts == [said for turn in h.TURNS for said in turn]
    assert ["'Invalid Date' is not a time" in one for one in found.warnings] == [True]


def test_a_paste_into_claude_ai_is_kept_and_an_upload_is_not():
    records = h.claude_ai([("Make a sign.", "Done")])
    records[0]["chat_messages"][0]["attachments"] = [
        {"file_name": "", "extracted_content": "Open at seven."},
        {"file_name": "a.pdf", "extracted_content": h.NOISE},
    ]
    assert read(records).texts == ["Make a sign.", "Open at seven.", "Done"]


def test_a_note_has_its_title_aliases_and_tags():
    text = "---\ndate: '{{date}}'\nseen by: Ann\naliases:\n  - Depot\ntags: [a, b]\n---\nIt sticks."
    (note,) = read(text, "Unit 4.md").of(Note)
    assert (note.title, note.text, note.metadata["tags"]) == ("Unit 4, Depot", "It sticks.", "a, b")


def test_a_whole_last_line_with_a_stray_comma_is_warned_of():
    line = json.dumps({"role": "user", "content": "Twine."})
    assert read(f"{line}\n{line[:-1]},}}\n").broken[0].startswith("line 2: not valid JSON")


def test_only_bytes_that_cannot_be_decoded_are_warned_of():
    assert read("It prints \ufffd for ä.", "a.txt").warnings == []
    assert "--encoding" in read("ä ö ".encode() + b"\xff.", "a.txt").warnings[0]
