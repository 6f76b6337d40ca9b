"""`aforesaid log`."""

from typing import Any, get_args

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.selection import limit_option, with_existing_vault
from aforesaid.values.memory import SHORT_ID_LENGTH
from aforesaid.values.reasons import reasons
from aforesaid.values.reports import Action, AuditEntry, Injection

_SHOWN_IDS = 4  # One line.


@click.command()
@click.argument("id", required=False)
@click.option("--audit", is_flag=True, help="Show every read and change, not only injections.")
@click.option(
    "--action",
    type=click.Choice(get_args(Action)),
    metavar="ACTION",
    help=f"Audit only this: {', '.join(get_args(Action))}.",
)
@click.option("--all-users", is_flag=True, help="Audit the whole vault.")
@limit_option(10)
@click.option("--before", type=int, metavar="NUMBER", help="Start before this entry.")
@options.json_option
@options.user_option
@with_existing_vault
def log(
    vault: Vault,
    id: str | None,
    audit: bool,
    action: Action | None,
    all_users: bool,
    as_json: bool,
    user: str | None,
    **page: Any,
) -> None:
    """Show what recent prompts were given and why, newest first.

    With an ID, show only the entries about that memory.
    """
    if all_users and (id is not None or user is not None):
        raise click.UsageError("--all-users goes with neither an ID nor --user.")
    found: list[AuditEntry] | list[Injection]
    if all_users:
        found = vault.admin.log(action=action, **page)
    elif audit or action:
        found = vault.log(id=id, action=action, user=user, **page)
    else:
        found = vault.injections(id=id, user=user, **page)

    if as_json:
        output.print_json(found)
    elif not found:
        display.hint(
            "Nothing is logged."
            if audit or action or all_users
            else "Nothing was injected. --audit shows all else."
        )
    else:
        display.table(_row(entry) for entry in found if isinstance(entry, AuditEntry))
        for entry in found:
            if isinstance(entry, Injection):
                _show(entry)


def _row(entry: AuditEntry) -> tuple[str, ...]:
    ids = [id[:SHORT_ID_LENGTH] for id in entry.memory_ids[:_SHOWN_IDS]]
    if (more := len(entry.memory_ids) - _SHOWN_IDS) > 0:
        ids.append(f"and {more:,} more")
    who = [
        entry.surface,
        entry.actor and f"as {entry.actor}",
        entry.user_tag and f"for {entry.user_tag}",
    ]
    return (
        f"#{entry.number}",
        display.when(entry.at),
        entry.action,
        " ".join(filter(None, who)),
        " ".join(ids),
    )


def _show(injection: Injection) -> None:
    tokens = output.counted(injection.tokens, "token")
    display.heading(f"#{injection.number}", display.when(injection.at), injection.surface, tokens)
    if injection.prompt:
        display.body(f"> {display.preview(injection.prompt.text, 120)}")
    for item in injection.items:
        text = display.preview(item.memory.text, 100) if item.memory else "(erased)"
        display.body(f"{item.id[:SHORT_ID_LENGTH]}  {text}")
        why = ", ".join(reasons(item.signals))
        display.body(f"{'':{SHORT_ID_LENGTH}}  {why}")
