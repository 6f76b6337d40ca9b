"""`aforesaid copy`."""

from contextlib import closing

import click

from aforesaid.cli import display, options, output
from aforesaid.store import transfer
from aforesaid.store.opening import open_database


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def copy(source: str, target: str) -> None:
    """Copy a vault to a new one, with its history, audit log and vectors, and verify it.

    Each is a file or a postgresql:// URL, which names its vault with ?vault=NAME. The source is
    not changed. A server's keys are not copied.
    """
    options.require_vault(source)
    with (
        closing(open_database(source)) as old,
        closing(open_database(target)) as new,
        output.console(stderr=True).status("Copying…") as status,
    ):
        counts = transfer.copy(
            old, new, progress=lambda part, rows: status.update(f"Copying {part}: {rows:,}")
        )
    copied = display.memories(counts["memories"]), output.counted(counts["vectors"], "vector")
    output.say(f"Copied {' and '.join(copied)} to {new.location}. Every row read back the same.")
