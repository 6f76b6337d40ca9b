"""The commands that have a language model write notes, and the meter of what that costs."""

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.output import counted
from aforesaid.cli.selection import Scope, with_existing_vault, with_scope
from aforesaid.engine.notes.results import Distilled


@click.command()
@options.json_option
@with_existing_vault
def distill(vault: Vault, as_json: bool) -> None:
    """Have a language model draw facts, preferences and decisions from new messages, now.

    This sends those messages to the model that the llm_ settings name. With the setting distill
    on, the same happens in the background.
    """
    with output.console(stderr=True).status("Asking the model…"):
        result = vault.admin.distill()
    _report(result, as_json, "No new message waits.")


@click.command()
@options.json_option
@with_scope
@with_existing_vault
def reflect(vault: Vault, as_json: bool, scope: Scope) -> None:
    """Have a language model draw lessons from outcomes, and reflections from notes.

    This sends the recent notes of each project in which they changed to the model that the llm_
    settings name.
    """
    with output.console(stderr=True).status("Asking the model…"):
        result = vault.admin.reflect(**scope)
    _report(result, as_json, "There are no new notes or outcomes to reflect on.")


def _report(result: Distilled, as_json: bool, idle: str) -> None:
    if as_json:
        output.print_json(result)
    elif result.calls:
        display.entries(result.notes)
        dropped = (
            f", and dropped {result.dropped:,} as unfounded or repeated" if result.dropped else ""
        )
        notes, calls = counted(len(result.notes), "note"), counted(result.calls, "call")
        output.say(f"Wrote {notes} in {calls}{dropped}.")
        if result.notes:
            display.hint("Check them with `aforesaid review`.")
    elif not result.failure:
        output.say(idle)
    if result.failure:
        raise click.ClickException(output.printable(result.failure))


@click.command()
@options.json_option
@with_existing_vault
def meter(vault: Vault, as_json: bool) -> None:
    """Show how much a language model was used, by day in UTC, against the daily cap."""
    reading = vault.admin.meter()
    if as_json:
        output.print_json(reading)
        return
    if reading.model:
        mode = "in the background" if reading.background else "on request only"
        cap = counted(reading.daily_calls, "call")
        output.say(f"{reading.model}, {mode}: {reading.calls_today:,} of {cap} used today.")
    else:
        output.say("No language model is set, and none is needed.")
    if reading.days:
        header = ("day", "calls", "tokens in", "tokens out", "notes", "dropped", "failures")
        counts = ("calls", "input_tokens", "output_tokens", "notes", "dropped", "failures")
        rows = [
            (str(day.day), *(f"{getattr(day, name):,}" for name in counts)) for day in reading.days
        ]
        display.table([header, *rows])
    if failed := next((day for day in reading.days if day.last_failure), None):
        output.say(f"Last failure, on {failed.day}: {failed.last_failure}")
