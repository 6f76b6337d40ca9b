"""Options that several commands share, and what they lead to."""

import os
import re
import sys
from typing import Any

import click

import aforesaid
from aforesaid.cli import output
from aforesaid.home import projects
from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError


def read_text(word: str) -> str:
    """An argument as text. What the locale could not decode is read as UTF-8, or refused."""
    try:
        return word.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise click.BadParameter("it is neither UTF-8 nor in the locale's encoding.") from None


def read_project(name: str) -> str:
    """A project's id. A path that starts with `.` or `..` stands for that folder's project.

    A whole path stays as it is. It may be an id that `project list` shows, and `forget` must not
    take it for the repository around it.
    """
    if re.match(r"\.\.?(?:$|[/\\])", name):
        chosen = os.environ.get("AFORESAID_PROJECT") if name == "." else None  # As hooks do.
        return projects.identify(name, override=chosen).id
    if os.path.isabs(name) and os.path.isdir(name) and (own := projects.identify(name).id) != name:
        output.warn(f"{name} is taken as a project's name. That folder's project is {own}.")
    return name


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


def read_settings() -> "aforesaid.Settings":
    """This machine's settings, read when a command first needs them and then kept."""
    kept = click.get_current_context().meta
    settings = kept["settings"] = kept.get("settings") or aforesaid.Settings.load()
    return settings


def open_vault(location: str | None = None, **options: Any) -> "aforesaid.Vault":
    """Open the vault that `--vault` names, else the one in the environment, else the default."""
    is_new = location is not None and is_missing(location)
    options.setdefault("settings", read_settings())
    vault = aforesaid.open(location, surface="cli", **options)
    if is_new:
        output.warn(f"There was no vault at {location}, so a new one was made in that file.")
    return vault


def require_vault(location: str) -> None:
    """Refuse a path at which there is no file, since opening it would create a vault."""
    if is_missing(location):
        raise InvalidInputError(
            f"There is no vault at {location}. Give its file, or a URL with its scheme."
        )


def is_missing(location: str) -> bool:
    """Whether it is a path at which there is no file."""
    return locations.is_file(location) and not os.path.isfile(os.path.expanduser(location))


def agreed(question: str, *, yes: bool, default: bool = False) -> bool:
    """Ask unless `--yes` was given. With no terminal to ask on, the answer is no."""
    return yes or (sys.stdin.isatty() and click.confirm(question, default=default, err=True))


def require_agreement(question: str, *, yes: bool) -> None:
    """Ask unless `--yes` was given, and stop the command unless the answer is yes."""
    if not yes and not sys.stdin.isatty():
        raise InvalidInputError(f"{question} There is no terminal to ask on; pass --yes to agree.")
    if not agreed(question, yes=yes):
        raise click.Abort
