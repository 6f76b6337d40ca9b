"""What to take away so that no host runs us any more, and so that nothing of ours is left."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aforesaid.agents import activity, connections, hosts, plugin
from aforesaid.agents.connections import Plan
from aforesaid.agents.hosts.base import OUR_NAME, Host, folder_from
from aforesaid.agents.hosts.editing.draft import Draft, backups_of
from aforesaid.home import paths

# By name, since AFORESAID_HOME may be a folder that holds other things too.
_HEX = "[0-9a-f]"
_WORKING_FILES = (
    *("failures*.jsonl", ".aforesaid-staging-*", f"projects/{_HEX * 32}.json"),
    *(f"hosts/{name}.*" for name in hosts.NAMES),
    *(f"run/{name}" for name in ("address", "key", "reserve", "said-*", "socket", "unresponsive")),
    *(f"run/{name}" for name in ("server.lock", "server.log", "start.lock", ".aforesaid-*")),
)
_VAULT_FILES = ("vault.db*", f"vaults/*-{_HEX * 16}.db*", "server.db*", "spool", "config.toml")
_INSTALLED_FILES = ("venv", "install.lock", "install.log", "failed", "said")


def disconnections(host: Host) -> Iterator[Plan]:
    """A plan for each of a host's connections, the latest first, and then one for its plugin.

    Each is worked out when it is asked for, since several may change one file.
    """
    for project in dict.fromkeys([*reversed(activity.scopes(host)), None]):
        yield connections.plan_disconnect(host, project)
    draft = Draft()
    plugin.remove(draft, host)
    yield Plan(host, None, draft, {})


def leftovers(host: Host) -> list[Path]:
    """What a disconnected host still has of ours: the plugin's folders, and our backups."""
    files = dict.fromkeys(path for plan in disconnections(host) for path in plan.draft.paths)
    copies = [copy for file in files for copy in backups_of(file)]
    return [*plugin.folders(host), *copies, *Path(paths.home(), "backups").glob(host.name)]


def working_files() -> list[Path]:
    """What the home folder holds beside the vault."""
    return _in_home(_WORKING_FILES)


def vault_files() -> list[Path]:
    """The vaults in the home folder, with their settings and the turns that wait for them."""
    return _in_home(_VAULT_FILES)


def program_files() -> list[Path]:
    """The environments that hold nothing but us, and the commands that lead into them."""
    data = folder_from("XDG_DATA_HOME", "~/.local/share")
    folders = [data / OUR_NAME / name for name in _INSTALLED_FILES]  # A vault may be there too.
    tools = [data / "uv/tools", data / "pipx/venvs", Path.home() / ".local/pipx/venvs"]
    for environment in (Path(sys.prefix), *(folder / OUR_NAME for folder in tools)):
        receipts = (environment / "uv-receipt.toml", environment / "pipx_metadata.json")
        if environment.name == OUR_NAME and any(map(Path.exists, receipts)):
            folders.append(environment)
    folders = [folder for folder in dict.fromkeys(map(Path.resolve, folders)) if folder.exists()]
    places = [Path.home() / ".local/bin", *map(Path, os.get_exec_path())]
    links = dict.fromkeys(link for place in places if (link := place / OUR_NAME).is_symlink())
    return [*(one for one in links if any(map(one.resolve().is_relative_to, folders))), *folders]


def delete(doomed: Iterable[Path]) -> None:
    """Delete files and folders, and the folders above that this leaves empty."""
    for path in doomed:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
        kept = {Path.home(), *(hosts.get(name).folder() for name in hosts.NAMES)}
        with suppress(OSError):
            for folder in path.parents:
                if folder in kept or not folder.is_relative_to(Path.home()):
                    break
                folder.rmdir()


def _in_home(patterns: Iterable[str]) -> list[Path]:
    """What matches, with a folder in place of its files if it holds no others."""
    home = Path(paths.home())
    found = {path for pattern in patterns for path in home.glob(pattern)}
    whole = {p.parent for p in found if p.parent != home and found.issuperset(p.parent.iterdir())}
    return sorted(whole | {path for path in found if path.parent not in whole})
