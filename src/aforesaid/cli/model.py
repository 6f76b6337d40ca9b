"""`model`: which embedding model a vault uses."""

import click

from aforesaid.agents.link import control
from aforesaid.api.vault import Vault
from aforesaid.cli import options, output
from aforesaid.cli.selection import with_existing_vault
from aforesaid.embed.catalogue import MODELS
from aforesaid.engine.index.status import IndexStatus


@click.group()
def model() -> None:
    """Show or switch the embedding model."""


@model.command(short_help="Show the vault's model, and those on offer.")
@options.json_option
@with_existing_vault
def show(vault: Vault, as_json: bool) -> None:
    """Show the vault's model, how much it has read, and the models on offer."""
    index = vault.admin.status().index
    if as_json:
        output.print_json(index)
        return
    _report(index)
    output.say()
    for name, published in MODELS.items():
        output.say(f"{name:<14}{published.megabytes:>4} MB  {published.summary}")


@model.command(short_help="Switch to another model.")
@click.argument("name")
@click.option("--wait", is_flag=True, help="Embed everything now, instead of in the background.")
@options.vault_option
def use(name: str, wait: bool, location: str | None) -> None:
    """Switch to NAME: default, multilingual, a model's folder, or an endpoint as URL#MODEL.

    The previous model keeps answering until the new one has read the whole vault. That work
    carries on from where it stopped whenever the vault is open.
    """
    with options.open_vault(location) as vault:
        vault.admin.use_model(name)
        if wait:
            with output.console(stderr=True).status("Embedding…"):
                vault.admin.work()
        index = vault.admin.status().index
    _report(index)
    if index.embedded < index.passages and not wait:
        if location is None and control.start_embedding(options.read_settings()):
            output.say("The local server reads the rest in the background.")
        else:
            output.say("The rest is read while the vault is open. To do it now, pass --wait.")


def _report(index: IndexStatus) -> None:
    output.say(f"Model: {index.model}{' (English only)' if index.english_only else ''}")
    output.say(f"Read:  {index.embedded:,} of {output.counted(index.passages, 'passage')}")
    for remark in filter(None, (index.degraded, index.suggestion)):
        output.warn(remark)
