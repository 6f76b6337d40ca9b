"""`aforesaid mcp`."""

import os
import signal
import sys
from pathlib import Path

import click

import aforesaid
from aforesaid.agents import hosts, renames
from aforesaid.cli.display import hint
from aforesaid.cli.options import project_option, read_settings, user_option, vault_option
from aforesaid.home import failures, projects
from aforesaid.home.settings import Settings
from aforesaid.values import checks
from aforesaid.values.errors import UnavailableError

# These talk about anything, and start us in a folder that has nothing to do with it.
_ASSISTANTS = ("claude-desktop", "openclaw")


@click.command()
@click.option(
    "--host",
    type=click.Choice(hosts.NAMES),
    help="Who starts this. It labels notes, and gives a coding agent its folder's project.",
)
@click.option(
    "--folder",
    type=click.Path(path_type=Path),
    help="Where the work is, if not in the current folder.",
)
@project_option
@click.option("--all-projects", is_flag=True, help="See every project, wherever this is started.")
@click.option("--read-only", is_flag=True, help="Offer only the tools that read.")
@user_option
@vault_option
def mcp(
    host: str | None,
    folder: Path | None,
    project: str | None,
    all_projects: bool,
    read_only: bool,
    user: str | None,
    location: str | None,
) -> None:
    """Serve memory tools over MCP, on standard input and output.

    An MCP client runs this. In a git repository the tools see that project and whatever has no
    project; elsewhere they see all projects. In an excluded folder they only read.
    """
    from aforesaid.server.mcp import stdio
    from aforesaid.tools import Toolbox

    if all_projects and project is not None:
        raise click.UsageError("Give either --project or --all-projects.")
    if folder and not folder.is_dir():
        folder = None  # An editor with no workspace open leaves its variable as it is.
    settings = read_settings()
    user, project = checks.label(user, "user"), checks.label(project, "project")
    if project is None and not all_projects:
        project = os.environ.get("AFORESAID_PROJECT") or _project_of(host, folder)
    read_only = read_only or projects.is_within(folder or ".", settings.excluded_folders)

    def open_toolbox() -> Toolbox:
        vault = _open_vault(location, settings)
        if not read_only:
            renames.follow_here(vault, project, user, folder or ".")
        return Toolbox(vault, user=user, project=project, source=host or "mcp", read_only=read_only)

    if sys.stdin.isatty():
        hint("Waiting for an MCP client on standard input. `aforesaid connect HOST` sets one up.")
    # No exception wakes the thread that reads the input. Writes are atomic, so just end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    stdio.serve(open_toolbox, read_only=read_only)


def _project_of(host: str | None, folder: Path | None) -> str | None:
    """A coding agent always has a project, the same one that its hooks use."""
    is_work = _in_repository() if host is None else host not in _ASSISTANTS
    return projects.identify(folder or ".").id if is_work or folder else None


def _in_repository() -> bool:
    here = Path.cwd()
    return any((one / ".git").exists() for one in (here, *here.parents) if one != Path.home())


def _open_vault(location: str | None, settings: Settings) -> "aforesaid.Vault":
    """The default vault comes through the local server, so that all hosts share one model."""
    if location is None and not settings.vault:
        from aforesaid.agents.link import client

        try:
            return client.open_vault(surface="mcp")
        except UnavailableError as error:
            failures.record("mcp", error)
    return aforesaid.open(location, settings=settings, surface="mcp")
