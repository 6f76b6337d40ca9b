"""`uninstall`."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from aforesaid.agents import hosts, removal
from aforesaid.agents.link import control
from aforesaid.api import opening
from aforesaid.cli.connect import disconnect_all
from aforesaid.cli.options import read_settings, require_agreement, yes_option
from aforesaid.cli.output import say, warn
from aforesaid.embed import download
from aforesaid.home import paths
from aforesaid.home.spool import Spool
from aforesaid.values.errors import AforesaidError


@click.command()
@click.option("--erase-vault", is_flag=True, help="Erase the memories too. It cannot be undone.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and stop.")
@yes_option
def uninstall(erase_vault: bool, dry_run: bool, yes: bool) -> None:
    """Disconnect every agent, and remove the plugin, the model and the program.

    It shows what it will remove, and asks first. Your memories and settings stay, unless you give
    --erase-vault. A vault that is not in the home folder always stays.
    """
    _show(erase_vault=erase_vault)
    if dry_run:
        return
    question = "Uninstall, and erase every memory?" if erase_vault else "Uninstall?"
    require_agreement(question, yes=yes)

    disconnect_all()  # If that fails, the program stays to try again.
    control.stop()
    if not erase_vault:
        _store_what_waits()
    programs = removal.program_files()
    vault = removal.vault_files() if erase_vault else []
    removal.delete([*removal.working_files(), *vault, *download.own_folders(), *programs])
    say("Aforesaid is uninstalled. Restart any agent that is running.")
    if removal.vault_files():
        say(f"Your memories are still in {paths.home()}.")
    if not any(map(Path(sys.prefix).resolve().is_relative_to, programs)):
        say(f"The package stays in {sys.prefix}, which is yours: `pip uninstall aforesaid`.")


def _show(*, erase_vault: bool) -> None:
    removed, changed = [], []
    for host in map(hosts.get, hosts.NAMES):
        with suppress(AforesaidError, OSError):  # `disconnect_all` says what it cannot read.
            changes = [one for plan in removal.disconnections(host) for one in plan.draft.changes]
            changed += [one.path for one in changes if one.after is not None]
            removed += [one.path for one in changes if one.after is None]
            removed += removal.leftovers(host)
    sections = {
        "Take our entries out of": changed,
        "Remove from your agents": removed,
        "Remove the working files": removal.working_files(),
        "Remove the model": download.own_folders(),
        "Remove the program": removal.program_files(),
        "ERASE the vault" if erase_vault else "Keep the vault": removal.vault_files(),
    }
    for heading, found in sections.items():
        if found:
            click.secho(f"{heading}:", bold=True)
            say("\n".join(f"  {path}" for path in dict.fromkeys(found)))


def _store_what_waits() -> None:
    """Move spooled turns into the vault. Those that cannot be moved stay beside it."""
    try:
        settings = replace(read_settings(), embedding="off")
        if (spool := Spool(settings)).waiting():
            with opening.open(settings=settings, surface="cli") as vault:
                spool.drain(vault)
    except AforesaidError as error:
        warn(f"Some turns stay in the spool. {error}")
    spools = Path(paths.home(), "spool").glob("*")
    removal.delete([folder for folder in spools if not any(folder.glob("*.json"))])
