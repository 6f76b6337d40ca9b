"""`status`."""

import contextlib
import os
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Literal

import click

from aforesaid import __version__
from aforesaid.agents import connections, renames
from aforesaid.agents.connections import Connection
from aforesaid.agents.link import address, control
from aforesaid.api import opening
from aforesaid.api.admin import Status
from aforesaid.cli import display
from aforesaid.cli.options import json_option, read_settings
from aforesaid.cli.output import counted, print_json, printable
from aforesaid.embed import catalogue
from aforesaid.engine.notes.results import Meter
from aforesaid.home import failures, paths, spool
from aforesaid.home.failures import Failure
from aforesaid.values import moments
from aforesaid.values.errors import AccessDeniedError, AforesaidError, InvalidInputError

_SHOWN_FAILURES = 5  # Keeps the report to one screen.
_SHOWN_PROJECTS = 3  # At two lines each, for the same reason.
_LISTED_FAILURES = 20  # With --json, where there is no screen to fit.
_LEAST_FREE_BYTES = 10_000_000  # About what SQLite's write-ahead log may need.
_CLOCK_SLACK = timedelta(minutes=10)
_UNITS_S = {"day": 86_400, "hour": 3_600, "minute": 60}


@dataclass(frozen=True, slots=True)
class _Server:
    state: Literal["running", "outdated", "starting", "unresponsive", "stopped"]
    pid: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class _Report:
    version: str
    home: str
    disk_is_full: bool
    vault: Status | None
    vault_problem: str | None
    own_memories: int | None
    """What a key sees that may not ask about the whole vault."""
    paused: bool
    meter: Meter | None
    server: _Server
    spooled: int
    unclear_projects: list[renames.Doubt]
    connections: list[Connection]
    failures: list[Failure]


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the vault, the model, the local server, the agents and recent failures."""
    report = _gather()
    if as_json:
        print_json(replace(report, failures=report.failures[:_LISTED_FAILURES]))
        return
    for heading, lines in _sections(report).items():
        for label, line in zip_longest([heading] if lines else [], lines, fillvalue=""):
            click.echo(f"{click.style(label.ljust(10), bold=True)}{printable(line)}")


def _gather() -> _Report:
    vault_status = meter = problem = own_memories = None
    server, doubts, paused = _server(), [], False
    try:
        with opening.open(
            settings=replace(read_settings(), embedding="off"), surface="cli"
        ) as vault:
            try:
                vault_status, meter = vault.admin.status(), vault.admin.meter()
            except AccessDeniedError:
                own_memories = vault.count()
                with contextlib.suppress(AforesaidError):  # An older server cannot say.
                    paused = vault.admin.pauses().paused
            with contextlib.suppress(InvalidInputError):  # The vault may have no owner.
                doubts = renames.doubts(vault)
    except Exception as error:  # noqa: BLE001 - A damaged vault can raise anything.
        problem = failures.describe(error)
    if vault_status and server.state == "running":
        vault_status = _as_the_server_sees_it(vault_status)
    return _Report(
        version=__version__,
        home=paths.home(),
        disk_is_full=_is_full(paths.home()),
        vault=vault_status,
        vault_problem=problem,
        own_memories=own_memories,
        paused=vault_status.paused if vault_status else paused,
        unclear_projects=doubts,
        meter=meter,
        server=server,
        spooled=spool.counts().total(),
        connections=connections.survey(),
        failures=failures.recent(None),
    )


def _as_the_server_sees_it(vault: Status) -> Status:
    """Add why passages wait, which only the process that embeds them knows."""
    index = vault.index
    is_its_job = not os.environ.get("AFORESAID_VAULT") and not vault.location.startswith("http")
    if is_its_job and index.embedded < index.passages:
        from aforesaid.agents.link import client

        with contextlib.suppress(AforesaidError):  # It has just left, and the rest still stands.
            degraded, failure = client.troubles()
            index = replace(index, degraded=degraded)
            return replace(vault, index=index, background_failure=failure)
    return vault


def _is_full(folder: str) -> bool:
    return os.path.isdir(folder) and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


def _server() -> _Server:
    pid, published = control.running_pid(), address.read()
    if found := control.find():
        return _Server("outdated" if found.is_outdated else "running", found.pid)
    if published and pid:
        return _Server("unresponsive", pid)
    return _Server("starting" if control.is_held(control.START_LOCK) else "stopped", pid)


def _sections(report: _Report) -> dict[str, list[str]]:
    server = {
        "running": f"Running as process {report.server.pid}.",
        "outdated": "Running an earlier release. The next prompt replaces it.",
        "starting": "Starting. If it stays so, run `aforesaid stop`.",
        "unresponsive": f"Process {report.server.pid} does not answer. Run `aforesaid stop`.",
        "stopped": "Not running. The next prompt starts it.",
    }
    is_whole = report.own_memories is None
    return {
        "Vault": list(_vault_lines(report)),
        "Projects": list(_project_lines(report.unclear_projects)),
        "Model": list(_model_lines(report.vault, report.meter)) if is_whole else [],
        "Sync": list(_sync_lines(report.vault)),
        "Server": [server[report.server.state]],
        "Agents": [_agent_line(one) for one in report.connections] or ["None found."],
        "Failures": list(_failure_lines(report.failures))[:_SHOWN_FAILURES] or ["None."],
    }


def _vault_lines(report: _Report) -> Iterator[str]:
    if vault := report.vault:
        yield vault.location
        yield f"{display.memories(vault.memories)}, {vault.size_bytes / 1e6:,.1f} MB"
        latest = max((kind.last_at for kind in vault.kinds), default=None)
        if latest and latest > moments.now() + _CLOCK_SLACK:
            yield f"The latest is dated {display.when(latest)}, ahead of this machine's clock."
            yield "Check the clock. If it is right now, it was wrong then."
        if vault.sweep_held:
            yield f"Much has long expired by this clock, which says {moments.now():%Y-%m-%d}."
            yield "It is kept for now. Fix the clock, or run `aforesaid retention --confirm`."
        if vault.erasure_pending:
            yield "Erased text is still being cleared from the files."
    elif report.own_memories is not None:
        yield f"Works, and holds {display.memories(report.own_memories)} for this key."
        yield "The key may not see the state of the whole vault."
    else:
        yield f"Cannot be read: {report.vault_problem}"
    if report.paused:
        yield "Capture is paused. Run `aforesaid resume`."
    if report.disk_is_full:
        yield f"The disk that holds {report.home} is full, or nearly so. Free some space."
    if report.spooled:
        yield f"Waiting in the spool: {counted(report.spooled, 'event')}. See `aforesaid spool`."


def _project_lines(doubts: list[renames.Doubt]) -> Iterator[str]:
    for one in doubts[:_SHOWN_PROJECTS]:
        merge = f"aforesaid project merge {shlex.quote(one.project)}"
        if one.other:
            yield f"Unclear whether {one.project} and {one.other} are one: they {one.reason}."
            yield f"  If so, run `{merge} {shlex.quote(one.other)}`."
        else:
            yield f"Unclear where {one.project} belongs: {one.reason}."
            yield f"  If it moved, run `{merge} .` in its new folder."
    if more := len(doubts[_SHOWN_PROJECTS:]):
        yield f"And {more} more, which `aforesaid status --json` lists."


def _model_lines(vault: Status | None, meter: Meter | None) -> Iterator[str]:
    if vault is None:
        yield "Unknown until the vault opens."
        return
    index = vault.index
    published = catalogue.MODELS.get(index.model)
    name = published.repository if published else index.model
    yield f"{name}{' (English only; keywords work in every language)' * index.english_only}"
    yield f"{index.embedded:,} of {counted(index.passages, 'passage')} embedded"
    if index.outdated:
        yield f"Rebuilding the index in the background: {display.memories(index.outdated)} to go"
    if index.degraded:
        yield f"Keywords only: {index.degraded}"
    yield from filter(None, (index.suggestion, vault.background_failure))
    if meter and meter.model:
        yield f"Notes by {meter.model}: {meter.calls_today:,} of {meter.daily_calls:,} calls today"


def _sync_lines(vault: Status | None) -> Iterator[str]:
    for one in vault.syncs if vault else ():
        worked = f"last worked {_ago(one.synced_at)}" if one.synced_at else "has not worked yet"
        yield f"{one.other}: {worked}"
        if one.failure:
            yield f"  Failing: {one.failure}"
        if one.excluded:
            yield f"  Left out: {', '.join(one.excluded)}"


def _agent_line(one: Connection) -> str:
    name = f"{one.title} in {one.project}" if one.project else one.title
    if one.problem:
        return f"{name}: {'NOT WORKING. ' * one.connected}{one.problem}"
    if not one.connected:
        return f"{name}: not connected. Run `aforesaid connect {one.host}`."
    if not one.hooks:
        return f"{name}: connected through MCP"
    heard = f"last heard {_ago(one.last_fired)}" if one.last_fired else "not heard from yet"
    return f"{name}: connected{' through the plugin' * one.plugin}, {heard}"


def _failure_lines(recent: list[Failure]) -> Iterator[str]:
    """A line for each cause, so that one which comes with every prompt hides no other."""
    alike = defaultdict(list)
    for one in recent:
        alike[one.part, one.cause].append(one)
    for (part, cause), (latest, *earlier) in alike.items():
        times = f" ({len(earlier) + 1} times)" if earlier else ""
        yield f"{_ago(latest.at)}, {part}{times}: {cause}"


def _ago(moment: datetime) -> str:
    seconds = (moments.now() - moment).total_seconds()
    for unit, length_s in _UNITS_S.items():
        if seconds >= length_s:
            return f"{counted(int(seconds // length_s), unit)} ago"
    return "just now"
