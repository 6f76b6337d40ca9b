"""`aforesaid tidy`."""

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.selection import with_existing_vault
from aforesaid.importers import host_text

_SHOWN_CHARS = 70  # With its label, one line of a terminal.


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@options.yes_option
@options.user_option
@with_existing_vault
def tidy(vault: Vault, dry_run: bool, yes: bool, user: str | None) -> None:
    """Remove the text that a coding agent wrote, and that was stored as yours.

    Earlier releases kept editors' selections, commands' templates and scheduled prompts. A message
    that holds nothing of yours is erased, and any other is cut down to your words. This shows them
    and asks first, unless given --yes.
    """
    if not (findings := host_text.find(vault, user)):
        output.say("Found no agent's text among your words.")
        return
    for finding in findings:
        memory = finding.memory
        action = f"cut to: {_opening(finding.kept)}" if finding.kept else "erase"
        output.say(f"{memory.short_id}  {_opening(memory.text)}\n    {action}")
    if not dry_run:
        amount = display.memories(len(findings))
        options.require_agreement(f"Remove the agents' text from {amount}?", yes=yes)
        host_text.remove(vault, user, findings)
        output.say(f"Removed the agents' text from {amount}.")


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return output.printable(line if len(line) <= _SHOWN_CHARS else f"{line[:_SHOWN_CHARS]}…")
