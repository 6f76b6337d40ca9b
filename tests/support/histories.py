"""One conversation, as each program that we import from writes it down, noise included."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import zstandard

START = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
FOLDER = "/work/shop"
TURNS = [
    ("We rotated the certificates yesterday.", "Noted: they are good for ninety days."),
    ("Where is the café's office?", "In Łódź ✓\n\n    second floor"),
    ("yes", "Invoices are rounded half-even."),
]
NOISE = "NOISE"
"""Stands for narration, tool output, injected text and all else that must not be stored."""


def at(number):
    """When the request (even) or answer (odd) with this number was said."""
    return START + timedelta(minutes=number)


def iso(number):
    return at(number).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ms(number):
    return int(at(number).timestamp() * 1000)


def said(turns=TURNS):
    """The (role, text, time) of every message that an import should keep."""
    texts = [text for turn in turns for text in turn]
    return [("assistant" if n % 2 else "user", text, at(n)) for n, text in enumerate(texts)]


def _numbered(turns):
    return [(f"t{n}", 2 * n, *turn) for n, turn in enumerate(turns)]


def _blocks(text):
    return [{"type": "text", "text": text}]


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def claude_code_user(content, turn, number=0, **fields):
    message = {"role": "user", "content": content}
    common = {"sessionId": "s1", "cwd": FOLDER, "timestamp": iso(number), "isSidechain": False}
    return {"type": "user", "promptId": turn, "message": message} | common | fields


def claude_code_assistant(content, message_id, number=1, stop="end_turn", **fields):
    blocks = _blocks(content) if isinstance(content, str) else content
    message = {"id": message_id, "role": "assistant", "content": blocks, "stop_reason": stop}
    common = {"sessionId": "s1", "cwd": FOLDER, "timestamp": iso(number), "isSidechain": False}
    return {"type": "assistant", "message": message} | common | fields


def claude_code(turns=TURNS, session="s1", folder=FOLDER):
    records = [{"type": "summary", "summary": NOISE}, {"type": "of-the-future", "sessionId": "s1"}]
    for turn, n, request, answer in _numbered(turns):
        records += [
            claude_code_user(request, turn, n, origin={"kind": "human"}),
            {
                "type": "attachment",
                "attachment": {"type": "hook_additional_context", "content": [NOISE]},
            },
            claude_code_assistant(NOISE, f"a{n}", n, stop="tool_use"),
            claude_code_assistant([{"type": "tool_use", "name": "Read"}], f"a{n}", n, "tool_use"),
            claude_code_user([{"type": "tool_result", "content": NOISE}], turn, n),
            claude_code_assistant([{"type": "thinking", "thinking": NOISE}], f"b{n}", n + 1),
            claude_code_assistant(answer, f"b{n}", n + 1),
        ]
    return [one | {"sessionId": session, "cwd": folder} if "cwd" in one else one for one in records]


def codex_event(number, **payload):
    return {"timestamp": iso(number), "type": "event_msg", "payload": payload}


def codex(turns=TURNS, session="s1", folder=FOLDER, subagent=False):
    meta = {"id": session, "cwd": folder, "thread_source": "subagent" if subagent else "user"}
    records = [{"timestamp": iso(0), "type": "session_meta", "payload": meta}]
    for turn, n, request, answer in _numbered(turns):
        context = {"type": "message", "role": "user", "content": _blocks(NOISE)}
        output = {"type": "function_call_output", "call_id": "c", "output": NOISE}
        records += [
            codex_event(n, type="task_started", turn_id=turn),
            {"type": "response_item", "payload": context},
            *(
                codex_event(
                    n,
                    type="item_completed",
                    turn_id=turn,
                    item={"type": kind, "content": _blocks(text)},
                )
                for kind, text in [("UserMessage", request), ("AgentMessage", NOISE)]
            ),
            {"type": "response_item", "payload": output},
            codex_event(n + 1, type="task_complete", turn_id=turn, last_agent_message=answer),
        ]
    return records


def early_codex():
    context = f"<environment_context>\n<cwd>{FOLDER}</cwd>\n</environment_context>"
    said = [("user", context), ("user", "Use grams."), ("assistant", "Ok")]
    return [{"id": "s1", "timestamp": iso(0), "instructions": None}] + [
        {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
        for role, text in said
    ]


def deepseek(turns=TURNS, session="s1", folder=FOLDER, subagent=False):
    header = {"type": "session", "version": 4, "id": session, "createdAt": ms(0), "cwd": folder}
    records = [header | ({"origin": "subagent"} if subagent else {})]
    for _, n, request, answer in _numbered(turns):
        turn = {"turn": n // 2 + 1}
        events = [
            ("turn/start", n, turn),
            ("user/message", n, {"content": _blocks(request), "source": {"kind": "user"}}),
            ("user/message", n, {"content": _blocks(NOISE), "source": {"kind": "aforesaid"}}),
            ("assistant/message", n, turn | {"message": {"content": _blocks(NOISE)}}),
            ("tool/result", n, turn | {"message": {"content": _blocks(NOISE)}}),
            ("assistant/message", n + 1, turn | {"message": {"content": _blocks(answer)}}),
            ("turn/end", n + 1, turn | {"reason": {"kind": "completed"}}),
        ]
        records += [{"type": kind, "time": ms(when), "data": data} for kind, when, data in events]
    return records


def gemini(turns=TURNS, session="s1", folder=FOLDER, subagent=False):
    def record(key, number, kind, content, **fields):
        return {"id": key, "timestamp": iso(number), "type": kind, "content": content} | fields

    records = [
        {"sessionId": session, "projectHash": "97f9", "kind": "subagent" if subagent else "main"},
        record("c", 0, "user", [{"text": f"<session_context>{NOISE}</session_context>"}]),
    ]
    for turn, n, request, answer in _numbered(turns):
        context = {"text": f"<hook_context>&lt;m&gt;{NOISE}</hook_context>"}
        records += [
            record(f"u{turn}", n, "user", [{"text": request}, context]),
            {"$set": {"lastUpdated": iso(n)}},
            record(f"n{turn}", n, "gemini", NOISE),
            record(f"n{turn}", n, "gemini", NOISE, toolCalls=[{"name": "read_file"}]),
            record(f"r{turn}", n, "user", [{"functionResponse": {"response": NOISE}}]),
            {"$patch": {"removeIds": [f"u{turn}"]}},
            record(f"a{turn}", n + 1, "gemini", answer),
        ]
    return records


def openclaw_message(role, text, number=0, **fields):
    message = {"role": role, "content": _blocks(text)} | fields
    return {"type": "message", "timestamp": iso(number), "message": message}


def openclaw(turns=TURNS, session="s1", folder=FOLDER, sender=None):
    records = [{"type": "session", "version": 4, "id": session, "timestamp": iso(0), "cwd": folder}]
    for _, n, request, answer in _numbered(turns):
        records += [
            {"type": "custom", "data": NOISE},
            openclaw_message("user", f"/status {NOISE}", n),
            openclaw_message("user", request, n, __openclaw=sender or {"senderIsOwner": True}),
            openclaw_message("assistant", NOISE, n, stopReason="toolUse"),
            openclaw_message("toolResult", NOISE, n),
            openclaw_message("assistant", answer, n + 1, stopReason="stop"),
        ]
    return records


def pi(turns=TURNS, session="s1", folder=FOLDER):
    return [one for one in openclaw(turns, session, folder) if "/status" not in json.dumps(one)]


def copilot(turns=TURNS, session="s1", folder=FOLDER):
    events = [("session.start", 0, {"sessionId": session, "context": {"cwd": folder}})]
    for _, n, request, answer in _numbered(turns):
        events += [
            ("user.message", n, {"content": request, "transformedContent": NOISE}),
            ("user.message", n, {"content": NOISE, "source": "skill-pdf"}),
            ("assistant.message", n, {"content": NOISE, "toolRequests": [{"name": "view"}]}),
            ("tool.execution_complete", n, {"success": True, "result": {"content": NOISE}}),
            ("assistant.message", n + 1, {"content": answer, "toolRequests": []}),
        ]
    return [{"type": kind, "timestamp": iso(n), "data": data} for kind, n, data in events]


def qwen(turns=TURNS, session="s1", folder=FOLDER):
    def record(kind, number, *parts):
        provenance = "real_user" if kind == "user" else kind
        common = {"parentUuid": None, "sessionId": session, "cwd": folder, "timestamp": iso(number)}
        return common | {"type": kind, "provenance": provenance, "message": {"parts": list(parts)}}

    tag, records = "qwen:user-prompt-submit-context", [record("system", 0)]
    for _, n, request, answer in _numbered(turns):
        records += [
            record("user", n, {"text": request}, {"text": f"<{tag}>\n{NOISE}\n</{tag}>"}),
            record("assistant", n, {"text": NOISE}, {"functionCall": {"name": "glob"}}),
            record("tool_result", n, {"functionResponse": {"response": {"output": NOISE}}}),
            record("assistant", n + 1, {"text": NOISE, "thought": True}, {"text": answer}),
        ]
    return records


def opencode(turns=TURNS, session="s1", folder=FOLDER, subagent=False):
    def message(key, number, parts, **fields):
        return {"info": {"id": key, "time": {"created": ms(number)}} | fields, "parts": parts}

    messages = []
    for turn, n, request, answer in _numbered(turns):
        injected = {"type": "text", "synthetic": True, "text": NOISE}
        thinking = {"type": "reasoning", "text": NOISE}
        key = f"{session}{turn}"
        reply = {"role": "assistant", "parentID": key}
        messages += [
            message(key, n, [injected, *_blocks(request)], role="user", summary={"diffs": []}),
            message(f"{key}a", n, _blocks(NOISE), finish="tool-calls", **reply),
            message(f"{key}b", n + 1, [thinking, *_blocks(answer)], finish="stop", **reply),
            message(f"{key}c", n + 1, _blocks(NOISE), finish="stop", summary=True, **reply),
        ]
    info = {"id": session, "directory": folder, "parentID": "s0" if subagent else None}
    return [{"info": info, "messages": messages}]


def chatgpt_node(key, parent, role, parts, number=None, kind="text", **fields):
    message = {
        "id": key,
        "author": {"role": role},
        "create_time": None if number is None else at(number).timestamp(),
        "content": {"content_type": kind, "parts": parts},
    }
    return {"id": key, "parent": parent, "message": message | fields}


def chatgpt_conversation(nodes, session="s1", **fields):
    mapping = {"root": {"id": "root", "parent": None, "message": None}}
    mapping |= {node["id"]: node for node in nodes}
    outline = {"title": "Shop", "create_time": at(0).timestamp(), "conversation_id": session}
    return outline | {"mapping": mapping, "current_node": list(mapping)[-1]} | fields


def chatgpt(turns=TURNS, session="s1"):
    nodes, parent = [], "root"
    for turn, n, request, answer in _numbered(turns):
        nodes += [
            chatgpt_node(f"i{turn}", parent, "user", [NOISE], kind="user_editable_context"),
            chatgpt_node(f"u{turn}", f"i{turn}", "user", [request], n),
            chatgpt_node(f"x{turn}", f"u{turn}", "assistant", [NOISE], n),
            chatgpt_node(f"c{turn}", f"u{turn}", "assistant", [NOISE], n, recipient="web"),
            chatgpt_node(f"r{turn}", f"c{turn}", "tool", [NOISE], n),
            chatgpt_node(parent := f"a{turn}", f"r{turn}", "assistant", [answer], n + 1),
        ]
    return [chatgpt_conversation(nodes, session)]


def claude_ai_message(key, parent, sender, content, number=0):
    fields = {"uuid": key, "parent_message_uuid": parent, "sender": sender, "text": NOISE}
    return fields | {"content": content, "created_at": iso(number)}


def claude_ai(turns=TURNS, session="s1"):
    messages, parent = [], "00000000-0000-4000-8000-000000000000"
    for turn, n, request, answer in _numbered(turns):
        injected = {"type": "injected_prompt_block", "text": NOISE}
        thinking = {"type": "thinking", "thinking": NOISE}
        messages += [
            claude_ai_message(f"u{turn}", parent, "human", [injected, *_blocks(request)], n),
            claude_ai_message(f"x{turn}", f"u{turn}", "assistant", _blocks(NOISE), n),
            claude_ai_message(
                parent := f"a{turn}", f"u{turn}", "assistant", [thinking, *_blocks(answer)], n + 1
            ),
        ]
    return [{"uuid": session, "name": "Shop", "created_at": iso(0), "chat_messages": messages}]


def chat(turns=TURNS, session="s1"):
    records = [{"role": "system", "content": NOISE}]
    for _, n, request, answer in _numbered(turns):
        records += [
            {"role": "user", "content": request, "timestamp": iso(n)},
            {"role": "assistant", "content": NOISE, "tool_calls": [{"id": "c"}]},
            {"role": "tool", "content": NOISE},
            {"role": "assistant", "content": _blocks(answer), "timestamp": iso(n + 1)},
        ]
    return [record | {"session_id": session} for record in records]


HOSTS = {
    "claude-code": claude_code,
    "codex": codex,
    "deepseek": deepseek,
    "gemini": gemini,
    "openclaw": openclaw,
    "opencode": opencode,
    "copilot": copilot,
    "qwen": qwen,
    "pi": pi,
}
FORMATS = HOSTS | {"chatgpt": chatgpt, "claude-ai": claude_ai, "import": chat}
"""The builder of each format's records, by the source that its messages get."""


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def install(home, host, **options):
    """Put one session where this coding agent keeps its history, and return the file."""
    records = HOSTS[host](**options)
    session, text = options.get("session", "s1"), json_lines(records)
    if host == "claude-code":
        return write(home / f".claude/projects/-work-shop/{session}.jsonl", text)
    if host == "codex":
        return write(home / f".codex/sessions/2024/03/01/rollout-{session}.jsonl", text)
    if host == "deepseek":
        frames = b"".join(zstandard.compress(json_lines([one]).encode()) for one in records)
        return write(home / f".dsh/sessions/--work-shop--/{session}/session.v4.jsonl.zstd", frames)
    if host == "gemini":
        write(home / f".gemini/tmp/{session}/.project_root", options.get("folder", FOLDER))
        return write(home / f".gemini/tmp/{session}/chats/session-{session}.jsonl", text)
    if host == "copilot":
        return write(home / f".copilot/session-state/{session}/events.jsonl", text)
    if host == "qwen":
        return write(home / f".qwen/projects/-work-shop/chats/{session}.jsonl", text)
    if host == "pi":
        return write(home / f".pi/agent/sessions/--work-shop--/{session}.jsonl", text)
    if host == "openclaw":
        return add_to_openclaw(home, records, f"agent:main:explicit:{session}")
    return _add_to_opencode(home, records[0])


def _database(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")
    return closing(database)


def add_to_openclaw(home, records, key):
    path = home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"
    schema = """
        CREATE TABLE IF NOT EXISTS session_windows (session_id, session_key, channel);
        CREATE TABLE IF NOT EXISTS transcript_events (session_id, seq, event_json, event_zstd);
    """
    with _database(path, schema) as database:
        session = records[0]["id"]
        database.execute("INSERT INTO session_windows VALUES (?, ?, 'telegram')", [session, key])
        for seq, text in enumerate(map(json.dumps, records)):
            stored = (text, None) if seq % 2 else (None, zstandard.compress(text.encode()))
            database.execute(
                "INSERT INTO transcript_events VALUES (?, ?, ?, ?)", [session, seq, *stored]
            )
    return path


def _add_to_opencode(home, export):
    path = home / ".local/share/opencode/opencode.db"
    schema = """
        CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created);
        CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
        CREATE TABLE IF NOT EXISTS part (id, message_id, data);
    """
    with _database(path, schema) as database:
        session = export["info"]
        row = [session["id"], session["parentID"], session["directory"]]
        database.execute("INSERT INTO session VALUES (?, ?, ?, 0)", row)
        for message in export["messages"]:
            info = dict(message["info"])
            key = info.pop("id")
            row = [key, session["id"], info["time"]["created"], json.dumps(info)]
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            for number, part in enumerate(message["parts"]):
                row = [f"{key}p{number}", key, json.dumps(part)]
                database.execute("INSERT INTO part VALUES (?, ?, ?)", row)
    return path
