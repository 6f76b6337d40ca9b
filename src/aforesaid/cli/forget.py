"""`aforesaid forget`."""

from typing import Any

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.output import counted
from aforesaid.cli.selection import Scope, with_existing_vault, with_filters, with_scope
from aforesaid.values.memory import UNSET
from aforesaid.values.reports import Erasure, ForgetPreview

_SHOWN = 10  # Fits on one screen with the question.


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--everything", is_flag=True, help="Select all of the owner's memories.")
@click.option("--echoes", is_flag=True, help="Also erase the messages that may repeat it.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing.")
@options.yes_option
@options.json_option
@with_filters
@with_scope
@with_existing_vault
def forget(
    vault: Vault,
    ids: tuple[str, ...],
    everything: bool,
    echoes: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    filters: dict[str, Any],
    scope: Scope,
) -> None:
    """Erase memories for good, with their versions and the notes derived from them.

    Select by id, or by filters that all must hold. --project or --user alone selects all of
    theirs. This shows what would go and asks first, unless given --yes.

    It cannot reach backups, exports or an agent's own transcripts.
    """
    selection = {"id": list(ids) or UNSET, "everything": everything, **scope, **filters}
    preview = vault.preview_forget(**selection)
    if as_json and dry_run:
        output.print_json(preview)
    elif not as_json:
        _show(preview)
    if dry_run or not (preview.count or as_json):
        return
    options.require_agreement(f"Erase {_amount(preview)} for good?", yes=yes or not preview.count)
    messages = counted(len(preview.echoes), "message")
    if preview.echoes and not (echoes or yes):
        echoes = options.agreed(f"Also erase the {messages} that may repeat it?", yes=False)

    erasure = vault.forget(**selection, echoes=echoes)
    if as_json:
        output.print_json(erasure)
        return
    output.say(f"Erased {_amount(erasure)}.")
    if preview.echoes and not echoes:
        kept = " ".join(echo.short_id for echo in preview.echoes)
        output.say(f"Kept {messages} that may repeat it: {kept}")
    if erasure.pending:
        output.warn(
            "It is gone from every read, but another process is holding its bytes on disk. They "
            "go when that process lets go; `aforesaid status` shows whether they have."
        )


def _amount(selected: ForgetPreview | Erasure) -> str:
    derived = f" and {counted(selected.derived, 'derived note')}" if selected.derived else ""
    shared = f" ({selected.shared:,} of them shared with every user)" if selected.shared else ""
    return display.memories(selected.count) + shared + derived


def _show(preview: ForgetPreview) -> None:
    if not preview.count:
        output.say("Nothing matches, so nothing is erased.")
        return
    output.say(f"Selected {_amount(preview)}:")
    display.entries(preview.sample[:_SHOWN])
    if (more := preview.count + preview.derived - _SHOWN) > 0:
        output.say(f"…and {more:,} more.")
    if preview.echoes:
        output.say(f"{counted(len(preview.echoes), 'other message')} may repeat it:")
        display.entries(preview.echoes[:_SHOWN])
