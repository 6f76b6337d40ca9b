"""`aforesaid sync`."""

from dataclasses import replace
from functools import partial

import click

from aforesaid.agents.link import control
from aforesaid.api import syncing
from aforesaid.cli import options, output
from aforesaid.values.errors import InvalidInputError

_OUTCOMES = ("added", "updated", "erased")
_LEFT_OUT = {
    "another user's": "Left alone, as another user has them {1}: {0} of the memories.",
    "unmerged projects": "Projects not merged {1}, for a clash of documents or retention: {0}.",
}
_projects = partial(click.option, multiple=True, type=options.read_project, metavar="PROJECT")


@click.command()
@click.argument("other", required=False)
@_projects("--exclude", help="Leave a project out, now and in every later sync.")
@_projects("--include", help="Take in again a project that was left out.")
@options.vault_option
@options.json_option
def sync(
    other: str | None,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    location: str | None,
    as_json: bool,
) -> None:
    """Bring this vault and another to the same state, both ways.

    OTHER is a file, a postgresql:// URL or a server, whose key is read from AFORESAID_KEY or the
    key setting. By default it is the sync setting, which also makes the local server sync in the
    background. An erasure on either side reaches both.
    """
    settings = options.read_settings()
    if not (other := other or settings.sync):
        raise InvalidInputError("Say which vault to sync with, or set `sync` in config.toml.")
    is_new = options.is_missing(other)
    # Embedding is a hundred times slower than storing, so the text goes in first.
    with (
        options.open_vault(location, settings=replace(settings, embedding="off")) as vault,
        output.progress_bar("Syncing") as progress,
    ):
        synced = syncing.sync(vault, other, exclude=exclude, include=include, progress=progress)
    if synced.received and location is None:
        control.start_embedding(settings)
    if is_new:
        output.warn(f"There was no vault at {other}, so a new one was made in that file.")
    if as_json:
        output.print_json(synced)
        return
    output.say(f"In step with {syncing.name_of(other)}{f' as {synced.user}' * bool(synced.user)}.")
    for place, counts in (("Here", synced.received), ("There", synced.sent)):
        changes = [f"{counts[outcome]:,} {outcome}" for outcome in _OUTCOMES if outcome in counts]
        output.say(f"{place + ':':6} {', '.join(changes) or 'no change'}")
        for reason in counts.keys() & _LEFT_OUT.keys():
            output.warn(_LEFT_OUT[reason].format(counts[reason], place.lower()))
    if synced.is_one_way:
        output.warn("Nothing was sent: the key is read-only, or has an author and no user.")
