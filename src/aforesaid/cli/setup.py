"""`setup`."""

import sys
from pathlib import Path

import click
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

from aforesaid import importers
from aforesaid.agents import connections, hosts, other_tools, plugin, upgrade
from aforesaid.agents.hosts.base import Host
from aforesaid.cli.check import check
from aforesaid.cli.connect import make_connection
from aforesaid.cli.import_ import import_history
from aforesaid.cli.options import agreed, read_settings, yes_option
from aforesaid.cli.output import console, counted, say, warn
from aforesaid.embed import Embedders
from aforesaid.home.settings import Settings
from aforesaid.importers.formats import find_other_memories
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
            _warn_of_other_tools(host)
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
    if upgrade.claim(host.name):
        upgrade.renew(host.name)
    if plugin.is_enabled(host) and not connections.has_entries(host, None):
        say(f"{host.title} is connected through the plugin.")
        return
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


def _warn_of_other_tools(host: Host) -> None:
    if names := other_tools.find(host):
        warn(
            f"{host.title} also runs {' and '.join(names)}. Each memory tool adds its own text to "
            "your prompts, and may store the other's. Switch off the one that you do not want."
        )


def _offer_import(agents: list[Host], *, yes: bool) -> None:
    agents = [host for host in agents if importers.find_history(host.name)]
    offers: list[tuple[str, list[str], list[Path]]] = [
        (f"{title}: {counted(len(files), 'file')}, written by a model", [], files)
        for title, files in find_other_memories().items()
    ]
    if agents:
        titles = ", ".join(host.title for host in agents)
        offers.insert(0, (f"past sessions of {titles}", [host.name for host in agents], []))
    if offers:
        _heading("\nHistory")
    for what, names, files in offers:
        say(f"Found {what}.")
        if not agreed("Import that, so that it is remembered too?", yes=yes, default=True):
            say("  Not imported. To do that later, run `aforesaid import`.")
            continue
        try:
            import_history(names, paths=files)
        except (AforesaidError, OSError) as error:
            warn(f"The import stopped: {error} Run `aforesaid import` to go on.")
