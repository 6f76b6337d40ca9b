"""Writes docs/cli.md from the commands themselves: `python scripts/cli_docs.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from aforesaid.cli import cli
from aforesaid.cli.table import SECTIONS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "cli.md"

INTRODUCTION = """\
# Command line

<!-- Written by scripts/cli_docs.py. Change the commands, then run that. -->

A command exits with 0 when it worked, 1 after an error and 2 after wrong usage. Results go to
standard output; questions, warnings and errors go to standard error. Wherever an id is asked for,
its first eight characters will do.
"""


def render() -> str:
    """The whole page."""
    root = click.Context(cli, info_name="aforesaid", terminal_width=1000)
    entries = [entry for section in SECTIONS.values() for entry in section]
    lines = [INTRODUCTION, "| Command | What it does |", "| --- | --- |"]
    lines += [f"| [`{one.name}`](#aforesaid-{one.name}) | {one.summary} |" for one in entries]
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
    options = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
    if options:
        yield from ["", "| Option | Meaning |", "| --- | --- |"]
        for option in options:
            flags, meaning = (cell.replace("|", r"\|") for cell in option.get_help_record(context))
            yield f"| `{flags}` | {meaning} |"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _command(context, child)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8", newline="\n")
