"""Writes docs/cli.md from the commands themselves: `python scripts/cli_docs.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from aforesaid.cli import cli, options, selection
from aforesaid.cli.table import SECTIONS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "cli.md"

INTRODUCTION = """\
# Command line

<!-- Written by scripts/cli_docs.py. Change the commands, then run that. -->

This page lists every command and option. `aforesaid --help` shows the everyday commands, and
`aforesaid --help-all` all of them.

```sh
aforesaid remember "Invoices go out on the last working day." --project .
aforesaid search "when do we bill?" --json
```

A command exits with 0 when it worked, 1 after an error and 2 after wrong usage. Results go to
standard output; questions, warnings and errors go to standard error. Wherever an id is asked for,
its first six characters will do.
"""


@click.command()
@options.vault_option
@selection.with_scope
@options.json_option
@options.yes_option
def _shared():
    """Options that many commands take, and that the page explains once."""


@click.command()
@selection.with_filters
def _filters():
    """The filters, which a command takes all together."""


def render() -> str:
    """The whole page."""
    root = click.Context(cli, info_name="aforesaid", terminal_width=1000)
    entries = [entry for section in SECTIONS.values() for entry in section]
    lines = [INTRODUCTION, "| Command | What it does |", "| --- | --- |"]
    lines += [f"| [`{one.name}`](#aforesaid-{one.name}) | {one.summary} |" for one in entries]
    lines += ["", "## Shared options", *_table(_rows(_shared))]
    lines += ["", "### Filters", *_table(_rows(_filters))]
    for title, section in SECTIONS.items():
        lines += ["", f"## {title}"]
        for entry in section:
            lines += _command(root, entry.name)
    return "\n".join(lines) + "\n"


def _command(parent: click.Context, name: str) -> Iterator[str]:
    command = parent.command.get_command(parent, name)
    if command.hidden:
        return
    context = click.Context(command, parent=parent, info_name=name)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield from ["", f"### {context.command_path}", "", "```text", usage, "```"]
    for paragraph in inspect.cleandoc(command.help or "").partition("\f")[0].split("\n\n"):
        if paragraph.startswith("\b"):  # Click's mark for text that must not be wrapped.
            yield from ["", "```text", paragraph.removeprefix("\b\n"), "```"]
        else:
            yield from ["", paragraph]
    rows, shared, filters = _rows(command), _rows(_shared), _rows(_filters)
    yield from _table({row: flag for row, flag in rows.items() if row not in shared | filters})
    also = [f"`{flag}`" for row, flag in shared.items() if row in rows]
    also += ["the [filters](#filters)"] if rows.keys() >= filters.keys() else []
    if also:
        yield from ["", f"[Shared options](#shared-options): {', '.join(also)}."]
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _command(context, child)


def _rows(command: click.Command) -> dict[str, str]:
    """A table's row for each option, and that option's flag."""
    context = click.Context(command, terminal_width=1000)
    rows = {}
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            flags, meaning = (cell.replace("|", r"\|") for cell in option.get_help_record(context))
            meaning = re.sub(r"  \[x>=\d\]|; x>=\d", "", meaning).replace("  [", " [")
            rows[f"| `{flags}` | {meaning} |"] = option.opts[0]
    return rows


def _table(rows: dict[str, str]) -> list[str]:
    return ["", "| Option | Meaning |", "| --- | --- |", *rows] if rows else []


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8", newline="\n")
