"""`aforesaid import`."""

import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import click

from aforesaid.agents.hosts import AGENTS
from aforesaid.agents.link import control
from aforesaid.cli import options, output
from aforesaid.cli.output import counted
from aforesaid.importers import Import, Options, Summary, knowledge
from aforesaid.importers.formats import find_other_memories

_SHOWN_WARNINGS = 20  # One screen; --json gives more.
_SHOWN_USERS = 5  # One line.


def _known_encoding(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding. Try cp1252 or shift_jis.") from None
    return name


@click.command("import")
@click.argument(
    "paths", nargs=-1, type=click.Path(allow_dash=True, path_type=Path), metavar="[PATH]..."
)
@click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(AGENTS),
    help="Import this coding agent's history. May be repeated.",
)
@click.option(
    "--project",
    type=options.read_project,
    metavar="PROJECT",
    help="Put everything in this project; . is this folder's.",
)
@click.option("--user", metavar="ID", help="The end user of whatever names none.")
@click.option("--merge-users", is_flag=True, help="Disregard the users that the files name.")
@click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024."
)
@click.option(
    "--encoding",
    metavar="NAME",
    callback=_known_encoding,
    help="For files that are not in Unicode.",
)
@click.option("--shared", is_flag=True, help="Make the files a knowledge base for every user.")
@options.json_option
@options.vault_option
def import_(
    paths: tuple[Path, ...],
    hosts: tuple[str, ...],
    shared: bool,
    as_json: bool,
    location: str | None,
    **chosen: Any,
) -> None:
    """Import past conversations and notes. It is safe to interrupt, and to repeat.

    With no PATH, this finds the history of every coding agent on this machine, Claude Code's
    memory files and claude-mem's database.

    A PATH is a file, a folder, a zip, or - for standard input. Its format is told by its shape:
    a ChatGPT or Claude.ai export, a coding agent's history, mem0's get_all output, JSON Lines of
    chat messages, our own export, or Markdown or text notes.

    With --shared, a PATH is a folder or file of Markdown, text, PDF, HTML or Word documents.
    Importing it again replaces what has changed, and erases what is gone.
    """
    if shared and (hosts or not paths):
        raise click.UsageError("--shared takes files and folders. Conversations are never shared.")
    for path in paths:
        if str(path) in AGENTS and not path.exists():
            raise click.UsageError(f"There is no file {path}. For its history, give --host {path}.")
    if not paths and not hosts:
        hosts, paths = AGENTS, tuple(chain(*find_other_memories().values()))
    summary = _run(paths, hosts, location, Options(**chosen), shared=shared)
    if as_json:
        output.print_json(summary)
    else:
        _show(summary)
    if summary.errors:
        raise click.exceptions.Exit(1)


def import_history(
    hosts: Sequence[str], location: str | None = None, *, paths: Sequence[Path] = ()
) -> None:
    """Import these coding agents' past sessions and these files, with progress and a summary."""
    _show(_run(paths, hosts, location, Options()))


def _run(
    paths: Sequence[Path],
    hosts: Sequence[str],
    location: str | None,
    chosen: Options,
    *,
    shared: bool = False,
) -> Summary:
    if shared and len({path.resolve().name for path in paths}) < len(paths):
        raise click.UsageError("Two paths have one name, so the second would replace the first.")
    settings = options.read_settings()
    chosen = replace(chosen, excluded_folders=settings.excluded_folders)
    # Embedding is a hundred times slower than storing, so the text goes in first.
    unembedded = replace(settings, embedding="off")
    with (
        options.open_vault(location, settings=unembedded) as vault,
        output.progress_bar("Importing", of_bytes=True) as show,
    ):
        run = Import(vault, chosen, show)
        try:
            run.histories(hosts)
            run.paths(() if shared else paths)
            for path in paths if shared else ():
                knowledge.import_shared(vault, path, chosen, run.summary)
        except BaseException:
            added = counted(run.summary.added, "memory", "memories")
            output.warn(f"Stopped after adding {added}. The same command goes on from there.")
            raise
    if run.summary.added and location is None:
        control.start_embedding(settings)
    return run.summary


def _show(summary: Summary) -> None:
    for problem in summary.warnings[:_SHOWN_WARNINGS]:
        output.warn(f"{problem.file}: {problem.reason}")
    if len(summary.warnings) > _SHOWN_WARNINGS:
        output.warn("There are more warnings; --json lists them.")
    for problem in summary.errors:
        click.ClickException(output.printable(f"{problem.file}: {problem.reason}")).show()
    if summary.files:
        _show_counts(summary)
    elif not summary.errors:
        output.say("Found no coding agent's history. To import an export or notes, give its path.")


def _show_counts(summary: Summary) -> None:
    read = ", ".join(
        f"{title} ({counted(count, 'file')})" for title, count in summary.files.items()
    )
    updated = f" and updated {summary.updated:,}" if summary.updated else ""
    output.say(f"Added {counted(summary.added, 'memory', 'memories')}{updated} from {read}.")
    if summary.skipped:
        output.say("Skipped:")
        width = len(f"{max(summary.skipped.values()):,}")
        for reason, count in summary.skipped.most_common():
            output.say(f"  {count:>{width},}  {reason}")
    if summary.users:
        more = ", …" if len(summary.users) > _SHOWN_USERS else ""
        names = ", ".join(summary.users[:_SHOWN_USERS])
        output.say(f"Some belong to end users ({names}{more}). Pass --user to search those.")
    if summary.added:
        output.say("Search by keyword works now; search by meaning follows as they are embedded.")
