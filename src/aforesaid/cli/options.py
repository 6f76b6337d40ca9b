"""Options that several commands share, and what they lead to."""

import os
import re
import sys
from typing import Any

import click

import aforesaid
from aforesaid import projects
from aforesaid.errors import InvalidInputError


def read_project(name: str) -> str:
    """A project's id. A path that starts with `.` or `..` stands for that folder's project."""
    return projects.identify(name).id if re.match(r"\.\.?(?:$|[/\\])", name) else name


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
user_option = click.option(
    "--user", metavar="ID", help="Act for this end user instead of the vault's owner."
)
project_option = click.option(
    "--project",
    type=read_project,
    metavar="PROJECT",
    help="Act within this project; . is this folder's.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Agree without being asked.")
vault_option = click.option(
    "--vault",
    "location",
    metavar="LOCATION",
    help="A file, postgresql://… or https://… [default: $AFORESAID_VAULT, else the local vault]",
)


def open_vault(location: str | None = None, **options: Any) -> "aforesaid.Vault":
    """Open the vault that `--vault` names, else the one in the environment, else the default."""
    return aforesaid.open(location, surface="cli", **options)


def require_vault(location: str) -> None:
    """Refuse a path at which there is no file, since opening it would create a vault."""
    if "://" not in location and not os.path.isfile(os.path.expanduser(location)):
        raise InvalidInputError(f"There is no vault at {location}.")


def agreed(question: str, *, yes: bool, default: bool = False) -> bool:
    """Ask unless `--yes` was given. With no terminal to ask on, the answer is no."""
    return yes or (sys.stdin.isatty() and click.confirm(question, default=default, err=True))


def require_agreement(question: str, *, yes: bool) -> None:
    """Ask unless `--yes` was given, and stop the command unless the answer is yes."""
    if not yes and not sys.stdin.isatty():
        raise InvalidInputError(f"{question} There is no terminal to ask on; pass --yes to agree.")
    if not agreed(question, yes=yes):
        raise click.Abort
