"""Put a backup in the place of a vault's file that is too damaged to restore into."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from aforesaid.api import opening
from aforesaid.home import staging
from aforesaid.home.settings import Settings
from aforesaid.store.database import COMPANIONS
from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError, StorageError


def replace_damaged(settings: Settings, backup: Path, let_go: Callable[[], object]) -> Path:
    """Swap the files, and return the damaged one's new name. `let_go` ends those who hold it.

    The vault's path is never empty, or a hook would store its spool in a new vault there.
    """
    path = Path(settings.location).expanduser().resolve()
    if not locations.is_file(settings.location) or not path.is_file():
        raise InvalidInputError("Only a vault in a file that exists can be replaced.")
    names = (Path(f"{path}.damaged-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    with staging.folder_in(path.parent) as folder:
        sound = folder / "vault.db"
        with opening.open(sound, settings=replace(settings, embedding="off"), surface="cli") as new:
            new.admin.restore(backup)
        let_go()
        try:
            os.link(path, aside)
            for suffix in COMPANIONS:
                if (companion := Path(f"{path}{suffix}")).exists():
                    companion.replace(f"{aside}{suffix}")
            staging.replace(sound, path)
        except OSError as error:
            raise StorageError(
                f"Cannot replace {path}: {error.strerror}. Move it away with any -wal and -shm "
                "beside it, and restore without --replace."
            ) from error
    return aside
