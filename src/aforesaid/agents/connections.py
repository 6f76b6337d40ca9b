"""Connect and disconnect hosts, and tell whether a connection still works."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aforesaid.agents import activity, hosts, plugin, skills
from aforesaid.agents.hosts.base import Host
from aforesaid.agents.hosts.editing.draft import Draft, backups_of, write_atomically
from aforesaid.home import paths
from aforesaid.values.errors import AforesaidError, InvalidInputError

_LONGEST_TURN = timedelta(hours=1)  # A host's history grows this long between two of our hooks.


@dataclass(frozen=True, slots=True)
class Plan:
    """A connection or disconnection that has been worked out and not yet made."""

    host: Host
    project: Path | None
    draft: Draft
    scopes: activity.Scopes

    def apply(self) -> list[Path]:
        """Make the changes. Returns the backups, which for a project stay out of its folder."""
        Path(paths.home()).mkdir(mode=0o700, parents=True, exist_ok=True)
        backups = self.draft.apply(backup_folder=_backup_folder(self.host, self.project))
        with suppress(OSError):
            (self.host.folder() / "skills").rmdir()  # Only succeeds if ours were all that it held.
        noted = activity.dump_scopes(self.scopes) if self.scopes else None
        write_atomically(activity.scopes_file(self.host), noted)
        return backups


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """The state of a host, for the whole user or in one project."""

    host: str
    title: str
    project: Path | None = None
    connected: bool = False
    hooks: bool = False
    mcp: bool = False
    plugin: bool = False
    """Whether it runs our plugin, in place of the entries that `connect` makes."""
    last_fired: datetime | None = None
    problem: str | None = None
    """Why it does not work and what to do, if it should work."""


def plan_connect(host: Host, project: Path | None = None, *, mcp: bool = True) -> Plan:
    """Work out how to connect a host, in one project or else for the whole user."""
    if host.has_hooks and os.name != "posix":
        raise InvalidInputError("Hooks need Linux or macOS. On Windows, work inside WSL.")
    if project and not host.has_hooks and not host.has_project_settings:
        raise InvalidInputError(f"{host.title} has no projects. Leave out --project.")
    draft = Draft()
    host.add_hooks(draft, project)
    if mcp and (project is None or host.has_project_settings):
        host.add_mcp(draft, project)
    if project is None:  # In a project they would be committed, with this machine's paths.
        skills.add(draft, host)
    scopes = activity.scopes(host)
    if draft.changes or project not in scopes:
        scopes[project] = datetime.now(UTC)
    return Plan(host, project, draft, scopes)


def plan_repair(host: Host, project: Path | None) -> Plan:
    """Work out how to bring a connection up to date, with the MCP server only if it has that."""
    return plan_connect(host, project, mcp=_has_mcp(host, project) or not host.has_hooks)


def has_entries(host: Host, project: Path | None) -> bool:
    """Whether a host's settings hold our hooks or our MCP server."""
    draft = Draft()
    host.remove_hooks(draft, project)
    return (project is None or project.is_dir()) and bool(draft.changes or _has_mcp(host, project))


def _has_mcp(host: Host, project: Path | None) -> bool:
    draft = Draft()
    host.remove_mcp(draft, project)
    return bool(draft.changes)


def plan_disconnect(host: Host, project: Path | None = None) -> Plan:
    """Work out how to undo `plan_connect`."""
    draft = Draft()
    scopes = activity.scopes(host)
    was_noted = scopes.pop(project, None) is not None
    is_last_use = not scopes and (was_noted or project is None)
    if host.has_project_settings or is_last_use:
        host.remove_hooks(draft, project)
    if host.has_project_settings or project is None:
        host.remove_mcp(draft, project)
    for change in draft.changes:
        if change.after is not None:
            change.after = _as_it_was(host, project, change.path, change.after)
    if project is None:
        skills.remove(draft, host)
    return Plan(host, project, draft, scopes)


def _as_it_was(host: Host, project: Path | None, path: Path, left: bytes) -> bytes | None:
    """The file before we came, with its empty lists or its absence, if only we have changed it."""
    copies = backups_of((_backup_folder(host, project) or path.parent) / path.name)
    for original in map(Path.read_bytes, copies):
        if _after_a_visit(host, project, path, original) == left:
            return original
    was_absent = not path.is_symlink() and _after_a_visit(host, project, path, b"") == left
    return None if was_absent else left


def _backup_folder(host: Host, project: Path | None) -> Path | None:
    return Path(paths.home(), "backups", host.name) if project else None


def _after_a_visit(host: Host, project: Path | None, path: Path, content: bytes) -> bytes | None:
    """What connecting and disconnecting would leave of a file that has nothing of ours."""
    draft = Draft({path: content})
    with suppress(InvalidInputError):
        for edit in (host.remove_hooks, host.remove_mcp):
            edit(draft, project)
        if draft.content(path) == content:
            for edit in (host.add_hooks, host.add_mcp, host.remove_hooks, host.remove_mcp):
                edit(draft, project)
            return draft.content(path)
    return None


def survey() -> list[Connection]:
    """Every connection, and every host on this machine that has none."""
    found = []
    for host in map(hosts.get, hosts.NAMES):
        try:
            found += _connections(host)
        except (AforesaidError, OSError) as error:
            noted = activity.scopes_file(host).exists()
            found.append(
                Connection(host=host.name, title=host.title, connected=noted, problem=str(error))
            )
    return found


def _connections(host: Host) -> list[Connection]:
    scopes: dict[Path | None, datetime | None] = {**activity.scopes(host)}
    could_be_unnoted = host.has_project_settings or not scopes
    if None not in scopes and could_be_unnoted and has_entries(host, None):
        scopes[None] = None  # Connected from another home folder, or through shared dotfiles.
    found = [_inspect_plugin(host)] if None not in scopes and plugin.is_enabled(host) else []
    if not scopes and not found:
        return [Connection(host=host.name, title=host.title)] if host.is_installed() else []
    return found + [
        _inspect(host, project, since)
        for project, since in scopes.items()
        if project is None or project.is_dir()
    ]


def _inspect_plugin(host: Host) -> Connection:
    return Connection(
        host=host.name,
        title=host.title,
        connected=True,
        hooks=True,
        mcp=True,
        plugin=True,
        last_fired=activity.last_fired(host),
        problem=host.obstacle(Draft(), None) or plugin.obstacle(host),
    )


def _inspect(host: Host, project: Path | None, since: datetime | None) -> Connection:
    last_fired = activity.last_fired(host)
    changes = plan_repair(host, project).draft.changes
    if stale := [one.path for one in changes if one.path.name != skills.FILE]:
        command = [
            "aforesaid",
            "connect",
            host.name,
            *(["--project", str(project)] if project else []),
        ]
        problem: str | None = (
            f"Our entry in {stale[0]} is missing, altered or out of date. "
            f"Run `{shlex.join(command)}`."
        )
    else:
        problem = host.obstacle(Draft(), project)
    if problem is None and project is None and _has_gone_silent(host, since, last_fired):
        problem = (
            "It has been in use without running our hook. Restart it, and make sure that it "
            "trusts your folder and is not started with hooks or plugins off."
        )
    return Connection(
        host=host.name,
        title=host.title,
        project=project,
        connected=True,
        hooks=host.has_hooks,
        mcp=_has_mcp(host, project),
        last_fired=last_fired,
        problem=problem,
    )


def _has_gone_silent(host: Host, since: datetime | None, last_fired: datetime | None) -> bool:
    heard_at = max(filter(None, (since, last_fired)), default=None)
    if heard_at is None or not host.history_shows_use:
        return False
    limit = (heard_at + _LONGEST_TURN).timestamp()
    return any(file.lstat().st_mtime > limit for file in host.history())
