"""`setup`."""

import sys

import click
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

from aforesaid import importers
from aforesaid.agents import connections, hosts
from aforesaid.agents.hosts.base import Host
from aforesaid.cli.check import check
from aforesaid.cli.connect import make_connection
from aforesaid.cli.import_ import import_history
from aforesaid.cli.options import agreed, read_settings, yes_option
from aforesaid.cli.output import console, say, warn
from aforesaid.embed import Embedders
from aforesaid.home.settings import Settings
from aforesaid.values.errors import AforesaidError


@click.command()
@yes_option
@click.option("--import/--no-import", "offer_import", default=True, help="Offer to import history.")
@click.pass_context
def setup(context: click.Context, yes: bool, offer_import: bool) -> None:
    """Fetch the model, connect your coding agents, import their history, and check the result.

    It asks before it touches an agent's settings. With no terminal to ask on and no --yes, it
    leaves them as they are. It is safe to repeat.
    """
    _heading("Model")
    _fetch_model(read_settings())

    _heading("\nAgents")
    found = [host for host in map(hosts.get, hosts.NAMES) if host.is_installed()]
    if not found:
        say("None found. Once you have installed one, run `aforesaid connect HOST`.")
    for host in found:
        try:
            _offer_connection(host, yes=yes)
        except (AforesaidError, OSError) as error:
            warn(f"{host.title} is not connected. {error}")

    if offer_import:
        _offer_import([host for host in found if host.history_patterns], yes=yes)

    _heading("\nCheck")
    context.invoke(check, as_json=False)


def _heading(text: str) -> None:
    click.secho(text, bold=True)


def _fetch_model(settings: Settings) -> None:
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    tasks: dict[str, TaskID] = {}
    bars = Progress(*columns, console=console(stderr=True), disable=not sys.stderr.isatty())

    def show(file: str, done: int, total: int | None) -> None:
        if file not in tasks:
            tasks[file] = bars.add_task(file)
        bars.update(tasks[file], completed=done, total=total)

    try:
        with bars:
            Embedders(settings).load(progress=show)
    except AforesaidError as error:
        warn(f"{error} Recall uses keywords alone until the model can be had.")
    else:
        say("The embedding model is ready.")


def _offer_connection(host: Host, *, yes: bool) -> None:
    plan = connections.plan_connect(host)
    if plan.draft.changes:
        say(f"Found {host.title}.")
        if host.permission:
            say(f"Connecting it will {host.permission}.")
        if not agreed(f"Connect {host.title}?", yes=yes, default=True):
            say(f"  Left as it is. To connect it later, run `aforesaid connect {host.name}`.")
            return
        plan = connections.plan_connect(host)  # The host may have saved its settings meanwhile.
    make_connection(plan)


def _offer_import(agents: list[Host], *, yes: bool) -> None:
    agents = [host for host in agents if importers.find_history(host.name)]
    if not agents:
        return
    _heading("\nHistory")
    say(f"Found past sessions of {', '.join(host.title for host in agents)}.")
    if not agreed("Import them, so that they are remembered too?", yes=yes, default=True):
        say("  Not imported. To do that later, run `aforesaid import`.")
        return
    try:
        import_history([host.name for host in agents])
    except (AforesaidError, OSError) as error:
        warn(f"The import stopped: {error} Run `aforesaid import` to go on.")
