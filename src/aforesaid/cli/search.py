"""The commands that find and show memories."""

from datetime import date
from typing import Any

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.selection import (
    Scope,
    as_of_option,
    given,
    limit_option,
    with_existing_vault,
    with_filters,
    with_scope,
)
from aforesaid.engine.lifecycle.changes import not_found
from aforesaid.values.memory import NOTE_KINDS, SHORT_ID_LENGTH, Memory
from aforesaid.values.reasons import reasons


def require(vault: Vault, id: str, scope: Scope) -> Memory:
    """A memory that must exist."""
    if memory := vault.get(id, **scope):
        return memory
    raise not_found(id)


@click.command()
@click.argument("prompt", nargs=-1, type=options.read_text, required=True)
@click.option(
    "--budget-tokens",
    type=click.IntRange(min=0),
    metavar="N",
    help="The ceiling on the block. [default: the budget_tokens setting]",
)
@click.option("--explain", is_flag=True, help="Say on standard error why it spoke or kept quiet.")
@as_of_option
@options.json_option
@with_scope
@with_existing_vault
def recall(
    vault: Vault, prompt: tuple[str, ...], explain: bool, as_json: bool, scope: Scope, **asked: Any
) -> None:
    """Print the block that an agent would be given for a prompt, and nothing else.

    A prompt that needs no memory prints nothing.
    """
    result = vault.recall(" ".join(prompt), **asked, **scope)
    if as_json:
        output.print_json(result)
        return
    if result.degraded:
        output.warn(result.degraded)
    if result.text:
        output.say(result.text)
    if explain:
        display.hint(f"{result.gate} ({output.counted(result.tokens, 'token')})")
        for hit in result.hits:
            display.hint(f"{hit.memory.short_id}  {', '.join(reasons(hit.signals))}")
        for hit in result.closest:
            display.hint(f"{hit.memory.short_id}  came close: {display.preview(hit.excerpt, 60)}")


@click.command()
@click.argument("query", nargs=-1, type=options.read_text, required=True)
@limit_option(10)
@click.option("--explain", is_flag=True, help="Show each score and the signals behind it.")
@as_of_option
@options.json_option
@with_filters
@with_scope
@with_existing_vault
def search(
    vault: Vault,
    query: tuple[str, ...],
    limit: int,
    explain: bool,
    as_of: date | None,
    as_json: bool,
    filters: dict[str, Any],
    scope: Scope,
) -> None:
    """Show the best matches by meaning and by keyword, however weak they are.

    The query is plain text. Put -- before one that starts with a dash.
    """
    hits = vault.search(" ".join(query), limit=limit, as_of=as_of, **scope, **filters)
    if hits.degraded:
        output.warn(hits.degraded)
    if as_json:
        output.print_json(hits)
        return
    for hit in hits:
        display.entry(hit.memory, excerpt=hit.excerpt)
        if explain:
            display.body(display.signals(hit.score, hit.signals))
    if not hits:
        display.hint("Nothing matches.")


@click.command("list")
@limit_option(20)
@click.option(
    "--offset", type=click.IntRange(min=0), metavar="N", default=0, help="Skip this many."
)
@click.option("--oldest-first", is_flag=True, help="Start with the oldest.")
@click.option("--notes", is_flag=True, help="Only notes.")
@click.option("--pinned", is_flag=True, help="Only what is pinned.")
@click.option("--open", "undecided", is_flag=True, help="Only decisions with no outcome yet.")
@click.option(
    "--state",
    type=click.Choice(["current", "retired", "any"]),
    help="Retired memories include superseded ones. [default: current]",
)
@as_of_option
@options.json_option
@with_filters
@with_scope
@with_existing_vault
def list_(
    vault: Vault,
    notes: bool,
    pinned: bool,
    undecided: bool,
    state: str | None,
    as_json: bool,
    filters: dict[str, Any],
    scope: Scope,
    **page: Any,
) -> None:
    """List memories, newest first."""
    filters |= given({"pinned": pinned or None, "state": state})
    if undecided:
        filters = {"kind": "decision", **filters, "has_outcome": False}
    if notes:
        filters.setdefault("kind", NOTE_KINDS)
    found = vault.list(**page, **scope, **filters)
    if as_json:
        output.print_json(found)
        return
    display.entries(found)
    shown = page["offset"] + len(found)
    if not found:
        display.hint("Nothing here.")
    elif not page["as_of"] and (total := vault.count(**scope, **filters)) > shown:
        display.hint(f"{total - shown:,} more. Go on with --offset {shown}.")


@click.command()
@click.argument("id")
@click.option(
    "--context",
    "-C",
    "around",
    type=click.IntRange(min=0),
    metavar="N",
    default=0,
    help="Also show this many messages on each side, or what a note cites.",
)
@options.json_option
@with_scope
@with_existing_vault
def show(vault: Vault, id: str, around: int, as_json: bool, scope: Scope) -> None:
    """Show one memory in full."""
    memory = require(vault, id, scope)
    context = vault.context(id, before=around, after=around, **scope) if around else [memory]
    if as_json:
        output.print_json(context if around else memory)
        return
    for one in context:
        display.entry(one, whole=True)
        output.say()
    display.details(memory)


@click.command()
@click.argument("id")
@options.json_option
@with_scope
@with_existing_vault
def history(vault: Vault, id: str, as_json: bool, scope: Scope) -> None:
    """Show every version of a memory, oldest first, with what changed in each."""
    versions = vault.history(id, **scope)
    if as_json:
        output.print_json(versions)
        return
    for earlier, version in zip([None, *versions], versions, strict=False):
        successor = (
            f" by {version.superseded_by[:SHORT_ID_LENGTH]}" if version.superseded_by else ""
        )
        change = version.change + (successor if version.change == "superseded" else "")
        if (
            earlier
            and change == "edited"
            and (version.text, version.because) == (earlier.text, earlier.because)
        ):
            change = "edited, with the same words"
        display.heading(f"v{version.number}", display.when(version.written_at), change)
        for name, lead in (("text", ""), ("because", "because: "), ("outcome", "outcome: ")):
            if (value := getattr(version, name)) != getattr(earlier, name, None):
                display.body(lead + (value or "(none)"))
