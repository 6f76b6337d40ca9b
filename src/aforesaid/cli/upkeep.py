"""The commands that copy, repair and reorganise a vault."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from aforesaid.agents.link import control
from aforesaid.api import repair
from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.options import read_project
from aforesaid.cli.selection import Scope, with_existing_vault, with_scope
from aforesaid.home import staging
from aforesaid.store.opening import origin_of
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.reports import ExportFormat


@click.command()
@click.argument(
    "file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown"]),
    help="[default: markdown for a .md file, else jsonl]",
)
@click.option("--mine", is_flag=True, help="Only your own memories, and no end user's.")
@with_scope
@with_existing_vault
def export(
    vault: Vault, file: Path | None, format: ExportFormat | None, mine: bool, scope: Scope
) -> None:
    """Write the whole vault, or one user's or project's part, to FILE or standard output.

    `aforesaid import` reads the JSON Lines back exactly. Markdown is for reading.
    """
    format = format or ("markdown" if file and file.suffix.lower() == ".md" else "jsonl")
    if mine or scope != Scope(user=None, project=None):
        lines = vault.export(format=format, **scope)
    else:
        lines = vault.admin.export(format=format)
    if file is None or str(file) == "-":
        sys.stdout.writelines(map(output.printable, lines) if sys.stdout.isatty() else lines)
    else:
        _write(file, lines)
        display.hint(f"Exported to {file}.")


def _write(file: Path, lines: Iterable[str]) -> None:
    """Write a file that only its owner can read, and that appears whole or not at all."""
    if file.exists() and not file.is_file():  # A pipe or a device cannot be replaced.
        with file.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(lines)
        return
    if file.exists():
        with file.open("rb") as old:
            if old.read(15) == b"SQLite format 3":
                raise InvalidInputError(f"{file} is a database. Export to another file.")
    target = file.resolve()
    if not target.parent.is_dir():
        raise InvalidInputError(f"There is no folder {file.parent}. Create it first.")
    with staging.new_file(target) as staged, staged.open("w", encoding="utf-8", newline="") as out:
        out.writelines(lines)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_existing_vault
def backup(vault: Vault, file: Path) -> None:
    """Copy the vault to a new file, while it stays in use."""
    vault.admin.backup(file)
    output.say(f"Backed up to {file}. What you forget later stays in that file.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--replace",
    "replacing",
    is_flag=True,
    help="For a damaged vault: set its file aside unread. What was erased since then returns.",
)
@options.yes_option
@options.vault_option
def restore(location: str | None, file: Path, replacing: bool, yes: bool) -> None:
    """Go back to a backup, once it is found sound.

    What was stored since the backup is lost. What was forgotten or scrubbed since stays so.
    """
    question = f"Go back to {file}, and lose all that was stored since?"
    if replacing:
        options.require_agreement(question, yes=yes)
        settings = options.read_settings()
        settings = replace(settings, vault=location or settings.vault)
        aside = repair.replace_damaged(settings, file, control.stop)
        output.say(f"The damaged file is now {aside}. `forget` does not reach it, so delete it.")
    with options.open_vault(location) as vault:
        if not replacing:
            status = vault.admin.status()
            if status.memories and status.id and origin_of(file) not in (None, status.id):
                output.warn(f"{file} is a backup of another vault, not of {status.location}.")
                question = f"Replace all that this one holds ({display.memories(status.memories)})?"
            options.require_agreement(question, yes=yes)
            vault.admin.restore(file)
        output.say(f"Restored {display.memories(vault.admin.status().memories)} from {file}.")


@click.command()
@with_existing_vault
def reindex(vault: Vault) -> None:
    """Rebuild the keyword index and the vectors from the text. It is safe to interrupt."""
    with output.console(stderr=True).status("Indexing…"):
        count = vault.admin.reindex()
        vault.admin.work()
    output.say(f"Indexed {display.memories(count)}.")
    index = vault.admin.status().index
    if waiting := index.passages - index.embedded:
        found = (
            f"{output.counted(waiting, 'passage')} can be found by keyword only, until embedded."
        )
        output.warn(f"{found} {index.degraded or ''}".strip())


@click.command()
@with_existing_vault
def scrub(vault: Vault) -> None:
    """Mask the secrets in all that was stored earlier, old versions too."""
    if count := vault.admin.scrub():
        output.say(
            f"Masked secrets in {display.memories(count)}. Backups and exports still hold them."
        )
    else:
        output.say("Found no secret to mask.")


@click.group()
def project() -> None:
    """List and merge projects."""


@project.command("list")
@options.json_option
@options.user_option
@with_existing_vault
def list_projects(vault: Vault, as_json: bool, user: str | None) -> None:
    """List projects, the most recently active first."""
    tallies = vault.projects(user=user)
    if as_json:
        output.print_json(tallies)
        return
    here = options.read_project(".")
    display.table(
        (
            (tally.name or "(no project)") + (" (here)" if tally.name == here else ""),
            display.memories(tally.count),
            f"last {display.when(tally.last_at)}",
        )
        for tally in tallies
    )
    if not tallies:
        display.hint("Nothing here.")


@project.command(short_help="Make two projects one.")
@click.argument("source", type=read_project)
@click.argument("into", type=read_project)
@options.yes_option
@options.user_option
@with_existing_vault
def merge(vault: Vault, source: str, into: str, yes: bool, user: str | None) -> None:
    """Move SOURCE's memories to INTO, which then answers to both names. This cannot be undone.

    Write . for this folder's project.
    """
    held = display.memories(vault.count(project=source, user=user, state="any"))
    options.require_agreement(f"Merge {source}, which holds {held}, into {into}?", yes=yes)
    moved = vault.admin.merge_projects(source, into, user=user)
    output.say(f"Moved {display.memories(moved)}. {source} is now another name for {into}.")
