"""`aforesaid spool`."""

from dataclasses import replace

import click

from aforesaid.cli import display, options, output
from aforesaid.home import spool
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Spool
from aforesaid.values.errors import NotFoundError


@click.command("spool")
@click.option("--store", metavar="NAME", help="Store this spool's turns in the vault now in use.")
@click.option("--discard", metavar="NAME", help="Delete this spool's turns for good.")
@options.yes_option
@options.json_option
@options.vault_option
def spool_(
    store: str | None, discard: str | None, yes: bool, as_json: bool, location: str | None
) -> None:
    """Show the turns that hooks have kept for a vault that was out of reach.

    They are stored without your help once it is back. But if its address or key has changed, only
    you can tell whether it is the same vault: then store them, or discard them.
    """
    if store is not None and discard is not None:
        raise click.UsageError("Give either --store or --discard.")
    settings = options.read_settings()
    if store is not None:
        stranded = _named(settings, store)
        with options.open_vault(location, settings=replace(settings, embedding="off")) as vault:
            display.hint(f"Stored {output.counted(stranded.drain(vault), 'event')}.")
    elif discard is not None:
        stranded = _named(settings, discard)
        events = output.counted(len(stranded.waiting()), "event")
        options.require_agreement(f"Delete {events} for good?", yes=yes)
        stranded.discard()

    waiting = spool.counts()
    if as_json:
        output.print_json(waiting)
        return
    own = Spool(settings).folder.name
    display.table(
        (name, output.counted(count, "event"), "" if name == own else "for another address or key")
        for name, count in sorted(waiting.items())
    )
    if not waiting:
        output.say("Nothing waits.")
    elif waiting.keys() - {own}:
        display.hint("If that is no longer in use: aforesaid spool --store NAME, or --discard NAME")


def _named(settings: Settings, name: str) -> Spool:
    if name not in spool.counts():
        raise NotFoundError(f"Nothing waits under {name!r:.60}. `aforesaid spool` lists the names.")
    return Spool(settings, name)
