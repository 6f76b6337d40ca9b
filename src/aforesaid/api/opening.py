"""From a location to the vault that is there."""

import os
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from aforesaid.api.runtime import Runtime
from aforesaid.api.vault import Vault
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Spool
from aforesaid.store.opening import open_database
from aforesaid.values import checks, locations, moments


def open(
    location: str | os.PathLike[str] | None = None,
    *,
    key: str | None = None,
    settings: Settings | None = None,
    clock: Callable[[], datetime] = moments.now,
    surface: str = "library",
) -> Vault:
    """Open a vault. One in a database is created if it is new.

    Args:
        location: A path, a `postgresql://` URL or a server's URL; by default the `vault` setting.
        key: The key to a server's vault; by default the `key` setting.
        settings: By default `Settings.load()`.
        clock: Gives the current time, with its zone.
        surface: How the audit log names this caller.
    """
    settings = settings or Settings.load()
    where = checks.path(settings.location if location is None else location, "The vault's location")
    if key is None:
        key = settings.key_for(where)
    spool = Spool(replace(settings, vault=where, key=key))
    if locations.is_server(where):
        from aforesaid.api.remote.client import RemoteVault

        return RemoteVault(
            where,
            key=key,
            settings=settings,
            surface=surface,
            clock=clock,
            before_erasing=spool.drain,
        )
    return Vault(Runtime(open_database(where), settings, clock, surface, spool.drain))
