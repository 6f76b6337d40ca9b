"""Anthropic's memory tool, with the SDK's own tool on a real folder as the oracle."""

import asyncio
import re

import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from anthropic.types.beta import BetaMemoryTool20250818ViewCommand

from aforesaid.adapters.anthropic import AsyncMemoryTool, MemoryTool
from tests.support.keys import github_token

NOTES = "/memories/notes.md"


@pytest.fixture
def tool(vault, user):
    return MemoryTool(vault, user=user)


def reply(tool, command, **fields):
    try:
        return tool.call({"command": command, **fields})
    except ToolError as error:
        return f"Error: {error}"


def test_it_answers_as_the_sdks_own_tool_does(tool, tmp_path):
    oracle = BetaLocalFilesystemMemoryTool(str(tmp_path))
    script = [
        ("view", {"path": "/memories"}),
        ("create", {"path": NOTES, "file_text": "one\r\n  two ✓\nthree\n\nfive\nsix\none\n"}),
        ("create", {"path": "/memories/a/b/c/deep.md", "file_text": "x" * 1500}),
        ("create", {"path": "/memories/a/big.md", "file_text": "x" * 2048}),
        ("create", {"path": "/memories/a.md", "file_text": ""}),
        ("create", {"path": "/memories/.hidden/h.md", "file_text": " "}),
        ("view", {"path": "/memories"}),
        ("view", {"path": "/memories/a"}),
        ("view", {"path": "/memories/a.md"}),
        ("view", {"path": "/memories/none"}),
        *(("view", {"path": NOTES, "view_range": r}) for r in ([2, 3], [0, -1], [6, 99], [4, 2])),
        *(
            ("str_replace", {"path": NOTES, "old_str": old, "new_str": "new\nlines"})
            for old in ("one", "absent", "five", "one\r")
        ),
        *(
            ("insert", {"path": path, "insert_line": line, "insert_text": text})
            for path in (NOTES, "/memories/a.md")
            for line, text in ((0, "top\n\n"), (1, ""), (3, "x"), (99, "x"), (-1, "x"))
        ),
        ("view", {"path": NOTES}),
        ("view", {"path": "/memories/a.md"}),
        ("rename", {"old_path": "/memories/a", "new_path": "/memories/x/y"}),
        ("rename", {"old_path": NOTES, "new_path": "/memories/x/notes.md"}),
        ("view", {"path": "/memories/x"}),
        ("delete", {"path": "/memories/x/y"}),
        ("delete", {"path": "/memories/x/y"}),
        ("view", {"path": "/memories"}),
    ]
    for command, fields in script:
        # A folder's size is its file system's business.
        ours, theirs = (
            re.sub(r"(?m)^\S+\t(?=/memories(/\w+)*/?$)", "", reply(each, command, **fields))
            for each in (tool, oracle)
        )
        assert ours == theirs, (command, fields)


@pytest.mark.parametrize(
    "path",
    [
        "/memories/../x",
        "/memories/a/../../x",
        "/memoriesx",
        "memories/x",
        "/",
        "",
        "/memories/..\\x",
        "/memories/a\nb",
        "/memories/a\0",
        None,
        7,
    ],
)
def test_no_path_leaves_memories(tool, vault, user, path):
    reply(tool, "create", path=NOTES, file_text="Kept.")
    for command in ("view", "create", "str_replace", "insert", "delete", "rename"):
        fields = {"file_text": "x", "old_str": "x", "insert_line": 0, "insert_text": "x"}
        assert reply(tool, command, path=path, old_path=NOTES, new_path=path, **fields).startswith(
            "Error"
        )
    assert [file.key for file in vault.documents.list(user=user)] == [NOTES]


@pytest.mark.parametrize(
    ("command", "fields", "complaint"),
    [
        ("delete", {"path": "/memories/"}, "cannot be deleted"),
        ("format", {}, "Unknown command"),
        ("create", {"path": NOTES}, "needs `file_text`"),
        ("create", {"path": "/memories", "file_text": "x"}, "already exists"),
        ("create", {"path": "/memories/a", "file_text": "x"}, "already exists"),
        ("create", {"path": f"{NOTES}/x", "file_text": "x"}, "is a file"),
        ("create", {"path": NOTES, "file_text": github_token()}, "secret"),
        ("rename", {"old_path": NOTES, "new_path": "/memories/a/b.md"}, "already exists"),
        ("rename", {"old_path": "/memories/a", "new_path": "/memories/a/c"}, "into itself"),
        ("insert", {"path": NOTES, "insert_line": "1", "insert_text": "x"}, "insert_line"),
        ("view", {"path": NOTES, "view_range": "1-2"}, "view_range"),
        ("str_replace", {"path": NOTES, "old_str": ""}, "did not appear"),
    ],
)
def test_a_bad_command_is_explained_and_changes_nothing(
    tool, vault, user, command, fields, complaint
):
    for path in (NOTES, "/memories/a/b.md"):
        reply(tool, "create", path=path, file_text="Kept.")
    before = vault.documents.list(user=user)
    with pytest.raises(ToolError, match=complaint):
        tool.call({"command": command, **fields})
    assert vault.documents.list(user=user) == before


def test_nothing_that_a_model_does_loses_text_but_clearing_does(tool, vault, user):
    reply(tool, "create", path=NOTES, file_text="First.")
    reply(tool, "create", path="/memories//./notes.md", file_text="Second. Extra.")
    reply(tool, "str_replace", path=NOTES, old_str=" Extra.")
    file = vault.documents.get(NOTES, user=user)
    reply(tool, "delete", path=NOTES)
    texts = [version.text for version in vault.history(file.id, user=user)]
    assert texts[:3] == ["First.", "Second. Extra.", "Second."]
    reply(tool, "create", path=NOTES, file_text="Again.")
    elsewhere = MemoryTool(vault, user=user, project="shop")
    reply(elsewhere, "create", path=NOTES, file_text="The shop's.")
    tool.clear_all_memory()
    assert [memory.text for memory in vault.list(user=user, state="any")] == ["The shop's."]


def test_a_pinned_file_is_the_users_alone_to_change(tool, vault, user):
    reply(tool, "create", path=NOTES, file_text="Kept.")
    vault.edit(vault.documents.get(NOTES, user=user).id, pinned=True, user=user)
    for command in ("create", "delete", "str_replace"):
        assert "pinned" in reply(tool, command, path=NOTES, file_text="x", old_str="Kept")


def test_a_long_view_says_that_it_is_cut(tool):
    reply(tool, "create", path=NOTES, file_text="\n".join(["-" * 99] * 200))
    assert reply(tool, "view", path=NOTES).endswith("[Cut here, of 200 lines. Use view_range.]")


def test_edits_made_at_once_all_land(vault, user):
    async def edit():
        tool = AsyncMemoryTool(vault, user=user)
        await tool.call({"command": "create", "path": NOTES, "file_text": ""})
        insert = {"command": "insert", "path": NOTES, "insert_line": 0}
        await asyncio.gather(*(tool.call(insert | {"insert_text": f"line {n}"}) for n in range(8)))
        return await tool.view(BetaMemoryTool20250818ViewCommand(command="view", path=NOTES))

    assert asyncio.run(edit()).count("\tline ") == 8
