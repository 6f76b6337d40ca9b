"""`connect`, `disconnect` and `hook`."""

from collections.abc import Callable
from pathlib import Path

import click

from aforesaid.agents import activity, connections, hosts, plugin, removal, skills
from aforesaid.agents.connections import Plan
from aforesaid.agents.hosts.editing.draft import Draft
from aforesaid.cli.options import require_agreement, yes_option
from aforesaid.cli.output import say, warn
from aforesaid.values.errors import AforesaidError

_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the change and stop.")
_HOSTS = f"\b\nHosts: {', '.join(hosts.NAMES)}"


def _project_option(*, must_exist: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--project",
        type=click.Path(exists=must_exist, file_okay=False, resolve_path=True, path_type=Path),
        is_flag=False,
        flag_value=".",
        metavar="[FOLDER]",
        help="Only in this folder (by default the current one), and not for the whole user.",
    )


@click.command(epilog=_HOSTS)
@click.argument("name", metavar="HOST", type=click.Choice(hosts.NAMES))
@_project_option(must_exist=True)
@click.option("--mcp/--no-mcp", default=True, help="Also register the MCP server.  [default: yes]")
@_dry_run_option
@yes_option
def connect(name: str, project: Path | None, mcp: bool, dry_run: bool, yes: bool) -> None:
    """Give a coding agent its memory. The rest of its settings stay as they are."""
    host = hosts.get(name)
    plan = connections.plan_connect(host, project, mcp=mcp or not host.has_hooks)
    if dry_run:
        _show(plan)
        return
    if host.permission and plan.draft.changes:
        say(f"Connecting {host.title} will {host.permission}.")
        require_agreement("Go ahead?", yes=yes)
    make_connection(plan)


@click.command(epilog=_HOSTS)
@click.argument("name", metavar="[HOST]", type=click.Choice(hosts.NAMES), required=False)
@click.option("--all", "everything", is_flag=True, help="Every agent and project, and the plugin.")
@_project_option(must_exist=False)
@_dry_run_option
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)  # It never asks.
def disconnect(name: str | None, everything: bool, project: Path | None, dry_run: bool) -> None:
    """Take our entries, and no others, out of an agent's settings. The memories stay."""
    if everything == (name is not None) or (everything and project):
        raise click.UsageError("Give either a HOST, or --all without --project.")
    if name is None:
        disconnect_all(dry_run=dry_run)
        return
    plan = connections.plan_disconnect(hosts.get(name), project)
    if dry_run:
        _show(plan)
        return
    was_connected = plan.draft.changes or project in activity.scopes(plan.host)
    _apply(plan)
    if was_connected:
        say(f"{plan.host.title} is disconnected{_where(plan)}. Its memories stay in the vault.")
    else:
        say(f"{plan.host.title} was not connected{_where(plan)}.")
    for other in plan.scopes:
        say(f"It is still connected {f'in {other}' if other else 'for the whole user'}.")
    if plugin.is_enabled(plan.host):
        say("It still has our plugin. Remove that there, or run `aforesaid disconnect --all`.")


@click.command()
@click.argument("name", metavar="HOST", type=click.Choice([*hosts.AGENTS, "cursor"]))
@click.option("--home", metavar="FOLDER", help="The home folder, unless $AFORESAID_HOME is set.")
def hook(name: str, home: str | None) -> None:
    """Handle one event of a coding agent, given as JSON on standard input.

    Agents run this once they are connected. It always exits with status 0, within
    $AFORESAID_HOOK_DEADLINE_S seconds (1.5 by default); `aforesaid status` shows its failures.
    """
    from aforesaid.agents.hook import run

    run([name, *(["--home", home] if home else [])])


def disconnect_all(*, dry_run: bool = False) -> None:
    """Disconnect every host. One whose settings cannot be read does not stop the others."""
    failed = []
    for host in map(hosts.get, hosts.NAMES):
        try:
            for plan in removal.disconnections(host):
                if dry_run and plan.draft.changes:
                    _show(plan)
                elif not dry_run and (plan.draft.changes or activity.scopes(host)):
                    _apply(plan, names_backups=False)
            if not dry_run:
                removal.delete(removal.leftovers(host))
        except (AforesaidError, OSError) as error:
            warn(str(error))
            if activity.scopes_file(host).exists() or plugin.folders(host):
                failed.append(host.title)
    if failed:
        raise click.ClickException(f"Still connected: {', '.join(failed)}.")
    if not dry_run:
        say("No agent is connected now. The memories stay in the vault.")


def make_connection(plan: Plan) -> None:
    """Apply a plan that the user has agreed to, and say what came of it."""
    host = plan.host
    is_new, was_installed = bool(plan.draft.changes), host.is_installed()
    _apply(plan)
    if is_new:
        say(f"{host.title} is connected{_where(plan)}. Restart it if it is running.")
    else:
        say(f"{host.title} is connected{_where(plan)}; its settings needed no change.")
    if not was_installed:
        warn(f"{host.title} does not seem to be installed yet.")
    if obstacle := host.obstacle(Draft(), plan.project):
        warn(obstacle)


def _apply(plan: Plan, *, names_backups: bool = True) -> None:
    backups = plan.apply()
    lines = []
    for change in plan.draft.changes:
        verb = "Removed" if change.after is None else "Changed" if change.before else "Created"
        path = change.path
        shown = path.parents[1] / "aforesaid-*" if path.name == skills.FILE else path
        lines.append(f"{verb} {shown}")
    lines += [f"Backup: {backup}" for backup in backups if names_backups]
    for line in dict.fromkeys(lines):
        say(f"  {line}")


def _show(plan: Plan) -> None:
    for change in plan.draft.changes:
        say(change.diff())
    if not plan.draft.changes:
        say("Nothing would change.")


def _where(plan: Plan) -> str:
    return f" in {plan.project}" if plan.project else ""
