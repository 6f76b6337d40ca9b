"""Which failures are one error, and which of them were overcome."""

import pytest

import aforesaid
from aforesaid.engine.trace.errors import causes
from tests.support.talk import assistant, user

MODULE = "ModuleNotFoundError: No module named 'yaml'"


def are_alike(one, other):
    return any(cause.is_like(second) for cause in causes(one) for second in causes(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (MODULE, f"tests/test_a.py:3: in <module>\nE   {MODULE}\n1 error in 0.12s"),
        ("bash: line 1: jq: command not found", "/bin/sh: 4: jq: not found"),
        (
            "src/a.ts(3,1): error TS2307: Cannot find 'zod'",
            "b.ts:9:2 - error TS2307: Cannot find 'zod'",
        ),
        (
            "12:00:01 Error: EADDRINUSE: address in use :::3000",
            "Error: EADDRINUSE: address in use :::81",
        ),
        (
            "fatal: Unable to create '/a/.git/index.lock'",
            r"fatal: Unable to create 'C:\b\index.lock'",
        ),
        ("upload 9f3a77c1 refused: quota exceeded", "upload 02bb41de refused: quota exceeded"),
        ("ENOENT: no such file, open '/a/.env'", "web:dev: ENOENT: no such file, open '/b/.env'"),
    ],
)
def test_paths_numbers_and_launchers_make_no_difference(one, other):
    assert are_alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (MODULE, "ModuleNotFoundError: No module named 'numpy'"),
        ("bash: jq: command not found", "bash: docker: command not found"),
        ("error: Cannot find module '../a.json'", "error: Cannot find module '@app/core'"),
        ("ENOENT: no such file, open '/a/.env'", "ENOENT: no such file, open '/a/key.pem'"),
    ],
)
def test_what_is_named_does(one, other):
    assert not are_alike(one, other)


@pytest.mark.parametrize(
    "error",
    [
        "Exit code 1",
        "Process exited with code 2",
        'error: script "test" exited with code 1\n[lint] ERROR task failed',
        "make: *** [Makefile:3: all] Error 1",
        "E   assert 3 == 4\nFAILED tests/test_a.py::test_sum - assert 3 == 4\n1 failed in 1s",
        "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3, want 4\nFAIL",
        "Tests:       1 failed, 4 passed, 5 total\nTest Suites: 1 failed, 1 total",
        "CONFLICT (content): Merge conflict in a.py",
    ],
)
def test_an_everyday_failure_has_no_cause(error):
    assert causes(error) == []


@pytest.mark.parametrize(
    ("steps", "answer", "is_told"),
    [
        ([{"run": "PYTHONPATH=vendor pytest"}], "Done.", True),
        ([{"run": "uv run pytest"}], "Done.", True),
        ([{"edit": "pyproject.toml"}], "Fixed by adding PyYAML.", True),
        ([], "No module named yaml. Shall I install it?", False),
        ([{"run": "pytest"}], "Done.", False),
        ([{"edit": "README.md"}], "I reworded the introduction.", False),
        ([{"run": "pip install yaml"}], "I could not fix it, because PyPI is down.", False),
    ],
)
def test_only_a_failure_that_was_overcome_is_told(tmp_path, steps, answer, is_told):
    failure = {"run": "pytest", "error": MODULE}
    with aforesaid.open(tmp_path / "v.db", settings=aforesaid.Settings(embedding="off")) as vault:
        vault.capture([user("Test it"), assistant(answer)], session="s", steps=[failure, *steps])
        assert bool(vault.recall_step(failure).text) is is_told
