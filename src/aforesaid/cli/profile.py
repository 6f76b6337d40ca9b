"""`aforesaid profile`."""

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.selection import Scope, with_existing_vault, with_scope
from aforesaid.engine.notes.profile import unwritten
from aforesaid.home import projects

_WHOLE_TOKENS = 100_000


@click.command()
@click.option(
    "--markdown",
    is_flag=True,
    help="Print the rules that this folder's CLAUDE.md or AGENTS.md lacks, as lines to add there.",
)
@options.json_option
@with_scope
@with_existing_vault
def profile(vault: Vault, markdown: bool, as_json: bool, scope: Scope) -> None:
    """Show the facts about you, and your standing rules, that conversations start with.

    Add `--project .` for this folder's rules. `aforesaid edit ID TEXT` corrects a line, and
    `aforesaid retire ID` removes it for good.
    """
    if markdown:
        scope["project"] = scope["project"] or options.read_project(".")
    whole = vault.profile(budget_tokens=_WHOLE_TOKENS, **scope)
    lines = [hit.memory for hit in whole.hits]
    if whole.degraded:
        output.warn(whole.degraded)
    if as_json:
        output.print_json(whole)
    elif markdown:
        rules = [note for note in lines if note.kind == "preference" and note.project]
        for rule in unwritten(rules, projects.instructions(".")):
            output.say(f"- {output.printable(' '.join(rule.text.split()))}")
    else:
        first = {hit.memory.id for hit in vault.profile(**scope).hits}
        display.entries(note for note in lines if note.id in first)
        if rest := [note for note in lines if note.id not in first]:
            output.say(
                "\nThese do not fit the start of a conversation, and are recalled on demand:"
            )
            display.entries(rest)
        if not lines:
            display.hint("Nothing yet. For this folder's rules, add `--project .`.")
        if doubtful := vault.profile(budget_tokens=_WHOLE_TOKENS, suggested=True, **scope).hits:
            count = output.counted(len(doubtful), "suggestion")
            display.hint(f"`aforesaid review` has {count} for you to accept or reject.")
