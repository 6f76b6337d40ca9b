"""A new session is told the last real work, and what may be out of date is marked."""

import pytest

from aforesaid.engine.trace import marks
from tests.support.talk import assistant, at, user

REPORT = (
    "The queue now backs off exponentially, up to a minute. "
    + "I went through each caller and adjusted its timeout. " * 20
    + "The jitter is not yet tested. That is all for the worker."
)


def work(vault, session, day, branch, *turns):
    for number, (request, answer, *edits) in enumerate(turns):
        vault.capture(
            [user(request), *([assistant(answer)] if answer else [])],
            session=session,
            turn=str(number),
            project="p",
            said_at=at(1, day, minute=number),
            branch=branch,
            steps=[{"edit": path, "size": 1000} for path in edits],
        )


def opening(vault, prompt="Where were we?", branch="retry", **options):
    return vault.recall(prompt, session="new", project="p", branch=branch, opening=True, **options)


def handed(vault, prompt, branch):
    hits = opening(vault, prompt, branch, preview=True).hits
    return "\n".join(hit.excerpt for hit in hits if "brief" in hit.signals)


@pytest.fixture
def worked(vault):
    work(
        vault,
        "one",
        1,
        "retry",
        ("Make the queue retry with backoff", "Shall I cap it?"),
        ("yes", REPORT, "src/queue.py", "src/worker.py"),
        ("commit it", "Committed as 1a2b3c."),
    )
    work(vault, "two", 2, "retry", ("thanks, push it", "Pushed."))
    work(vault, "three", 3, "logo", ("Swap the logo", "The logo is a heron now.", "logo.svg"))
    return vault


def test_it_tells_the_last_real_work_on_this_branch(worked):
    request, files, result, *ending = handed(worked, "Where were we?", "retry").splitlines()
    assert request == "Make the queue retry with backoff"
    assert files == "[edited src/queue.py, src/worker.py]"
    assert result.startswith("The queue now backs off")
    assert result.endswith("… The jitter is not yet tested.")
    assert ending == ["Committed as 1a2b3c.", "Pushed."]
    for prompt in ("continue", "ok, let's pick this back up"):
        assert handed(worked, prompt, "retry") == handed(worked, "Where were we?", "retry")
    assert opening(worked, "Now cap the jitter at a tenth of each delay").tokens <= 300


def test_work_on_another_branch_is_told_if_asked_for_or_related_and_names_its_branch(worked):
    assert "(on branch logo) " in opening(worked, branch="new", preview=True).text
    assert "heron" in handed(worked, "Make the heron logo blue", "new")
    assert not handed(worked, "Upgrade the billing library to version nine", "new")
    assert "on branch" not in opening(worked, branch="logo").text


def test_on_the_trunk_an_unrelated_task_gets_none(vault):
    work(vault, "one", 1, "main", ("Make the queue retry", REPORT, "src/queue.py"))
    assert not handed(vault, "Translate the landing page into Finnish and Swedish for May", "main")
    assert handed(vault, "The queue still floods the worker after a restart", "main")


def test_a_request_that_was_never_answered_says_so(vault):
    work(vault, "one", 1, "retry", ("Port the lexer", REPORT), ("Now port the grammar", None))
    assert "Now port the grammar\n[no answer was recorded]" in handed(vault, "continue", "retry")


@pytest.mark.parametrize(
    ("size", "remark"),
    [
        (1100, ""),
        (300, "(queue.py has changed much since) "),
        (None, "(queue.py has since been deleted or moved) "),
    ],
)
def test_a_quotation_about_a_file_that_changed_says_so(vault, tmp_path, size, remark):
    work(vault, "one", 1, "retry", ("Add a retry", "It backs off now.", "queue.py"))
    if size:
        (tmp_path / "queue.py").write_bytes(b"x" * size)
    block = opening(vault)
    assert (
        f"[{block.hits[0].memory.short_id}] {remark}2025"
        in marks.with_changes(block, tmp_path, 999).text
    )
    assert marks.with_changes(block, tmp_path, block.tokens).text == block.text
