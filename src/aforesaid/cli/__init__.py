"""The command line. A command's module is imported only when that command runs."""

import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from aforesaid._version import __version__
from aforesaid.cli.table import EVERYDAY, SECTIONS
from aforesaid.values.errors import AforesaidError

_ENTRIES = {entry.name: entry for entries in SECTIONS.values() for entry in entries}


class _LazyGroup(click.Group):
    """Finds commands in the table, and turns our errors into a message and exit status 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_ENTRIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (entry := _ENTRIES.get(cmd_name)) is None:
            return None
        module, attribute = entry.target.split(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _ENTRIES and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=_ENTRIES, ctx=ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        everyday = {title: [_ENTRIES[name] for name in names] for title, names in EVERYDAY.items()}
        sections = SECTIONS if ctx.meta.get("help_all") else everyday
        width = max(map(len, _ENTRIES))
        for title, entries in sections.items():
            with formatter.section(title):
                formatter.write_dl([(one.name.ljust(width), one.summary) for one in entries])
        if sections is everyday:
            formatter.write_paragraph()
            formatter.write_text(f"`aforesaid --help-all` lists all {len(_ENTRIES)} commands.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (AforesaidError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # Click exits quietly when a reader such as `head` has seen enough.
            from aforesaid.cli.output import printable

            raise click.ClickException(printable(_explain(error))) from error


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _help_all(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group("aforesaid", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="aforesaid %(version)s")
@click.option(
    "--help-all", is_flag=True, expose_value=False, callback=_help_all, help="List every command."
)
def cli() -> None:
    """Persistent memory for AI agents. Start with `aforesaid setup`."""


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit. The standard streams are UTF-8, whatever the locale says."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Whoever started us had closed it.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli.main(args, prog_name="aforesaid")
