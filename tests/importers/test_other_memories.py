"""claude-mem's database, and Claude Code's own memory files."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.profile import Profile

SCHEMA = """
create table sdk_sessions (id integer primary key, content_session_id, memory_session_id, project);
create table user_prompts (id integer primary key, content_session_id, prompt_text, created_at);
create table observations (id integer primary key, memory_session_id, project, type, title,
    subtitle, narrative, text, facts, files_modified, created_at);
create table session_summaries (id integer primary key, memory_session_id, project, request,
    learned, next_steps, created_at);
create table tool_uses (id integer primary key, content_session_id, project, cwd);
"""
THEN = "2026-03-14T09:30:00.000Z"
FEEDBACK = """---
name: no-mocks
description: Tests use the real database
metadata:
  type: feedback
---

Never mock PostgreSQL.

**Why:** a mocked migration passed and then failed in production.
"""


@pytest.fixture
def profile(tmp_path):
    with Profile(tmp_path) as profile:
        profile.environment["AFORESAID_EMBEDDING"] = "off"
        yield profile


def sessions_folder(profile, folder):
    sessions = profile.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
    (sessions / "memory").mkdir(parents=True)
    return sessions


def write_database(profile):
    observed = ("Exports use a queue", "Writes locked", "Direct writes hit contention.", None)
    rows = {
        "sdk_sessions": [("s1", "m1", "project"), ("s2", "m2", "project/fix"), ("s3", "m3", "old")],
        "user_prompts": [("s1", "Why do exports lock?", THEN), ("s1", "[media prompt]", THEN)],
        "observations": [
            ("m1", "project", "decision", *observed, '["One worker"]', '["queue.py"]', THEN),
            ("m1", "project", "sensitive", "Salaries", None, "Ann earns more.", *[None] * 3, THEN),
            ("m3", "old", "bugfix", None, None, None, "Retries were endless.", "[{", None, THEN),
        ],
        "session_summaries": [("m2", "project/fix", "Mend retries", "Jitter helps", "", THEN)],
        "tool_uses": [("s1", "project", str(profile.project))],
    }
    (profile.home / ".claude-mem").mkdir()
    with closing(sqlite3.connect(profile.home / ".claude-mem/claude-mem.db")) as database, database:
        database.executescript(SCHEMA)
        for table, values in rows.items():
            database.executemany(
                f"insert into {table} values (null{',?' * len(values[0])})", values
            )


def stored(profile):
    with profile.open_vault() as vault:
        return {(one.text, one.kind, one.origin, one.project) for one in vault.list()}


def test_claude_mems_notes_are_model_written_and_in_their_folders_project(profile):
    write_database(profile)
    summary = json.loads(profile.run("import", "--json"))
    here = str(profile.project)
    decision = (
        "Exports use a queue. Writes locked\n\nDirect writes hit contention.\n\n- One worker\n\n"
        "Changed: queue.py"
    )
    assert stored(profile) == {
        ("Why do exports lock?", "message", "person", here),
        (decision, "decision", "model", here),
        ("Request: Mend retries\n\nLearned: Jitter helps", "fact", "model", here),
        ("Retries were endless.", "lesson", "model", "old"),
    }
    assert summary["skipped"]["marked sensitive"] == 1
    assert json.loads(profile.run("import", "--json"))["added"] == 0
    with profile.open_vault() as vault:
        assert {one.said_at.date().isoformat() for one in vault.list()} == {"2026-03-14"}


def test_a_prompt_that_the_vault_has_from_the_agent_is_not_added_again(profile):
    with profile.open_vault() as vault:
        said = [("user", "Why do exports lock?"), ("assistant", "They share a row.")]
        messages = [{"role": role, "content": text} for role, text in said]
        vault.capture(messages, session="s1", turn="t1", project=str(profile.project))
    write_database(profile)
    profile.run("import")
    assert profile.texts() == ["They share a row.", "Why do exports lock?"]


def test_memory_files_are_model_written_whatever_their_shape(profile):
    memory = sessions_folder(profile, profile.project) / "memory"
    index = "# Memory\n- [No mocks](no-mocks.md) — real database\n\n## Ports\nStaging is on 5433.\n"
    (memory / "MEMORY.md").write_text(index)
    (memory / "no-mocks.md").write_bytes(FEEDBACK.replace("\n", "\r\n").encode("utf-8-sig"))
    gone = sessions_folder(profile, "/gone/my.app")
    (gone / "s.jsonl").write_text(json.dumps({"type": "summary", "cwd": "/gone/my.app"}) + "\n")
    (gone / "memory/MEMORY.md").write_text("Deploys are on Tuesdays.")

    profile.run("import", str(profile.home / ".claude/projects"))
    feedback = f"Tests use the real database\n\n{FEEDBACK.rpartition('---')[2].strip()}"
    assert stored(profile) == {
        ("# Memory\n## Ports\n\nStaging is on 5433.", "fact", "model", str(profile.project)),
        (feedback, "preference", "model", str(profile.project)),
        ("Deploys are on Tuesdays.", "fact", "model", "/gone/my.app"),
    }
    assert json.loads(profile.run("import", "--json"))["added"] == 0


def test_an_excluded_folders_notes_stay_out(profile):
    write_database(profile)
    (sessions_folder(profile, profile.project) / "memory/no-mocks.md").write_text(FEEDBACK)
    profile.run("import", AFORESAID_EXCLUDED_FOLDERS=str(profile.project))
    assert {text for text, *_ in stored(profile)} == {"Retries were endless."}
