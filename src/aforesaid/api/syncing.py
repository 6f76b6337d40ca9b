"""Syncing an open vault with one at any location."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from aforesaid.api import opening
from aforesaid.api.vault import Vault
from aforesaid.engine.sync import exchange, peers
from aforesaid.engine.sync.exchange import SyncReply, SyncRequest
from aforesaid.engine.sync.peers import Synced
from aforesaid.engine.sync.reach import Reach
from aforesaid.home import failures
from aforesaid.values import checks, locations
from aforesaid.values.errors import AforesaidError, InvalidInputError, UnavailableError


def sync(
    vault: Vault,
    other: str | os.PathLike[str],
    *,
    key: str | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    create: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Synced:
    """Bring two vaults to the same state. One that is cut short goes on from there next time.

    Args:
        vault: An open vault in a file or in PostgreSQL.
        other: A path, a `postgresql://` URL or a server's URL.
        key: The key to a server's vault; by default the `key` setting.
        exclude: Projects to leave out, in this and every later sync with `other`.
        include: Projects that were left out, to take in again.
        create: Whether to make a vault if `other` is a path with no file, as of an unplugged disk.
        progress: Told how many changes are done, and about how many there are.
    """
    if not hasattr(vault, "_core"):
        raise InvalidInputError(
            "A sync starts from a vault in a file or in PostgreSQL. Give the server as the other."
        )
    core, location = replace(vault._core, surface="sync"), checks.path(other, "The other vault")
    if (name := name_of(location)) == name_of(core.database.location):
        raise InvalidInputError(f"{name} is this very vault. Give another.")
    if exclude or include:
        chosen = (checks.several(each, "exclude and include") for each in (exclude, include))
        peers.choose_projects(
            core, name, *([checks.required_label(p, "project") for p in each] for each in chosen)
        )
    settings = replace(core.settings, embedding="off")  # The other vault embeds for itself.
    if not locations.is_server(settings.vault):  # Then a key can only be meant for the other.
        settings = replace(settings, vault="")
    try:
        if not create and locations.is_file(location) and not os.path.isfile(location):
            raise UnavailableError(f"There is no vault at {name}. `aforesaid sync` makes one.")
        with opening.open(location, key=key, settings=settings, clock=core.clock) as opened:
            ask = partial(answer, opened, Reach())
            synced = exchange.run(core, name, getattr(opened, "_exchange", ask), progress)
    except Exception as error:
        with suppress(AforesaidError):
            peers.note_outcome(core, name, failures.describe(error))
        raise
    peers.note_outcome(core, name, None)
    return synced


def answer(vault: Vault, reach: Reach, request: SyncRequest) -> SyncReply:
    """Be the other side of one exchange."""
    return exchange.answer(replace(vault._core, surface="sync"), reach, request)


def name_of(location: str) -> str:
    """What a vault is remembered and shown as: the same from any folder, and with no password."""
    if locations.is_file(location):
        return os.path.realpath(location)
    address, _, query = re.sub(r"(?<=://)(?:[^/]*|[^?]*)@", "", location).partition("?")
    kept = [part for part in query.split("&") if part.startswith(("vault=", "host=", "dbname="))]
    return address.lower().rstrip("/") + "?" * bool(kept) + "&".join(kept)
