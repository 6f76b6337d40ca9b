import itertools
import json
import shlex
import stat
import sys
import time
from datetime import UTC, datetime, timedelta

import click
import click.testing
import pytest
from click.testing import CliRunner
from inline_snapshot import snapshot

import aforesaid
from aforesaid.cli import cli, options
from aforesaid.engine.notes import writing
from aforesaid.values import moments
from tests.support.keys import github_token
from tests.support.mock_writer import MockWriter, note

NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def vault(tmp_path, monkeypatch):
    """A scratch vault with a fixed clock, in which notes get the ids n0000001, n0000002…"""
    numbers = itertools.count(1)

    def open_vault(location=None, **more):
        return aforesaid.open(location, clock=lambda: NOW, surface="cli", **more)

    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        patch.delenv("AFORESAID_VAULT", raising=False)
        patch.setenv("AFORESAID_HOME", str(tmp_path / "home"))
        patch.setenv("AFORESAID_EMBEDDING", "off")
        patch.setenv("TZ", "UTC")
        time.tzset()
        patch.setattr(moments, "now", lambda: NOW)
        patch.setattr(options, "open_vault", open_vault)
        patch.setattr(writing, "random_id", lambda: f"n{next(numbers):07}00000000")
        with open_vault() as vault:
            yield vault
    time.tzset()


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(click.testing._NamedTextIOWrapper, "isatty", lambda self: self is sys.stdin)


def attempt(line, input=None):
    return CliRunner().invoke(cli, shlex.split(line), input=input, catch_exceptions=False)


def run(line, input=None):
    result = attempt(line, input)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(line):
    return json.loads(run(f"{line} --json"))


def turn(vault, request, answer="Done.", **labels):
    messages = [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]
    return vault.capture(messages, **{"session": "s1", "turn": request} | labels).memories


def test_a_decision_from_its_reason_to_its_successor():
    assert run(
        "remember Use the queue --kind decision --because 'writes lock' --project shop"
    ) == snapshot("""\
n0000001  2026-03-02 09:30 · decision · shop
  Use the queue
  because: writes lock
""")
    assert [memory["text"] for memory in data("list --open")] == ["Use the queue"]
    run("outcome n0000001 It lost jobs")
    assert data("list --open") == []
    run(
        "remember 'Use direct writes' --supersedes n0000001 --expires 7d --metadata ticket=41 --pin"
    )
    assert run("list --state any") == snapshot("""\
n0000002  2026-03-02 09:30 · decision · shop · pinned · expires 2026-03-09 09:30
  Use direct writes
n0000001  2026-03-02 09:30 · decision · shop · superseded by n0000002
  Use the queue
  because: writes lock
  outcome: It lost jobs
""")
    assert run("show n0000002") == snapshot("""\
n0000002  2026-03-02 09:30 · decision · shop · pinned · expires 2026-03-09 09:30
  Use direct writes

id        n000000200000000
source    cli
metadata  {"ticket": 41}
""")
    assert run("history n0000001") == snapshot("""\
v1  2026-03-02 09:30 · created
  Use the queue
  because: writes lock
v2  2026-03-02 09:30 · outcome
  outcome: It lost jobs
v3  2026-03-02 09:30 · superseded by n0000002
""")


def test_reinstate_brings_back_what_was_superseded_or_retired():
    run("remember Old")
    run("remember New")
    run("supersede n0000001 --by n0000002")
    assert "aforesaid reinstate n0000001" in attempt("reinstate n0000002").stderr
    run("retire n0000002")
    assert data("list") == []
    run("reinstate n0000001")
    assert [memory["text"] for memory in data("list")] == ["Old"]


def test_editing_changes_only_what_is_named():
    run("remember First --because why --expires 2026-04-01 --metadata a=1")
    assert data("edit n0000001 Second --metadata b=x")["metadata"] == {"a": 1, "b": "x"}
    cleared = data("edit n0000001 --because '' --no-expiry")
    assert (cleared["text"], cleared["because"], cleared["expires_at"]) == ("Second", None, None)
    reverted = data("edit n0000001 --revert-to 1")
    assert (reverted["text"], reverted["because"], reverted["version"]) == ("First", "why", 4)
    assert [data(f"{command} n0000001")["pinned"] for command in ("pin", "unpin")] == [True, False]


def test_editing_with_only_an_id_opens_the_editor(terminal, monkeypatch):
    run("remember First")
    monkeypatch.setattr(click, "edit", lambda text, **how: f"{text} and second\n")
    assert data("edit n0000001")["text"] == "First and second"


def test_a_note_from_standard_input_is_masked_and_says_so():
    result = attempt("remember -", f"\ufeffŁódź uses {github_token()}\n")
    assert "masked" in result.stderr
    assert data("show n0000001")["text"] == "Łódź uses [REDACTED]"


def test_standard_input_is_read_as_unicode_or_refused():
    run("remember -", "Łódź\r\ncafé\r\n".encode("utf-16"))
    assert "UTF-8" in attempt("remember -", "café au lait".encode("cp1252")).stderr
    assert "limit" in attempt("remember -", "word " * 500_000).stderr
    assert [memory["text"] for memory in data("list")] == ["Łódź\ncafé"]


def test_recall_prints_the_block_and_nothing_else(vault):
    run("remember 'The demo exporter uses a 40-second flush window.'")
    prompt = "What flush window does the demo exporter use?"
    result = attempt(f"recall '{prompt}' --explain")
    assert result.stdout == vault.recall(prompt).text + "\n"
    assert "40-second" in result.stdout
    assert "n0000001  shares words with the prompt" in result.stderr
    assert run("recall Write a haiku about rain") == ""
    assert data(f"recall '{prompt}'")["hits"][0]["memory"]["id"].startswith("n0000001")


def test_search_takes_filters_and_literal_text(vault):
    turn(vault, "Pass --dry-run first.", source="codex", said_at=NOW - timedelta(days=9))
    run("remember 'The --dry-run flag is gone.' --user ann")
    assert "Pass --dry-run first." in run("search --source codex -- --dry-run")
    assert run("search --since 7d -- --dry-run") == ""
    assert run("search dry run --user ann") == snapshot("""\
n0000001  2026-03-02 09:30 · fact
  The --dry-run flag is gone.
""")
    assert "score" in run("search dry run --explain")


def test_list_pages_and_looks_back_in_time(vault):
    old = vault.remember("TTL is 60", said_at=NOW - timedelta(days=30))
    vault.remember("TTL is 300", supersedes=old.id)
    turn(vault, "Hello")
    assert "2 more. Go on with --offset 1." in attempt("list -n 1").stderr
    assert [memory["text"] for memory in data("list --notes")] == ["TTL is 300"]
    assert [memory["text"] for memory in data("list --as-of yesterday")] == ["TTL is 60"]


def test_show_gives_a_message_whole_among_its_neighbours(vault):
    request, answer = turn(vault, "Why?", "Because:\n    " + "x" * 500)
    assert "x" * 500 in run(f"show {answer.short_id}")
    assert [one["id"] for one in data(f"show {answer.short_id} -C 1")] == [request.id, answer.id]


def test_stored_text_cannot_steer_the_terminal_or_pass_for_an_entry(vault):
    vault.remember("\x1b[2J[bold]x\nn0000009  fake", because="\x1b[1m", project="a\x1b[0m\nb")
    for line in ("list", "show n0000001", "history n0000001", "search fake", "project list"):
        shown = CliRunner().invoke(cli, line.split()).stdout
        assert "\\x1b" in shown
        assert "\x1b" not in shown
        assert "\nn0000009" not in shown


def test_a_dot_is_this_folders_project(tmp_path):
    run("remember Here --project .")
    run("remember There --project other")
    assert data("show n0000001")["project"] == str(tmp_path.resolve())
    assert "(here)" in run("project list")
    run("project merge . other --yes")
    assert [(one["name"], one["count"]) for one in data("project list")] == [("other", 2)]


@pytest.fixture
def echoed(vault):
    """A fact, a note derived from it, and an answer that repeated it."""
    fact = vault.remember("The locker word is quillfern.")
    vault.remember("It is a plant.", cites=[fact.id])
    question = "What is the locker word?"
    vault.recall(question, session="s1", turn="t1")
    turn(vault, question, "It is quillfern.", turn="t1")


def test_forget_previews_and_needs_agreement(vault, echoed):
    assert run("forget n0000001 --dry-run") == snapshot("""\
Selected 1 memory and 1 derived note:
n0000001  2026-03-02 09:30 · fact
  The locker word is quillfern.
n0000002  2026-03-02 09:30 · fact
  It is a plant.
1 other message may repeat it:
z892cxg1  2026-03-02 09:30 · assistant
  It is quillfern.
""")
    assert data("forget n0000001 --dry-run")["derived"] == 1
    assert "--yes" in attempt("forget n0000001").stderr
    assert vault.count() == 4
    assert "Kept 1 message" in run("forget n0000001 --yes")
    assert vault.count() == 2


@pytest.mark.parametrize(("answers", "left"), [("n\n", 4), ("y\nn\n", 2), ("y\ny\n", 1)])
def test_forget_offers_the_answers_that_may_repeat_it(vault, echoed, terminal, answers, left):
    attempt("forget n0000001", answers)
    assert vault.count() == left


def test_forget_by_filter_reports_a_count(vault):
    for user in ("u1", "u2"):
        turn(vault, "Hello", user=user)
    assert data("forget --user u1 --yes") == {
        "count": 2,
        "derived": 0,
        "pending": False,
        "shared": 0,
    }
    assert run("forget --user u1") == "Nothing matches, so nothing is erased.\n"
    assert vault.count(user="u2") == 2


@pytest.mark.parametrize(
    "selection",
    [
        "",
        "''",
        "--user ''",
        "--session ''",
        "--project ''",
        "--since ''",
        "--sesion s1",
        "--echoes",
        "n0000001 n0000009",
    ],
)
def test_an_empty_or_misspelt_selection_erases_nothing(vault, selection):
    run("remember Keep")
    assert attempt(f"forget {selection} --yes").exit_code != 0
    assert vault.count() == 1


def test_the_log_shows_injections_and_the_audit(vault, echoed):
    shown = run("log")
    assert "> What is the locker word?" in shown
    assert "n0000001  The locker word is quillfern." in shown
    run("forget n0000001 --yes")
    assert "n0000001  (erased)" in run("log")
    assert run("log --action erased") == snapshot(
        "#7  2026-03-02 09:30  erased  cli  n0000001 n0000002\n"
    )
    assert [one["action"] for one in data("log --all-users")[:2]] == ["read", "erased"]


def test_a_markdown_export_is_not_imported_as_notes(vault):
    turn(vault, "Which port?")
    run("remember Mine")
    run("export out.md")
    result = attempt("import out.md")
    assert (result.exit_code, vault.count()) == (1, 3)
    assert "Export as JSON Lines" in result.stderr


def test_search_shows_a_short_note_as_list_does_and_a_long_text_at_its_match():
    run("remember Use the queue --because 'writes lock'")
    assert run("search queue") == run("list")
    run(f"remember {'Nothing of note happened. ' * 200} The locker word is quillfern.")
    assert "quillfern" in run("search quillfern")


def test_the_budget_bounds_what_recall_prints():
    run("remember 'Answer in German.' --pin")
    assert "German" in run("recall hello --budget-tokens 200")
    assert run("recall hello --budget-tokens 10") == ""


def test_utf8_arguments_survive_an_ascii_locale():
    undecoded = "Größe".encode().decode("ascii", "surrogateescape")
    stored = data(f"remember {undecoded} --because {undecoded}")
    assert (stored["text"], stored["because"]) == ("Größe", "Größe")
    assert len(data(f"search {undecoded}")) == 1


def test_a_whole_path_is_a_name_and_the_folders_own_project_is_pointed_out(tmp_path):
    repository = tmp_path.resolve() / "shop"
    (repository / ".git").mkdir(parents=True)
    (inner := repository / "api").mkdir()
    assert attempt(f"remember Outer --project '{repository}'").stderr == ""
    result = attempt(f"forget --project '{inner}' --yes")
    assert f"That folder's project is {repository}." in result.stderr
    assert len(data("list")) == 1


def test_an_export_round_trips_through_import(vault, tmp_path):
    turn(vault, "Łódź \u2028 ✓", user="u1")
    run("remember Mine")
    run("export out.jsonl")
    assert stat.S_IMODE((tmp_path / "out.jsonl").stat().st_mode) == 0o600
    assert (tmp_path / "out.jsonl").read_text("utf-8") == run("export")
    run("import out.jsonl --vault copy.db")
    assert data("list --user u1 --vault copy.db") == data("list --user u1")
    assert "Mine" not in run("export --user u1")
    assert "Łódź" not in run("export --mine")
    run("export out.md")
    assert (tmp_path / "out.md").read_text("utf-8").startswith("# ")


def test_a_failed_export_damages_no_file(tmp_path):
    run("remember Keep")
    (tmp_path / "out.jsonl").write_text("earlier")
    assert attempt("export out.jsonl --user ''").exit_code == 1
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert "is a database" in attempt("export home/vault.db").stderr
    assert "no folder" in attempt("export missing/out.jsonl").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "out.jsonl"]


def test_restore_asks_and_checks_first(vault, tmp_path):
    run("remember Before")
    run("backup copy.db")
    run("remember After")
    (tmp_path / "half.db").write_bytes((tmp_path / "copy.db").read_bytes()[:20_000])
    assert attempt("restore copy.db").exit_code == attempt("restore half.db --yes").exit_code == 1
    assert vault.count() == 2
    assert run("restore copy.db --yes") == "Restored 1 memory from copy.db.\n"


def test_a_vault_too_damaged_to_open_is_restored_as_the_error_says(tmp_path):
    run("remember Before")
    run("backup copy.db")
    (tmp_path / "broken.db").write_bytes(b"not a vault" * 1000)
    assert "restore --replace" in attempt("restore copy.db -y --vault broken.db").stderr
    (tmp_path / "broken.db-wal").write_bytes(b"nor a log" * 1000)
    (tmp_path / "half.db").write_bytes((tmp_path / "copy.db").read_bytes()[:20_000])
    assert attempt("restore half.db --replace -y --vault broken.db").exit_code == 1
    assert not list(tmp_path.glob("*.damaged-*"))
    assert "broken.db.damaged-1" in run("restore copy.db --replace -y --vault broken.db")
    assert (tmp_path / "broken.db.damaged-1").read_bytes() == b"not a vault" * 1000
    assert (tmp_path / "broken.db.damaged-1-wal").read_bytes() == b"nor a log" * 1000
    assert [memory["text"] for memory in data("list --vault broken.db")] == ["Before"]


def test_a_secret_stored_with_masking_off_is_hidden_and_then_scrubbed():
    run("policy --no-mask-secrets")
    run("remember 'The shop database is postgres://app:not-a-real-pw@db.example.test/shop'")
    run("policy --mask-secrets")
    assert "app:[REDACTED]@" in run("recall Where is the shop database?")
    assert run("scrub").startswith("Masked secrets in 1 memory.")
    assert "not-a-real-pw" not in run("export")
    assert run("reindex") == "Indexed 1 memory.\n"


def test_pausing_stops_capture(vault):
    run("pause")
    assert turn(vault, "Off the record") == []
    assert [run("resume"), run("resume")] == ["Capture is on.\n"] * 2


def test_folders_and_projects_are_excluded_and_let_in_again(vault, tmp_path):
    folder = str(tmp_path.resolve() / "my diary")
    assert data("exclude 'my diary' --project hr") == {"folders": [folder], "projects": ["hr"]}
    assert aforesaid.Settings.load().excluded_folders == (folder,)
    assert turn(vault, "Salaries", project="hr") == []
    assert run("exclude 'my diary' --project hr --remove") == "Nothing is excluded.\n"


def test_a_retention_rule_says_what_it_would_erase(vault):
    turn(vault, "Old", user="u1", said_at=NOW - timedelta(days=100))
    assert "This erases 2 memories now" in attempt("retention --days 90 --kind message").stderr
    run("retention --days 200 --kind message")
    run("retention --days 90 --kind message --yes")
    assert vault.count(user="u1") == 0
    assert run("policy --cross-project") == snapshot("""\
mask-secrets    on
standing-notes  on
cross-project   on
require-user    off
capture         on
retention       Each message is erased after 90 days.
""")
    assert run("retention --remove --kind message") == "Memories are kept for good.\n"


@pytest.fixture
def writer(monkeypatch):
    with MockWriter() as writer:
        monkeypatch.setenv("AFORESAID_LLM_MODEL", "mock")
        monkeypatch.setenv("AFORESAID_LLM_URL", f"{writer.url}/v1")
        yield writer


def test_a_model_writes_notes_and_a_person_reviews_them(vault, writer):
    run("remember 'The cache TTL is 60 seconds.'")
    turn(vault, "We raised the cache TTL to 300 seconds.")
    writer.replies += [[note("The cache TTL is 300 seconds.", replaces="K1"), note("No", "S7")]]
    assert run("distill") == snapshot("""\
n0000002  2026-03-02 09:30 · fact by a model
  The cache TTL is 300 seconds.
Wrote 1 note in 1 call, and dropped 1 as unfounded or repeated.
""")
    assert run("review") == snapshot("""\
n0000002  2026-03-02 09:30 · fact by a model
  The cache TTL is 300 seconds.
  from zwbgbb86: We raised the cache TTL to 300 seconds.
  supersedes n0000001: The cache TTL is 60 seconds.
""")
    run("review --reject n0000002")
    assert [memory["text"] for memory in data("list --notes")] == ["The cache TTL is 60 seconds."]

    run("outcome n0000001 It was too short")
    writer.replies.append("I would rather not.")
    assert attempt("reflect").exit_code == 1
    assert run("meter") == snapshot("""\
mock, on request only: 2 of 100 calls used today.
day         calls  tokens in  tokens out  notes  dropped  failures
2026-03-02  2      200        40          1      1        1
Last failure, on 2026-03-02: The model's reply holds no {"notes": [...]}.
""")


def test_review_asks_about_each_note_on_a_terminal(vault, terminal):
    for text in ("Unseen", "Skipped", "Rejected", "Accepted"):
        vault.remember(text, origin="model")
    run("review", "a\nr\n\nq\n")
    assert [memory["text"] for memory in data("review")] == ["Skipped", "Unseen"]
    assert [memory["text"] for memory in data("list --state retired")] == ["Rejected"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("show zzzzzzzz", "no memory"),
        ("show n00", "at least 6 characters"),
        ("list --vault typo.db", "no vault at typo.db"),
        ("forget --user u1 --yes --vault typo.db", "no vault at typo.db"),
        ("backup copy.db --vault typo.db", "no vault at typo.db"),
        ("pin n0000001 --vault typo.db", "no vault at typo.db"),
        ("pause --vault typo.db", "no vault at typo.db"),
        ("model show --vault typo.db", "no vault at typo.db"),
        ("ui --vault typo.db", "no vault at typo.db"),
        ("key create --vault memory.db", "takes a name"),
        ("import codex", "--host codex"),
        ("remember Gr\udcf6\udcdfe", "neither UTF-8"),
        ("remember x --because Gr\udcf6\udcdfe", "neither UTF-8"),
        ("edit n0000001", "no terminal"),
        ("edit n0000001 --revert-to 9", "versions 1 to 1"),
        ("remember ''", "empty"),
        ("remember x --expires 2020-01-01", "is past"),
        ("remember x --metadata nonsense", "KEY=VALUE"),
        ("list --since 01/02/2026", "is not a time"),
        ("reinstate n0000001", "not retired"),
        ("exclude --remove nowhere", "not excluded"),
        ("retention --kind message", "--days"),
        ("retention --days 0", "1 to"),
        ("reflect", "llm_model"),
    ],
)
def test_bad_input_names_its_cause(line, cause):
    run("remember Keep")
    result = attempt(line)
    assert result.exit_code != 0
    assert cause in result.stderr


def test_why_recap_and_sessions_tell_what_was_done(vault):
    said = [
        {"role": "user", "content": "Make the consumer survive restarts"},
        {"role": "assistant", "content": "Done. It waits because the broker drops early messages."},
    ]
    labels = {"session": "s1", "source": "codex", "project": "shop", "branch": "retry"}
    vault.capture(said, steps=[{"edit": "src/queue.py"}], turn="1", **labels)
    assert run("why queue.py") == snapshot("""\
68q1z1f2  2026-03-02 09:30 · codex · shop · retry
  asked: Make the consumer survive restarts
  It waits because the broker drops early messages.
""")
    assert run("recap --since today") == snapshot("""\
shop  Mon 2026-03-02
  - Make the consumer survive restarts (retry)
    Done. It waits because the broker drops early messages.
    files: src/queue.py
""")
    assert run("sessions --file queue.py") == snapshot("""\
2026-03-02 09:30  codex · shop · retry · 2 messages
  Make the consumer survive restarts
  codex resume s1
""")


def test_the_profile_is_shown_and_its_rules_offered_for_the_instructions(vault, tmp_path):
    said = ["I live in Turin.", "Never push to main.", "Always run the linter."]
    vault.capture([{"role": "user", "content": text} for text in said], project="api")
    (tmp_path / "AGENTS.md").write_text("- Don't push to `main`.\n")
    shown = CliRunner().invoke(cli, ["profile", "--project", "api"]).stdout
    assert all(text in shown for text in (*said, "preference by rule"))
    offered = CliRunner().invoke(cli, ["profile", "--project", "api", "--markdown"]).stdout
    assert offered == "- Always run the linter.\n"
