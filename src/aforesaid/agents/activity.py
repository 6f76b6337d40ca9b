"""What we note about hosts: where and when each was connected, and when it last ran our hook."""

import contextlib
import json
from datetime import UTC, datetime
from pathlib import Path

from aforesaid.agents.hosts.base import Host
from aforesaid.home import paths, projects
from aforesaid.values.errors import StorageError

Scopes = dict[Path | None, datetime]
"""When a host was connected, for each project folder, or under None for the whole user."""


def scopes(host: Host) -> Scopes:
    """Where a host has been connected."""
    try:
        noted = json.loads(scopes_file(host).read_bytes())
        return {Path(key) if key else None: datetime.fromisoformat(at) for key, at in noted.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise StorageError(
            f"{scopes_file(host)} is damaged. Delete it, then run `aforesaid connect {host.name}`."
        ) from error


def dump_scopes(noted: Scopes) -> bytes:
    """The content for `scopes_file`."""
    return json.dumps({str(key or ""): at.isoformat() for key, at in noted.items()}).encode()


def scopes_file(host: Host) -> Path:
    """Where a host's scopes are noted."""
    return Path(paths.home(), "hosts", f"{host.name}.json")


def covers(host: Host, folder: str) -> bool:
    """Whether a host is connected in a folder. One without project settings calls us anywhere."""
    if host.has_project_settings:
        return True
    noted = scopes(host)
    return not noted or None in noted or projects.is_within(folder, filter(None, noted))


def note_fired(host: Host) -> None:
    """Note that a host has just run our hook."""
    mark = _fired_mark(host)
    with contextlib.suppress(OSError):  # A full disk is reported by the capture that it stops.
        mark.parent.mkdir(mode=0o700, exist_ok=True)
        mark.touch(mode=0o600)


def last_fired(host: Host) -> datetime | None:
    """When a host last ran our hook, if it ever did."""
    try:
        return datetime.fromtimestamp(_fired_mark(host).stat().st_mtime, UTC)
    except OSError:
        return None


def _fired_mark(host: Host) -> Path:
    return scopes_file(host).with_suffix(".fired")
