"""The commands that tell what was done: to a file, in a period, and in each session."""

import os
from datetime import date
from itertools import groupby
from typing import Any

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.selection import (
    Scope,
    limit_option,
    moment_option,
    read_moment,
    with_existing_vault,
    with_filters,
    with_scope,
)
from aforesaid.engine.trace import wording
from aforesaid.home import projects, repositories
from aforesaid.values.memory import SHORT_ID_LENGTH


@click.command()
@click.argument("path", type=options.read_text)
@limit_option(10)
@options.json_option
@with_scope
@with_existing_vault
def why(vault: Vault, path: str, limit: int, as_json: bool, scope: Scope) -> None:
    """Show the turns that shaped a file, newest first, each with its request and reason.

    PATH is a file of this folder's project, or else the end of a path in any project.
    """
    found = []
    if repository := repositories.around(file := repositories.resolved(path)):
        chosen = scope["project"] or os.environ.get("AFORESAID_PROJECT")
        here = projects.identify(repository.root, override=chosen).id
        inside = file.relative_to(repository.root).as_posix()
        found = vault.why(inside, limit=limit, user=scope["user"], project=here)
    found = found or vault.why(path, limit=limit, **scope)
    if as_json:
        output.print_json(found)
        return
    for work in found:
        when = display.when(work.said_at)
        display.heading(work.id[:SHORT_ID_LENGTH], when, work.source, work.project, work.branch)
        display.body(f"asked: {work.request}")
        display.body(work.result)
    if not found:
        display.hint("No turn on record edited that file. `aforesaid import` adds past sessions.")


@click.command()
@moment_option("--since", "From then on: 2026-03-01, yesterday, 12h, 7d. [default: 7d]")
@moment_option("--until", "Only until then. A date includes its whole day.")
@options.json_option
@with_scope
@with_existing_vault
def recap(
    vault: Vault, since: date | None, until: date | None, as_json: bool, scope: Scope
) -> None:
    """Say what was worked on, by project and day."""
    found = vault.recap(since=since or read_moment("7d"), until=until, **scope)
    if as_json:
        output.print_json(found)
        return
    found.sort(key=lambda work: work.project or "")
    days = groupby(found, key=lambda work: (work.project, work.said_at.astimezone().date()))
    for (project, day), pieces in days:
        display.heading(project or "(no project)", f"{day:%a %Y-%m-%d}")
        for work in pieces:
            display.body(f"- {work.request}" + (f" ({work.branch})" if work.branch else ""))
            files = f"files: {wording.listed(work.files, 100)}" if work.files else ""
            for line in filter(None, (wording.gist(work.result, 200), files)):
                display.body(f"  {line}")
    if not found:
        display.hint("Nothing was worked on then. Look further back with --since.")


@click.command()
@limit_option(20)
@options.json_option
@with_filters
@with_scope
@with_existing_vault
def sessions(
    vault: Vault, limit: int, as_json: bool, filters: dict[str, Any], scope: Scope
) -> None:
    """List sessions, latest first, each with its title, its branch and how to resume it."""
    found = vault.sessions(limit=limit, **scope, **filters)
    if as_json:
        output.print_json(found)
        return
    for session in found:
        size = output.counted(session.messages, "message")
        when = display.when(session.ended_at)
        display.heading(when, session.source, session.project, session.branch, size)
        display.body(session.title)
        display.body(session.resume or f"session {session.id}")
    if not found:
        display.hint("There are no sessions here.")
