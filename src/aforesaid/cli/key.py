"""`key create`, `key list` and `key revoke`."""

import os
import re
from contextlib import closing
from datetime import datetime, timedelta

import click

from aforesaid.cli.options import json_option, read_settings
from aforesaid.cli.output import console, print_json, say
from aforesaid.server.catalogue import DEFAULT_VAULT, KEY_PREFIX, Catalogue
from aforesaid.store.keys import Key, Rights
from aforesaid.values import checks, locations, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

database_option = click.option(
    "--database",
    "location",
    metavar="LOCATION",
    help="The default vault's file, or postgresql://… for all vaults. "
    "[default: $AFORESAID_VAULT, else the local vault]",
)


@click.group()
def key() -> None:
    """Create, list and revoke the server's keys. A running server sees the change at once."""


@key.command()
@click.option("--vault", default=DEFAULT_VAULT, metavar="NAME", help="Made if it is new.")
@click.option("--name", help="What the key is for, to tell it from others.")
@click.option("--read-only", is_flag=True, help="It can change nothing.")
@click.option("--write-only", is_flag=True, help="It can add memories, and read none.")
@click.option("--admin", is_flag=True, help="It can also create vaults and keys over HTTP.")
@click.option("--share", is_flag=True, help="It can also write in the shared memory.")
@click.option("--user", metavar="ID", help="Bind it to this end user.")
@click.option("--author", metavar="NAME", help="Sign all that it writes with this name.")
@click.option("--expires", metavar="WHEN", help="After a time such as 12h or 90d, or on a date.")
@database_option
def create(
    vault: str,
    name: str | None,
    read_only: bool,
    write_only: bool,
    admin: bool,
    share: bool,
    user: str | None,
    author: str | None,
    expires: str | None,
    location: str | None,
) -> None:
    """Print a new key. Only its hash is kept, so it is never shown again."""
    if read_only + write_only + admin > 1:
        raise click.UsageError("Give at most one of --read-only, --write-only and --admin.")
    if not locations.is_file(vault) or os.path.isabs(vault) or vault.endswith(".db"):
        raise click.UsageError("Here --vault takes a name. Give a file or a URL as --database.")
    rights: Rights = (
        "read" if read_only else "write" if write_only else "admin" if admin else "full"
    )
    expires_at = None if expires is None else _expiry(expires)
    with closing(Catalogue(read_settings(), location)) as catalogue:
        secret, _ = catalogue.create_key(
            vault=vault,
            name=name,
            rights=rights,
            user=user,
            author=author,
            expires_at=expires_at,
            may_share=share,
        )
    say(secret)


@key.command("list")
@click.option("--vault", metavar="NAME", help="Only this vault's keys.")
@database_option
@json_option
def list_(vault: str | None, location: str | None, as_json: bool) -> None:
    """Show the keys, without their secrets."""
    from rich.table import Table

    found: list[Key] = []
    with closing(Catalogue(read_settings(), location)) as catalogue:
        while page := catalogue.keys(vault=vault, limit=checks.MAX_PAGE, offset=len(found)):
            found += page
    if as_json:
        return print_json(found)
    if not found:
        return say("There are no keys. Make one with `aforesaid key create`.")
    table = Table("Id", "Vault", "Name", "Rights", "User", "Author", "State", box=None)
    table.columns[0].no_wrap = True
    for each in found:
        table.add_row(
            each.id,
            each.vault,
            each.name,
            each.rights + ", share" * each.may_share,
            each.user,
            each.author,
            _state(each),
        )
    return console().print(table)


@key.command()
@click.argument("id")
@database_option
def revoke(id: str, location: str | None) -> None:
    """End a key, given its id or the key itself."""
    with closing(Catalogue(read_settings(), location)) as catalogue:
        if id.startswith(KEY_PREFIX):
            if (found := catalogue.find(id)) is None:
                raise NotFoundError("There is no such key.")
            id = found.id
        revoked = catalogue.revoke(id)
    say(f"Revoked the key {revoked.id} of the vault {revoked.vault}.")


def _expiry(when: str) -> datetime:
    if span := re.fullmatch(r"([0-9]{1,5})([smhdw])", when):
        return moments.now() + timedelta(**{_UNITS[span[2]]: int(span[1])})
    try:
        return moments.aware(when, "--expires", end_of_day=True)
    except InvalidInputError as error:
        raise InvalidInputError(
            f"--expires takes a span (30m, 12h, 90d, 2w), a date or a time, not {when!r:.60}."
        ) from error


def _state(key: Key) -> str:
    if key.revoked_at:
        return f"revoked {key.revoked_at.astimezone():%Y-%m-%d}"
    if key.expires_at:
        verb = "expires" if key.expires_at > moments.now() else "expired"
        return f"{verb} {key.expires_at.astimezone():%Y-%m-%d %H:%M}"
    return "active"
