import errno
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

import click
import pytest
from click.testing import CliRunner
from rich.table import Table

from aforesaid._version import __version__
from aforesaid.cli import cli, output
from aforesaid.cli.table import SECTIONS
from aforesaid.values.errors import NotFoundError

ENTRIES = [entry for entries in SECTIONS.values() for entry in entries]


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
    ).stdout.decode()


def test_help_imports_no_command_and_nothing_heavy():
    loaded = python(
        "import sys; from aforesaid.cli import cli; cli.main(['--help'], standalone_mode=False);"
        "print(*sys.modules)"
    ).split()
    commands = {f"aforesaid.cli.{entry.target.split(':')[0]}" for entry in ENTRIES}
    assert not {"rich", "numpy", "apsw", "asyncio", *commands} & set(loaded)


def test_every_listed_command_exists_under_its_name_and_has_help():
    for entry in ENTRIES:
        result = CliRunner().invoke(cli, [entry.name, "--help"])
        assert result.exit_code == 0, result.output
        assert f"Usage: aforesaid {entry.name}" in result.output


def test_help_lists_a_dozen_commands_and_help_all_every_one():
    def listed(flag):
        output = CliRunner().invoke(cli, [flag]).output
        return [entry for entry in ENTRIES if f"\n  {entry.name} " in output]

    assert len(listed("--help")) == 12
    assert listed("--help-all") == ENTRIES


def test_version():
    assert CliRunner().invoke(cli, ["--version"]).output == f"aforesaid {__version__}\n"


def test_an_unknown_command_is_a_usage_error():
    result = CliRunner().invoke(cli, ["imprt"])
    assert result.exit_code == 2
    assert "No such command 'imprt'" in result.stderr


@pytest.mark.parametrize("error", [NotFoundError, PermissionError])
def test_an_error_is_one_line_and_exit_status_one(monkeypatch, error):
    def fail(self, ctx):
        raise error("No memory \x1b[2J here.")

    monkeypatch.setattr(click.Group, "invoke", fail)
    result = CliRunner().invoke(cli, ["anything"])
    assert (result.exit_code, result.stderr) == (1, "Error: No memory \\x1b[2J here.\n")


def test_output_is_utf8_whatever_the_locale():
    printed = python(
        "import atexit; from aforesaid.cli import main, output;"
        r"atexit.register(output.say, '\u0141\xf3d\u017a \u2713'); main(['--version'])",
        PYTHONIOENCODING="cp1252",
    )
    assert printed.splitlines()[-1] == "Łódź ✓"


def test_stored_text_is_neither_markup_nor_escapes(capsys):
    text = "[bold]x[/red] :smile: \x1b]0;title\x07"
    table = Table("text")
    table.add_row(text)
    output.console().print(text, table)
    assert capsys.readouterr().out.count(r"[bold]x[/red] :smile: \x1b]0;title\x07") == 2


def test_json_round_trips_text_and_spells_out_times(capsys):
    @dataclass
    class Value:
        text: str
        at: datetime

    output.print_json([Value("é\x9b\x1b\r\n", datetime(2024, 3, 1, tzinfo=UTC))])
    printed = capsys.readouterr().out
    assert json.loads(printed) == [{"text": "é\x9b\x1b\r\n", "at": "2024-03-01T00:00:00+00:00"}]
    assert "\x9b" not in printed


def test_an_error_of_the_system_names_its_file_and_no_number(monkeypatch):
    def fail(self, ctx):
        raise PermissionError(errno.EACCES, "Permission denied", "out.jsonl")

    monkeypatch.setattr(click.Group, "invoke", fail)
    assert CliRunner().invoke(cli, ["anything"]).stderr == "Error: out.jsonl: Permission denied.\n"


def test_closed_streams_count_as_empty_and_a_new_vault_is_announced(tmp_path):
    def run(line):
        return subprocess.run(
            ["sh", "-c", f'"$0" -m aforesaid {line}', sys.executable],
            env=os.environ | {"AFORESAID_HOME": str(tmp_path), "AFORESAID_EMBEDDING": "off"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    first = run("remember Kept --vault team >&-")
    assert first.returncode == 0
    assert "no vault at team, so a new one was made" in first.stderr
    second = run("remember - --vault team <&-")
    assert second.stderr.startswith("Error: The note is empty")
